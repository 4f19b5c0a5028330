"""Respells the syntax of Python 3.12 to 3.15 so that 3.11 parses it, and nothing changes its place.

The project's Python may be newer than ours. What cannot be respelled is left for recovery.
"""

import ast
import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from kernelsight.source.names import UNKNOWN

_STRING_START = re.compile(r"""(?i)((?<!\w)(?:r?[ftb]|[ftb]?r|u))?("{3}|'{3}|"|')""")
_NEXT_STRING = re.compile(r"""(?i)(?:\s|\\\n|#.*+)*+(?=(?:r?[ftb]|[ftb]?r|u)?["'])""")
_OF_INTEREST = re.compile(
    r"""#.*|(?P<string>(?:\b[A-Za-z]{1,2})?["'])|(?P<bracket>[()\[\]{}])"""
    r"|^[ \t]*(?:(?:async[ \t]+)?(?:def|class)[ \t]+\w+[ \t]*(?P<parameters>\[)"
    r"|(?P<soft_keyword>type[ \t](?=[ \t]*\w+[ \t]*[\[=])|lazy[ \t](?=[ \t]*(?:import|from)\b))"
    r"(?:[ \t]*\w+[ \t]*(?P<alias_parameters>\[))?"
    r"|except[ \t]*\*?(?P<exceptions>[ \t]\w[\w.]*[ \t]*,[\w., \t]*: ?))",
    re.MULTILINE,
)
_IN_CODE = re.compile(r"""#.*|(?P<string>(?:\b[A-Za-z]{1,2})?["'])|[()\[\]{}:]|!(?!=)|=(?=\s*[!:}])""")
_IN_TEXT = re.compile(r"""\\N\{[\w -]+\}|\\[^{}]|[{}"'\n]""")
_UNPACKING = re.compile(r"(?:\s|\\\n|#.*+)*+(?P<stars>\*\*?)")
_IN_ELEMENT = re.compile(r"""#.*|(?P<string>(?:\b[A-Za-z]{1,2})?["'])|[()\[\]{},]|\bfor\b""")
_MOST_MALFORMED = 20  # Each can cost a scan to the end of the file.
_OPENING = re.compile(r"[ \t]*\(")


class _Malformed(Exception):
    """A string or bracket is never closed."""


class _Change(NamedTuple):
    start: int
    end: int
    text: str


def parse(text: str) -> ast.Module:
    """`ast.parse`, for any release of Python."""
    try:
        return ast.parse(text)
    except SyntaxError:
        return restored(ast.parse(respelled(text)), text)


def respelled(text: str) -> str:
    """The same lines, each with its code at the same UTF-8 offsets."""
    pieces, done = [], 0
    for change in _changes(text):
        pieces += [text[done : change.start], change.text]
        done = change.end
    return "".join([*pieces, text[done:]])


def restored(tree: ast.Module, written: str) -> ast.Module:
    """The tree of a respelled text, with the meaning that respelling had no room for."""
    lines = re.split(rb"\r\n?|\n", written.encode(errors="replace"))

    def stars_of(node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> str:
        start = b"\n".join(lines[node.lineno - 1 : node.elt.lineno])[node.col_offset + 1 :]
        found = _UNPACKING.match(start.decode(errors="replace"))
        return found["stars"] if found else ""

    def restore(node: Any) -> Any:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Constant) and node.func.value == 0:
            # A newer string was respelled `0(field, ...)`. Its value is unknown.
            node.func = ast.copy_location(ast.Name(UNKNOWN, ast.Load()), node.func)
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp) and (stars := stars_of(node)):
            if isinstance(node, ast.SetComp) and stars == "**":
                return _merging(node)
            node.elt = ast.copy_location(ast.Starred(node.elt, ast.Load()), node.elt)
        return node

    for parent in ast.walk(tree):
        for name, child in ast.iter_fields(parent):
            setattr(parent, name, list(map(restore, child)) if isinstance(child, list) else restore(child))
    return tree


def _merging(node: ast.SetComp) -> ast.DictComp:
    """`{**m for ...}` is `{k: v for ... for k, v in m.items()}`, which older releases can unparse."""
    merged = ast.parse("{_key_: _value_ for _key_, _value_ in _.items()}", mode="eval").body
    assert isinstance(merged, ast.DictComp)
    for part in ast.walk(merged):
        ast.copy_location(part, node.elt)
    items = ast.copy_location(ast.Attribute(node.elt, "items", ast.Load()), node.elt)
    merged.generators[0].iter = ast.copy_location(ast.Call(items, [], []), node.elt)
    merged.generators[:0] = node.generators
    return ast.copy_location(merged, node)


def _changes(text: str) -> Iterator[_Change]:
    at = depth = malformed = 0
    while malformed < _MOST_MALFORMED and (found := _OF_INTEREST.search(text, at)):
        at, change = found.end(), None
        try:
            if found["string"]:
                at, change = _strings(text, found.start(), in_brackets=depth > 0)
            elif found["bracket"]:
                depth = max(0, depth + (1 if found["bracket"] in "([{" else -1))
                change = _without_unpacking(text, at) if found["bracket"] in "([{" else None
            elif found["parameters"]:
                change = _without_type_parameters(text, found.start("parameters"))
                depth = int(not change.text.endswith(")"))
            elif found["soft_keyword"]:
                change = _without_soft_keyword(text, found)
            elif exceptions := found["exceptions"]:
                change = _Change(*found.span("exceptions"), f"({exceptions[1:].rstrip(' :')}):")
        except (_Malformed, RecursionError):
            malformed += 1
        if change:
            at = change.end
            yield change


def _without_type_parameters(text: str, start: int) -> _Change:
    """They may span lines, so the parenthesis that follows them moves to where they start."""
    end = _end_of_code(text, start + 1, "]") + 1
    if opening := _OPENING.match(text, end):
        return _Change(start, opening.end(), "(" + _blank(text[start + 1 : opening.end()]))
    return _Change(start, end, f"({_blank(text[start + 1 : end - 1])})")


def _without_unpacking(text: str, start: int) -> _Change | None:
    """The stars of `[*x for ...]` or `{**x for ...}`, where `start` is just inside the bracket."""
    found = _UNPACKING.match(text, start)
    if found is None or (found["stars"] == "**" and text[start - 1] != "{"):
        return None
    end = _end_of_code(text, found.end(), ("for", ",", ")", "]", "}"), _IN_ELEMENT)
    return _Change(*found.span("stars"), _blank(found["stars"])) if text.startswith("for", end) else None


def _without_soft_keyword(text: str, found: re.Match[str]) -> _Change:
    """`type X[T] = ...` becomes an annotated assignment, and `lazy import` an import."""
    start, end = found.span("soft_keyword")
    if not found["alias_parameters"]:
        return _Change(start, end, "...; ")
    bracket = found.start("alias_parameters")
    closing = _end_of_code(text, bracket + 1, "]")
    annotation = f":({_blank(text[bracket + 1 : closing]).replace(' ', '', 1)})"
    return _Change(start, closing + 1, f"...; {text[end:bracket]}{annotation}")


def _strings(text: str, start: int, *, in_brackets: bool) -> tuple[int, _Change | None]:
    """The end of the adjacent literals at `start`. If they are too new, their fields alone are kept."""
    fields: list[range] = []
    start = _literal_at(text, start).start()
    end = _end_of_string(text, start, fields)
    while (gap := _NEXT_STRING.match(text, end)) and (in_brackets or "\n" not in gap[0].replace("\\\n", "")):
        end = _end_of_string(text, gap.end(), fields)
    if not (fields or "t" in text[start : start + 2].lower()) or _parses(f"({text[start:end]})"):
        return end, None
    pieces, done = ["0("], start + 2
    for field in fields:
        pieces += [_blank(text[done : field.start]), respelled(text[field.start : field.stop]), ","]
        done = field.stop + 1
    return end, _Change(start, end, "".join([*pieces, _blank(text[done : end - 1]), ")"]))


def _literal_at(text: str, start: int) -> re.Match[str]:
    """Past any short keyword that touches the quote, as in `if"a"`."""
    literal = _STRING_START.search(text, start)
    assert literal
    return literal


def _end_of_string(text: str, start: int, fields: list[range]) -> int:
    """Adds where the expression of each replacement field lies."""
    literal = _literal_at(text, start)
    has_fields, quote = bool({"f", "t"} & set((literal[1] or "").lower())), literal[2]
    at, open_fields = literal.end(), 0
    while found := _IN_TEXT.search(text, at):
        at = found.end()
        if text.startswith(quote, found.start()) and not open_fields:
            return found.start() + len(quote)
        if found[0] == "\n" and len(quote) == 1 and not open_fields:
            break
        if found[0] == "}" and open_fields:
            open_fields -= 1
        elif found[0] == "{" and has_fields:
            if text.startswith("{", at) and not open_fields:
                at += 1
            else:
                fields.append(range(at, at := _end_of_code(text, at, "}:!=")))
                open_fields += 1
    raise _Malformed


def _end_of_code(text: str, at: int, endings: Container[str], tokens: re.Pattern[str] = _IN_CODE) -> int:
    """Where one of `endings` first stands outside brackets and strings."""
    depth = 0
    while found := tokens.search(text, at):
        at = _end_of_string(text, found.start(), []) if found["string"] else found.end()
        if depth == 0 and found[0] in endings:
            return found.start()
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth < 0:
            break
    raise _Malformed


def _parses(code: str) -> bool:
    try:
        ast.parse(code)
    except (SyntaxError, ValueError, MemoryError):
        return False
    return True


def _blank(text: str) -> str:
    return "\n".join(" " * len(line.encode(errors="replace")) for line in text.split("\n"))

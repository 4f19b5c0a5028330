"""Parses a file with half-typed lines, so that every other line keeps its tree and its position.

A broken statement gives way to a stand-in that binds the same names to `__unknown__`.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernelsight.source.limits import MAX_BROKEN_STATEMENTS, TOO_BROKEN, TOO_DEEP
from kernelsight.source.logical_lines import HEADER_KEYWORDS, TOKEN, LogicalLine, error_in, logical_lines
from kernelsight.source.names import MUTATORS, UNKNOWN
from kernelsight.source.newer_syntax import respelled, restored

_LAST_RESORTS = 10
_FOLLOWS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
_ASSIGNMENT = re.compile(r"([\w\s.,()\[\]*'\"]+?)\s*(?::[^=\n]*|[-+*/%&|^@<>]{0,2})=(?!=)")
_DEFINITION = re.compile(r"((?:async\s+)?(?:def|class)\s+\w+)\s*")
_MUTATION = re.compile(rf"([\w.]+)\.(?:{'|'.join(sorted(MUTATORS))}|\w+_)\(")


@dataclass(frozen=True, slots=True)
class Recovered:
    tree: ast.Module
    errors: list[tuple[int, str]]
    damaged: frozenset[int]


@dataclass(slots=True)
class _Block:
    indent: str
    width: int
    latest: LogicalLine | None = None


def recover(lines: list[str]) -> Recovered:
    written = "\n".join(lines)
    text = respelled(written)
    if text == written:
        return _Repair(lines).run()
    try:
        found = Recovered(ast.parse(text), [], frozenset())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        found = _Repair(text.split("\n")).run()
    restored(found.tree, written)
    return found


class _Repair:
    def __init__(self, lines: list[str]) -> None:
        self.lines = [re.sub("[\0\ud800-\udfff]", "?", line) for line in lines]
        self.errors = {
            number: "the line holds a character that Python source cannot"
            for number, (line, cleaned) in enumerate(zip(lines, self.lines, strict=True), 1)
            if line != cleaned
        }
        self.damaged: set[int] = set()
        self.statements = list(self._statements())
        self.blocks = [_Block("", 0)]

    def _statements(self) -> Iterator[LogicalLine]:
        """Finding the end of each broken one is dear, and a file with many is hardly Python."""
        broken = 0
        for statement in logical_lines(self.lines):
            broken += bool(statement.error)
            if broken > MAX_BROKEN_STATEMENTS:
                self.damaged.update(range(statement.first + 1, len(self.lines) + 1))
                del self.lines[statement.first :]
                self.errors[statement.first + 1] = TOO_BROKEN
                return
            yield statement

    def run(self) -> Recovered:
        previous = None
        for statement, following in zip(self.statements, [*self.statements[1:], None], strict=False):
            if statement.error:
                has_body = following is not None and following.width > statement.width
                code = next(code for code in _stand_ins(statement, has_body) if not error_in(code))
                self._replace(statement, code, statement.error)
            if self._place(statement, previous, following):
                previous = statement
        if previous is not None and previous.opens_block:
            self._give_body(previous)
        for block in self.blocks:
            self._finish(block.latest, "")
        tree = self._parse()
        return Recovered(tree, sorted(self.errors.items()), frozenset(self.damaged))

    def _replace(self, statement: LogicalLine, code: str, why: str) -> None:
        count = statement.last - statement.first + 1
        new = (statement.indent + code).split("\n") if code else []
        self.lines[statement.first : statement.last + 1] = (new + [""] * count)[:count]
        statement.code = code
        self.errors.setdefault(statement.first + 1, why)
        self.damaged.update(range(statement.first + 1, statement.last + 2))

    def _place(self, line: LogicalLine, previous: LogicalLine | None, following: LogicalLine | None) -> bool:
        """Fits a line into the open blocks. False if it had to be dropped."""
        block = self.blocks[-1]
        next_width = following.width if following else 0
        if previous is not None and previous.opens_block and line.width > block.width:
            self.blocks.append(_Block(line.indent, line.width))
        elif line.width < block.width == next_width and not line.opens_block and line.keyword != "@":
            self._move(line, block, "unexpected unindent")
        else:
            if previous is not None and previous.opens_block:
                self._give_body(previous)
            if line.width > block.width and previous is not None and _may_open_block(previous):
                self._replace(previous, f"if {UNKNOWN}:", "expected ':'")
                self.blocks.append(_Block(line.indent, line.width))
            while line.width < self.blocks[-1].width:
                if line.width > self.blocks[-2].width and next_width >= self.blocks[-1].width:
                    break
                self._finish(self.blocks.pop().latest, "")
            block = self.blocks[-1]
            if line.indent.lstrip("\f") != block.indent.lstrip("\f"):
                self._move(line, block, "unexpected indent")
        if not line.code:
            return False
        block = self.blocks[-1]
        self._finish(block.latest, line.keyword)
        before = block.latest.keyword if block.latest else ""
        if line.keyword in _FOLLOWS and before not in _FOLLOWS[line.keyword]:
            code = f"if {UNKNOWN}:" if line.opens_block else "pass"
            self._replace(line, code, f"'{line.keyword}' follows no statement that it can continue")
        block.latest = line
        return True

    def _move(self, line: LogicalLine, block: _Block, why: str) -> None:
        """Columns would change with the indentation, so only what the line binds is kept."""
        line.indent = block.indent
        if line.opens_block:
            self._replace(line, f"if {UNKNOWN}:", why)
        else:
            self._replace(line, next(code for code in _simple_stand_ins(line) if not error_in(code)), why)

    def _give_body(self, header: LogicalLine) -> None:
        code = "pass" if header.keyword == "match" else f"{header.code} {UNKNOWN}"
        if header.keyword == "def":
            code = f"{header.code} return {UNKNOWN}"
        self._replace(header, code, "expected an indented block")

    def _finish(self, line: LogicalLine | None, next_keyword: str) -> None:
        """Mends a statement that needs a certain successor."""
        if line is None:
            return
        if line.keyword == "@" and next_keyword not in ("@", "def", "class"):
            self._replace(line, "pass", "expected a definition after the decorator")
        elif line.keyword == "try" and next_keyword not in ("except", "finally"):
            self._replace(line, "if True:" if line.opens_block else "pass", "expected 'except' or 'finally'")

    def _parse(self) -> ast.Module:
        """Whatever is still wrong costs the top-level statement around it."""
        for _ in range(_LAST_RESORTS):
            try:
                return ast.parse("\n".join(self.lines))
            except SyntaxError as error:
                line = min(error.lineno or 1, len(self.lines))
                self.errors.setdefault(line, TOO_DEEP if error.msg.startswith("too many") else error.msg)
                starts = [s.first for s in self.statements if s.width == 0 and s.keyword not in _FOLLOWS]
                start = max((s for s in starts if s < line and self.lines[s]), default=0)
                end = min((s for s in starts if s >= line), default=len(self.lines))
                self.lines[start:end] = [""] * (end - start)
                self.damaged.update(range(start + 1, end + 1))
            except (RecursionError, MemoryError):
                self.errors.setdefault(1, TOO_DEEP)
                break
        self.damaged.update(range(1, len(self.lines) + 1))
        return ast.Module(body=[], type_ignores=[])


def _may_open_block(line: LogicalLine) -> bool:
    """Whether it can be the first letters of a keyword, or what is left of a header."""
    return line.code.isidentifier()


def _stand_ins(line: LogicalLine, has_body: bool) -> Iterator[str]:
    """Replacements, best first. The last always parses."""
    keyword = line.keyword
    if keyword == "@":
        yield f"@{UNKNOWN}"
    if keyword in ("def", "class"):
        yield from _definition_stand_ins(line.code, keyword)
    if keyword in HEADER_KEYWORDS or (has_body and keyword in ("match", "case")):
        if keyword in ("match", "case"):
            yield f"match {UNKNOWN}:" if keyword == "match" else f"case _ if {UNKNOWN}:"
        if keyword == "for" and (target := re.match(r"(?:async\s+)?for\s+([\w\s,()]+?)\s+in\b", line.code)):
            yield f"for {target[1]} in {UNKNOWN}:"
        if keyword in ("with", "except") and (names := re.findall(r"\bas\s+(\w+)", line.code)):
            yield f"{keyword} " + ", ".join(f"{UNKNOWN} as {name}" for name in names) + ":"
        yield f"{keyword}:"
        yield f"{keyword} {UNKNOWN}:"
        yield f"if {UNKNOWN}:"
    if has_body and line.opens_block:
        yield f"if {UNKNOWN}:"
    yield from _simple_stand_ins(line)


def _simple_stand_ins(line: LogicalLine) -> Iterator[str]:
    if line.keyword in ("return", "raise"):
        yield f"{line.keyword} {UNKNOWN}"
    if line.keyword in ("import", "from"):
        imported = re.sub(r"#.*|\w+\s+as\b|\.\w*", "", line.code.partition("import")[2])
        yield " = ".join([*re.findall(r"\w+", imported), UNKNOWN])
    if assignment := _ASSIGNMENT.match(line.code):
        yield f"{assignment[1]} = {UNKNOWN}"
        yield f"{assignment[1].partition('[')[0]} = {UNKNOWN}"
    if mutation := _MUTATION.match(line.code):
        yield f"{mutation[1]} = {UNKNOWN}"
    yield "pass"


def _definition_stand_ins(code: str, keyword: str) -> Iterator[str]:
    head = _DEFINITION.match(code)
    if head is None:
        yield f"{keyword} {UNKNOWN}():"
        return
    start, rest = head[0], code[head.end() :]
    for ending in ("", ":", "):"):
        yield start + rest + ending
    if keyword == "class":
        yield f"{head[1]}({UNKNOWN}):"
    parameters = _parameters(rest)
    yield f"{start}({','.join(filter(None, map(_usable_parameter, parameters)))}):"
    names = (re.match(r"\s*(\w+)", re.sub("#.*", "", parameter)) for parameter in parameters)
    yield f"{head[1]}({', '.join(name[1] for name in names if name)}):"
    yield f"{head[1]}(*{UNKNOWN}):"


def _parameters(text: str) -> list[str]:
    """The text of each parameter in `(a, b: int = 2) -> ...`. A comma at a line's end always ends one."""
    found: list[str] = []
    start, depth = 1, 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            return [*found, text[start : token.start()]]
        if token[0] == "," and (depth == 1 or text.startswith("\n", token.end())):
            found.append(text[start : token.start()])
            start, depth = token.end(), 1
    return [*found, text[start:]]


def _usable_parameter(text: str) -> str:
    if text.strip() in ("*", "/") or not error_in(f"def _({text}):"):
        return text
    name = re.match(r"(?:\s|#.*)*+\*{0,2}\w+", text)
    if name is None:
        return ""
    return name[0].ljust(len(text)) if "\n" not in text[name.end() :] else name[0]

"""Building blocks of quick fixes for passes. Each gives None where the code has a form it cannot edit."""

from __future__ import annotations

import ast
import io
import tokenize
from dataclasses import replace

from kernelsight.interpreter.core.values import Site
from kernelsight.passes.code import ancestors, enclosing, mentions, nodes_in, parent
from kernelsight.results import Edit, Fix, Span

_CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def statement_of(site: Site) -> Site | None:
    """The statement that holds this code, if it has its lines to itself."""
    node = site.node if isinstance(site.node, ast.stmt) else enclosing(site, ast.stmt)
    if node is None:
        return None
    file = site.module.file
    span = file.span(node)
    head, tail = file.line(span.line)[: span.column - 1], file.line(span.end_line)[span.end_column - 1 :]
    is_alone = (
        not head.strip() and tail.strip()[:1] in ("", "#") and not file.segment(node).startswith("elif")
    )
    return Site(site.module, node) if is_alone else None


def indent_of(site: Site) -> str:
    line = site.module.file.line(site.module.file.span(site.node).line)
    return line[: len(line) - len(line.lstrip())]


def before(span: Span, text: str) -> Edit:
    return Edit(replace(span, end_line=span.line, end_column=span.column), text)


def after(span: Span, text: str) -> Edit:
    return Edit(replace(span, line=span.end_line, column=span.end_column), text)


def _indented(statement: Site, lines: str) -> str:
    return lines.replace("\n", "\n" + indent_of(statement))


def operand(site: Site) -> str:
    """An expression's text, in brackets unless it can take an attribute or a subscript as it is."""
    is_primary = isinstance(site.node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
    return site.text if is_primary and "\n" not in site.text else f"({site.text})"


def is_repeatable(node: ast.AST) -> bool:
    """Whether evaluating it a second time does no harm."""
    return not any(isinstance(each, ast.Call | ast.NamedExpr | ast.Await) for each in ast.walk(node))


def _comments(text: str) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(f"({text}\n)").readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]


def rewritten(site: Site, title: str, text: str, safe: bool = True) -> Fix:
    """Replace an expression or a simple statement. It is unsafe if a comment would be lost."""
    # Before Python 3.12, an f-string cannot hold its own kind of quote.
    is_quotable = '"' not in text or not enclosing(site, ast.JoinedStr)
    return site.fix(title, text, safe and is_quotable and _comments(site.text) == _comments(text))


def is_plain_step(site: Site, may_return: bool = False) -> bool:
    """Whether this code runs just once, as a part of a simple statement that control then passes beyond."""
    for node in (site.node, *ancestors(site)):
        if isinstance(node, ast.stmt):
            is_simple = isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Assert)
            return is_simple or (may_return and isinstance(node, ast.Return))
        if isinstance(node, _CONDITIONAL):
            break
    return False


def line_before(site: Site, lines: str, title: str = "", safe: bool = True) -> Fix | None:
    if (statement := statement_of(site)) is None:
        return None
    edit = before(site.module.file.span(statement.node), _indented(statement, lines + "\n"))
    return Fix(title or f"Add `{lines}`", (edit,), safe)


def line_after(site: Site, lines: str, title: str = "", safe: bool = True) -> Fix | None:
    if (statement := statement_of(site)) is None:
        return None
    span = site.module.file.span(statement.node)
    whole = replace(span, end_column=len(site.module.file.line(span.end_line)) + 1)
    return Fix(title or f"Add `{lines}`", (after(whole, _indented(statement, "\n" + lines)),), safe)


def moved_after(early: Site, late: Site, title: str) -> Fix | None:
    """Move one statement, with its comments, to just after another of the same block."""
    first, second = statement_of(early), statement_of(late)
    if not first or not second or first.module is not second.module or first.node is second.node:
        return None
    if parent(first) is not parent(second) or first.span.line > second.span.line:
        return None
    file, start, end = first.module.file, first.span.line, first.span.end_line
    while start > 1 and file.line(start - 1).startswith(indent_of(first) + "#"):
        start -= 1
    lines = "".join("\n" + file.line(number) for number in range(start, end + 1))
    last = second.span.end_line
    removed = Edit(Span(first.span.path, start, 1, end + 1, 1), "")
    added = after(replace(second.span, end_column=len(file.line(last)) + 1), lines)
    block = Site(first.module, parent(first) or first.node)
    crossed = [each for each in nodes_in(block, ast.Name) if end < each.lineno <= last]
    is_rebound = any(type(each.ctx) is not ast.Load and mentions(first, each.id) for each in crossed)
    return Fix(
        title, (removed, added), isinstance(first.node, ast.Expr) and is_plain_step(late) and not is_rebound
    )

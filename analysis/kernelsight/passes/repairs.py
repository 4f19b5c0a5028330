"""Building blocks of quick fixes for passes. Each gives None where the code has a form it cannot edit."""

from __future__ import annotations

import ast
from dataclasses import replace

from kernelsight.interpreter.core.values import Site
from kernelsight.passes.code import enclosing, parent
from kernelsight.results import Edit, Fix, Span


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
    """Move one statement to just after another of the same block."""
    first, second = statement_of(early), statement_of(late)
    if not first or not second or first.module is not second.module or first.node is second.node:
        return None
    if parent(first) is not parent(second) or first.span.line > second.span.line:
        return None
    if (added := line_after(second, first.text.replace("\n" + indent_of(first), "\n"))) is None:
        return None
    removed = replace(first.span, column=1, end_line=first.span.end_line + 1, end_column=1)
    return Fix(title, (Edit(removed, ""), *added.edits))

"""Findings that move with the top-level statements that they point into, while those keep their text."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from typing import NamedTuple

from kernelsight.results import Diagnostic, Span
from kernelsight.source.file import Definition, lines_of
from kernelsight.source.module import Module

_NAMES_LINE = re.compile(r"\blines? \d")


class _Anchor(NamedTuple):
    position: int
    """Of the statement in its file."""
    lines: range
    text: tuple[str, ...]


class Pinned(NamedTuple):
    found: Diagnostic
    anchors: tuple[_Anchor, ...]

    def placed(self, module: Module) -> Diagnostic | None:
        """Where it is in this version of the file. None if one of its statements has changed."""
        shifts: dict[range, int] = {}
        for old in self.anchors:
            if (
                old.position >= len(module.file.tree.body)
                or (new := _anchor(module, old.position)).text != old.text
            ):
                return None
            shifts[old.lines] = new.lines.start - old.lines.start

        def moved(span: Span) -> Span:
            shift = next((by for lines, by in shifts.items() if span.line in lines), 0)
            shift *= span.path == module.file.path
            return replace(span, line=span.line + shift, end_line=span.end_line + shift)

        found, fix = self.found, self.found.fix
        related = tuple(replace(note, span=moved(note.span)) for note in found.related)
        fix = fix and replace(fix, edits=tuple(replace(edit, span=moved(edit.span)) for edit in fix.edits))
        return replace(found, span=moved(found.span), related=related, fix=fix)


def pinned(module: Module, definition: Definition, found: Diagnostic) -> Pinned | None:
    """None for what is better found again: plain faults are soon mended, and may quote other code."""
    if not (found.witness or found.rule == "analysis-limit") or _NAMES_LINE.search(found.message):
        return None
    edits = found.fix.edits if found.fix else ()
    spans = [found.span, *[note.span for note in found.related], *[edit.span for edit in edits]]
    lines = {definition.lineno, *[span.line for span in spans if span.path == module.file.path]}
    positions = {_position(module.file.tree.body, line) for line in lines}
    if None in positions:
        return None
    return Pinned(found, tuple(_anchor(module, position) for position in positions if position is not None))


def _position(body: list[ast.stmt], line: int) -> int | None:
    return next((position for position, statement in enumerate(body) if line in lines_of(statement)), None)


def _anchor(module: Module, position: int) -> _Anchor:
    lines = lines_of(module.file.tree.body[position])
    return _Anchor(position, lines, tuple(module.file.lines[lines.start - 1 : lines.stop - 1]))

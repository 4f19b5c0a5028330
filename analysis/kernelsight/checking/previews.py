"""What to show for a long file while its check is under way.

The findings of the version before stay, moved with their lines. The definition that was edited is read
first, since that is where the user is looking, and the others add to it as their turn comes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernelsight.checking.analyser import is_long
from kernelsight.checking.analysis import Analysis
from kernelsight.checking.focus import analyse_lines
from kernelsight.interpreter.core.program import Program
from kernelsight.results import Diagnostic, Span
from kernelsight.source.module import Module

MOST_EDITED_LINES = 60


class LineChange(NamedTuple):
    """The one stretch of lines in which two versions of a text differ."""

    path: Path
    old: range
    new: range

    @classmethod
    def between(cls, path: Path, old: Sequence[str], new: Sequence[str]) -> LineChange:
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        return cls(path, range(head + 1, len(old) - tail + 1), range(head + 1, len(new) - tail + 1))

    def moved(self, span: Span) -> Span | None:
        """None if the change touches it."""
        if span.path != self.path or span.end_line < self.old.start:
            return span
        if span.line < self.old.stop:
            return None
        shift = len(self.new) - len(self.old)
        return replace(span, line=span.line + shift, end_line=span.end_line + shift)

    def carried(self, found: Diagnostic) -> Diagnostic | None:
        """Without its fix, whose edits were made for the old text."""
        related = (replace(note, span=span) for note in found.related if (span := self.moved(note.span)))
        span = self.moved(found.span)
        return replace(found, span=span, related=tuple(related), fix=None) if span else None


def _shared_start(left: Sequence[str], right: Sequence[str]) -> int:
    differences = (at for at, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differences, min(len(left), len(right)))


class Preview:
    """The findings so far of one version of a file."""

    def __init__(self, module: Module, before: Preview | None) -> None:
        self.module = module
        self._found: dict[tuple[Span, str], Diagnostic] = {}
        self._edited = range(0)
        self._has_news = False
        self._first: set[tuple[Span, str]] | None = None
        """What was found before any trial."""
        self._from_trials: set[tuple[Span, str]] = set()
        if before:
            change = LineChange.between(module.path, before.module.file.lines, module.file.lines)
            self._add(filter(None, map(change.carried, before._found.values())))
            late = (found for key, found in before._found.items() if before._needed_trial(key))
            self._from_trials = {(each.span, each.rule) for each in filter(None, map(change.carried, late))}
            self._has_news = len(self._found) < len(before._found)
            if len(change.new) <= MOST_EDITED_LINES:
                self._edited = change.new

    def _needed_trial(self, key: tuple[Span, str]) -> bool:
        return key in self._from_trials if self._first is None else key not in self._first

    def _add(self, diagnostics: Iterable[Diagnostic]) -> None:
        for found in diagnostics:
            if (found.span, found.rule) not in self._found:
                self._found[found.span, found.rule] = found
                self._has_news = True

    def update(
        self,
        program: Program,
        show: Callable[[list[Diagnostic]], None],
        so_far: Analysis,
        only_trials_left: bool,
    ) -> None:
        """Calls `show` if a finding has come or gone, and once all but the trials has been read."""
        if only_trials_left and self._first is None:
            # Of the version before, only what the trials may find again is left.
            self._found = {key: found for key, found in self._found.items() if key in self._from_trials}
            self._first = {(found.span, found.rule) for found in so_far.diagnostics}
            self._edited, self._has_news = range(0), True
        elif not is_long(self.module):
            return
        if self._edited:
            self._add(analyse_lines(program, self.module, [self._edited], record=False).diagnostics)
            self._edited = range(0)
        self._add(so_far.diagnostics)
        if self._has_news:
            self._has_news = False
            show(list(self._found.values()))

    def settle(self, diagnostics: Iterable[Diagnostic]) -> None:
        """The check is complete."""
        self._found, self._edited = {}, range(0)
        self._add(diagnostics)
        self._has_news = False

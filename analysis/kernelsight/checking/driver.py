"""Analyses files on request, and keeps each result until something that it depends on changes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from kernelsight.checking.analysis import Analysis
from kernelsight.checking.domains import DOMAINS
from kernelsight.checking.explorer import Explorer
from kernelsight.checking.focus import analyse_lines, places_behind
from kernelsight.checking.reuse import Rechecker, SoundDefinitions
from kernelsight.checking.stack import allow_recursion
from kernelsight.checking.sweep import Sweep
from kernelsight.interpreter.core.policy import CONCRETE
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.syntax.statements import Python
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.relevance import Relevance

LONG_FILE_LINES = 250
MOST_ANALYSES = 8
MOST_CHECKS = 200

Kept = TypeVar("Kept")


def is_long(module: Module) -> bool:
    """A short file is read whole in the time that anybody would wait."""
    return len(module.file.lines) > LONG_FILE_LINES


def _keep(cache: dict[Module, Kept], module: Module, kept: Kept, most: int) -> None:
    cache.pop(module, None)
    cache[module] = kept
    if len(cache) > most:
        del cache[next(iter(cache))]


class Analyser:
    """What was interrupted is kept too, and goes on where it stopped."""

    def __init__(self, index: Index) -> None:
        allow_recursion()
        self.index = index
        self.program = Program(index, Python(), DOMAINS)
        self.relevance = Relevance(index)
        self._sweeps: dict[Module, Sweep] = {}
        self._checks: dict[Module, Rechecker] = {}
        self._concrete: Program | None = None
        self._part: tuple[object, Analysis] | None = None
        """The part of a file that was last read alone, after what names it."""
        self._sound: tuple[Path, SoundDefinitions] | None = None
        """Of the file that was edited last."""

    @property
    def concrete_program(self) -> Program:
        """The same code, read as one real run would go."""
        if self._concrete is None:
            self._concrete = self.program.with_policy(CONCRETE)
        return self._concrete

    def analyse(self, module: Module, record: bool = False) -> Analysis:
        """With `record`, the value of every expression is kept, for hints and hovers."""
        sweep = self._sweeps.get(module)
        if sweep is None or (record and not sweep.analysis.records_values):
            sweep = Sweep(self.program, module, record)
        _keep(self._sweeps, module, sweep, MOST_ANALYSES)
        return sweep.finish()

    def recheck(self, module: Module, watch: Callable[[Analysis], None] | None = None) -> Analysis:
        """The findings of `analyse` and nothing else, for a file that is being edited."""
        checker = self._checks.get(module)
        if checker is None:
            self._sound = self._sound or (module.path, {})
            checker = Rechecker(self.program, module, self._sound[1] if self._sound[0] == module.path else {})
        _keep(self._checks, module, checker, MOST_CHECKS)
        analysis = checker.finish(watch)
        analysis.entries, analysis.values = [], {}
        return analysis

    def check(self, module: Module) -> Analysis:
        """For a file that is read once. Its values die young, which spares the collector most of its work."""
        return (self._sweeps.get(module) or Sweep(self.program, module, record=False)).finish()

    def analyse_near(self, module: Module, line: int) -> Analysis:
        """With recorded values: all of the file if that is at hand or quick, else enough for one line."""
        sweep = self._sweeps.get(module)
        if not is_long(module) or (sweep and sweep.is_finished and sweep.analysis.records_values):
            return self.analyse(module, record=True)
        places = places_behind(module, line)
        if self._part is None or self._part[0] != (module, places):
            self._part = (module, places), analyse_lines(self.program, module, places, record=True)
        return self._part[1]

    def analyse_for(self, module: Module, name: str, record: bool = False) -> Analysis:
        """Enough for one definition. A long file's other models would cost seconds, and add little."""
        node = module.definitions.get(name.partition(".")[0])
        body = module.file.tree.body
        is_class = isinstance(node, ast.ClassDef) and node in body
        if not (node and is_class and is_long(module)) or "triton" in module.bindings:
            return self.analyse(module, record)
        if self._part is None or self._part[0] is not node:
            explorer = Explorer(self.program, module, True)
            explorer.definition(node, body.index(node))
            self._part = node, explorer.analysis
        return self._part[1]

    def forget(self, stale: Module) -> None:
        self._concrete = self._part = None
        self.relevance = Relevance(self.index)
        imports = self.program.imports_of(stale)
        affected = self.program.forget(stale)
        for module in affected:
            self._sweeps.pop(module, None)
        # What the definitions that were left out import is not on record.
        self._checks = {
            module: kept
            for module, kept in self._checks.items()
            if module not in affected and kept.is_finished and not kept.has_reused
        }
        # In an import cycle, a definition can reach its own file without naming any of it.
        if self._sound is None or self._sound[0] != stale.path or imports & affected:
            self._sound = stale.path, {}

    def forget_project_readers(self) -> None:
        """For when any file has changed, even one that has never been loaded."""
        while self.program.project_readers:
            module = self.program.project_readers.pop()
            self._sweeps.pop(module, None)
            self._checks.pop(module, None)
            self._part = None

    def forget_everything(self) -> None:
        """For when a file has come or gone, which may change what any import means."""
        self.program = self.program.with_policy(self.program.policy)
        self._concrete = self._part = self._sound = None
        self.relevance = Relevance(self.index)
        self._sweeps.clear()
        self._checks.clear()

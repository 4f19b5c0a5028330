"""Checks a file after an edit, leaving out the definitions whose recorded queries have the same answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from kernelsight.checking.file_check import FileCheck
from kernelsight.checking.options.launcher_trials import OptionTrial
from kernelsight.checking.options.pinning import Pinned, pinned
from kernelsight.interpreter.core.program import Program
from kernelsight.passes.operators.uses import APPLIED
from kernelsight.results import UsageError
from kernelsight.source.file import Definition
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.queries import PROJECT, Query, Reads, canonical, charge, record, recording


class Result(NamedTuple):
    """Of a definition and its trials. One with a finding that cannot be moved is read again."""

    answers: dict[Query, bytes]
    writers: frozenset[int | None]
    """The file's top-level statements that had changed shared objects by then."""
    registers: bool
    """Whether its own decorators are among those."""
    findings: tuple[Pinned, ...]


class _Reading(NamedTuple):
    """A result that is still being made."""

    key: tuple[int, int]
    reads: Reads
    writers: frozenset[int | None]
    findings: list[Pinned]


Results = dict[tuple[int, int], Result]
"""By the index of the top-level statement, and the definition's line within it."""


class Answers(dict[Query, bytes]):
    """The digest of each query's answer, as the files are now."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __missing__(self, query: Query) -> bytes:
        with recording(None):
            text = str(canonical(self._answer(query)))
        self[query] = digest = blake2b(text.encode(errors="backslashreplace"), digest_size=16).digest()
        return digest

    def _answer(self, query: Query) -> object:
        if query.ask and query.path == PROJECT:
            found = query.ask(self._index.words, *query.arguments)
            assert isinstance(found, list)
            return [(path, self[Query(str(path))].hex()) for path in found]
        try:
            module = self._index.module_at(Path(query.path))
        except UsageError:
            return None
        if query.ask is None:
            return module.path_text, module.name, module.digest
        answer = query.ask(module, *query.arguments)
        # It may be made of nodes in this version, where it was plain data in the last.
        return module.name, module.digest if canonical(answer) is None else answer


class IncrementalCheck(FileCheck):
    """Its analysis has every diagnostic, but not every entry. It brings `results` up to date as it goes."""

    def __init__(self, program: Program, module: Module, results: Results) -> None:
        super().__init__(program, module, record=False)
        self._answers = Answers(program.index)
        self._results = results
        self._unfinished: dict[Definition, _Reading] = {}
        self._left_out: list[tuple[Definition, int]] = []

    def definition(self, node: Definition, index: int) -> None:
        reads = Reads()
        with recording(reads):
            key = index, node.lineno - self.module.statement(index).lineno
            known = self._results.get(key)
            known = known if known and self._holds(known) else None
            if node.decorator_list and (not known or known.registers):
                # A decorator may fill a registry that the definitions below read.
                self.guarded(node.name, node, lambda: self.top_level_value(self.start(), node, index))
        charge(reads)
        writers = self.program.writers(self.module)
        moved = [each.placed(self.module) for each in known.findings] if known else []
        if known and known.writers == writers and all(moved):
            for query in known.answers:
                record(query)
            self._left_out.append((node, index))
            self.analysis.diagnostics += filter(None, moved)
            return
        self._results.pop(key, None)
        self._unfinished[node] = reading = _Reading(key, reads, writers, [])
        if self._goes_on(node, reading, partial(super().definition, node, index)) and not self.planned:
            self._keep(node, index)

    def try_options(self, node: Definition, index: int, trials: Sequence[OptionTrial]) -> None:
        read = partial(super().try_options, node, index, trials)
        if (reading := self._unfinished.get(node)) is None:
            read()
        elif self._goes_on(node, reading, read):
            self._keep(node, index)

    def _goes_on(self, node: Definition, reading: _Reading, read: Callable[[], None]) -> bool:
        """Whether what `read` adds to a definition's result leaves it fit to be kept."""
        analysis, writers = self.analysis, self.program.writers(self.module)
        first_entry, first = len(analysis.entries), len(analysis.diagnostics)
        crashes = len(analysis.internal_errors)
        reads = Reads()
        with recording(reads):
            read()
        with recording(reading.reads):
            charge(reads)
        charge(reads)
        kept = [pinned(self.module, node, each) for each in analysis.diagnostics[first:]]
        reading.findings.extend(filter(None, kept))
        if (
            crashes < len(analysis.internal_errors)
            or not all(kept)
            or writers != self.program.writers(self.module)
            or any(entry.notes[APPLIED] for entry in analysis.entries[first_entry:])
        ):
            del self._unfinished[node]
        return node in self._unfinished

    def _keep(self, node: Definition, index: int) -> None:
        key, reads, writers, findings = self._unfinished.pop(node)
        self._results[key] = Result(self._answers_to(reads), writers, index in writers, tuple(findings))

    def _holds(self, known: Result) -> bool:
        return all(self._answers[query] == answer for query, answer in known.answers.items())

    def _answers_to(self, reads: Reads) -> dict[Query, bytes]:
        """Another file counts as a whole, so that comparing it again parses nothing."""
        in_detail = self.module.path_text, PROJECT
        queries = {each if each.path in in_detail else Query(each.path) for each in reads.all_queries()}
        return {query: self._answers[query] for query in queries}

    def _file_as_a_whole(self) -> None:
        # What a pass matches is checked against the graphs that the file gives it, so it has to be read.
        applied = {cls.node for entry in self.analysis.entries for cls, _, _ in entry.notes[APPLIED]}
        for node, index in self._left_out:
            if node in applied:
                FileCheck.definition(self, node, index)
        super()._file_as_a_whole()

"""Checks a file after an edit, leaving out the definitions whose recorded queries have the same answers."""

from __future__ import annotations

from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from kernelsight.checking.file_check import FileCheck
from kernelsight.interpreter.core.program import Program
from kernelsight.passes.operators.uses import APPLIED
from kernelsight.results import Diagnostic, UsageError
from kernelsight.source.file import Definition
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.queries import PROJECT, Query, Reads, canonical, charge, record, recording


class Result(NamedTuple):
    """Of a definition with no faults. One with faults is read again, as messages and fixes name lines."""

    answers: dict[Query, bytes]
    writers: frozenset[int | None]
    """The file's top-level statements that had changed shared objects by then."""
    registers: bool
    """Whether its own decorators are among those."""
    hints: tuple[Diagnostic, ...]
    """Of what was cut short, with lines counted from the definition's."""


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
        if known and known.writers == writers:
            for query in known.answers:
                record(query)
            self._left_out.append((node, index))
            self.analysis.diagnostics += (_moved(hint, node.lineno) for hint in known.hints)
            return
        analysis = self.analysis
        first_entry, first = len(analysis.entries), len(analysis.diagnostics)
        crashes = len(analysis.internal_errors)
        with recording(reads):
            super().definition(node, index)
        found = analysis.diagnostics[first:]
        if (
            crashes == len(analysis.internal_errors)
            and all(self._is_movable(each, node) for each in found)
            and writers == self.program.writers(self.module)
            and not any(entry.notes[APPLIED] for entry in analysis.entries[first_entry:])
        ):
            hints = tuple(_moved(hint, -node.lineno) for hint in found)
            self._results[key] = Result(self._answers_to(reads), writers, index in writers, hints)

    def _is_movable(self, found: Diagnostic, node: Definition) -> bool:
        is_within = node.lineno <= found.span.line <= (node.end_lineno or 0)
        return found.rule == "analysis-limit" and is_within and not found.related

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


def _moved(hint: Diagnostic, lines: int) -> Diagnostic:
    span = hint.span
    return replace(hint, span=replace(span, line=span.line + lines, end_line=span.end_line + lines))

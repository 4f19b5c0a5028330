"""What analysing one file found."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

from kernelsight.interpreter.core.notes import Notes
from kernelsight.interpreter.core.run import RecordedValue
from kernelsight.interpreter.core.trace import Work
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.kernel import Kernel
from kernelsight.kernels.launch import LAUNCHES, Launch
from kernelsight.kernels.witnesses import completed
from kernelsight.results import Diagnostic, InternalError
from kernelsight.sizes import Facts
from kernelsight.source.module import Module
from kernelsight.trials.entries import ENTRY_CALLS
from kernelsight.witness import Witness

EntryKind = Literal["script", "function", "kernel", "constructor", "method", "trial"]
Subject = Function | Kernel | Instance | None


class Entry(NamedTuple):
    """One function, interpreted from its start with arguments that stand for any call."""

    name: str
    kind: EntryKind
    node: ast.AST
    subject: Subject
    """The function or kernel; for a constructor or a method, the instance."""
    arguments: dict[str, Val]
    result: Val
    trace: list[Work]
    facts: Facts
    recorded: dict[ast.AST, RecordedValue]
    notes: Notes
    complete: bool
    """False if the budget ran out, or every path raises."""


def _forward_launches(before: Entry | None, entry: Entry) -> list[Launch]:
    """A backward pass is called by way of the forward pass that was read just before it."""
    is_backward = any(call.backward for call in entry.notes[ENTRY_CALLS])
    return before.notes[LAUNCHES] if before and is_backward else []


class Analysis:
    def __init__(self, module: Module, records_values: bool) -> None:
        self.module = module
        self.records_values = records_values
        self.entries: list[Entry] = []
        self.trial_launches: list[Launch] = []
        """Those of the calls with other options than the defaults, which leave no entries."""
        self.guesses: dict[Witness, int] = {}
        """How much of each call had to be guessed. The fewer, the likelier it is to be valid."""
        self.values: dict[ast.AST, Val] = {}
        """What each `def` and `class` statement defines."""
        self.diagnostics: list[Diagnostic] = []
        self.internal_errors: list[InternalError] = []

    @property
    def launches(self) -> list[Launch]:
        return [launch for entry in self.entries for launch in entry.notes[LAUNCHES]]

    def is_proved_in_bounds(self, launch: Launch) -> bool:
        """Whether every access from this launch's site was, for all sizes and each option that was tried."""
        tried = [
            each for each in self.trial_launches if each.site.node is launch.site.node and each.execution
        ]
        own = [each for each in self.launches if each.site.node is launch.site.node]
        return any(each.proved_in_bounds for each in own) and all(each.proved_in_bounds for each in tried)

    def complete_witnesses(self, first: int, entries: Sequence[Entry]) -> None:
        """Of the findings from `first` on, which these entries gave."""
        for position, found in enumerate(self.diagnostics[first:], first):
            attempts = (
                completed(found.witness, each.notes, each.facts, _forward_launches(before, each))
                for before, each in pairwise((None, *entries))
                if each and found.witness
            )
            if done := next(filter(None, attempts), None):
                self.diagnostics[position] = replace(found, witness=done[0])
                self.guesses[done[0]] = done[1]

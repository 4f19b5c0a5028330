"""What analysing one file found."""

from __future__ import annotations

import ast
from typing import Literal, NamedTuple

from kernelsight.interpreter.core.notes import Notes
from kernelsight.interpreter.core.run import RecordedValue
from kernelsight.interpreter.core.trace import Work
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.kernel import Kernel
from kernelsight.kernels.launch import LAUNCHES, Launch
from kernelsight.results import Diagnostic, InternalError
from kernelsight.sizes import Facts
from kernelsight.source.module import Module

EntryKind = Literal["script", "function", "kernel", "constructor", "method"]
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


class Analysis:
    def __init__(self, module: Module, records_values: bool) -> None:
        self.module = module
        self.records_values = records_values
        self.entries: list[Entry] = []
        self.trial_launches: list[Launch] = []
        """Those of the calls with other options than the defaults, which leave no entries."""
        self.values: dict[ast.AST, Val] = {}
        """What each `def` and `class` statement defines."""
        self.diagnostics: list[Diagnostic] = []
        self.internal_errors: list[InternalError] = []

    @property
    def launches(self) -> list[Launch]:
        return [launch for entry in self.entries for launch in entry.notes[LAUNCHES]]

"""The state of one analysis, from one entry point."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from kernelsight.interpreter.core.journal import Cells, Journal
from kernelsight.interpreter.core.signals import OutOfSteps
from kernelsight.interpreter.core.trace import Work
from kernelsight.interpreter.core.values import Val
from kernelsight.results import Diagnostic, Interrupted
from kernelsight.sizes import Facts
from kernelsight.source.module import Module

if TYPE_CHECKING:
    from kernelsight.interpreter.core.frame import Frame
    from kernelsight.interpreter.core.program import Program


class RecordedValue(NamedTuple):
    """The value that an expression or an assigned name had, and the work that computing it took."""

    value: Val
    facts: Facts
    work: Sequence[Work] = ()


class Run:
    def __init__(self, program: Program, module: Module | None, steps: int) -> None:
        self.program = program
        self.module = module
        """The file that is being checked. Diagnostics land in it or nowhere."""
        self.steps = steps
        self.facts = Facts()
        self.journal = Journal()
        self.assigned = Cells(self.journal)
        """Attributes and items that were set on unknowns."""
        self.trace: list[Work] = []
        self.diagnostics: list[Diagnostic] = []
        self.forks = 0
        """How many undecided branches are open."""
        self.is_observed = True
        """False spares the library's observers of calls, subscripts and comparisons, which serve passes."""
        self.hurried = False
        """Whether another file's helper may be given up once it proves to be bookkeeping."""
        self.patience = inf
        """How many more undecided branches and calls such a helper gets. Any real work lifts the limit."""
        self.doubt = 0
        """Above zero where a fault may never happen: in a callee's undecided branch, or under a handler."""
        self.assumes_defaults = False
        """True once a default stands in for an argument, which makes every error a warning."""
        self.subject: Val = None
        """The instance whose methods are being analysed."""
        self.counts_cost = False
        """Whether anybody will read the trace. Where counting is dear, it is skipped otherwise."""
        self.visited: dict[ast.AST, list[Any]] = {}
        """What the runs over one file have already tried at a node, so that none repeats another."""
        self.recorded: dict[ast.AST, RecordedValue] | None = None
        self.on_call: Callable[[Frame, Val], None] | None = None
        """Told the caller's frame and the callee, for every call."""
        self.entered: set[ast.AST] = set()
        self.definitions: dict[ast.AST, Val] = {}
        """What each `def` and `class` of the checked file gave, where this run came to one."""
        self.notes: dict[str, list[Any]] = {}
        """What the domains found beside diagnostics, such as kernel launches, by kind."""

    def step(self) -> None:
        """Spend one of the budget. This is also where work that nobody waits for any more is given up."""
        self.steps -= 1
        if self.steps < 0:
            raise OutOfSteps
        if self.program.index.is_stale():
            raise Interrupted

    def note(self, kind: str, finding: Any) -> None:
        self.notes.setdefault(kind, []).append(finding)

"""The ways in which interpreting a piece of code ends early."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import IntEnum

from kernelsight.results import Fix, Related, Severity


class Flow(IntEnum):
    """How a statement ended, if not by reaching the next. A larger value leaves more behind."""

    CONTINUE = 1
    BREAK = 2
    RETURN = 3


class Fault(Exception):
    """The real library would reject this operation. It is reported, and the result is unknown."""

    def __init__(
        self,
        rule: str,
        detail: str,
        severity: Severity = "error",
        *,
        advice: str | None = None,
        related: Sequence[Related] = (),
        node: ast.AST | None = None,
        fix: Fix | None = None,
    ) -> None:
        self.rule = rule
        self.detail = detail
        self.severity = severity
        self.advice = advice
        self.related = tuple(related)
        self.node = node
        self.fix = fix


class Undecided(Exception):
    """A rule knows too little about its operands. The result is unknown and the call is uncosted."""


class Raised(Exception):
    """The interpreted code raises on this path."""


class OutOfSteps(Exception):
    """The budget of this run is spent."""


class OutOfPatience(OutOfSteps):
    """A helper in another file has branched many times on unknowns, and built nothing."""

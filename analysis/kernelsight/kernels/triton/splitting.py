"""Reading a statement once for each value of a flag, where the flag decides the shape of an operand.

After `if FLAG: h = [BV, BK]` and `else: h = [BK, BV]`, what the two have in common says nothing. Each
statement that uses `h` is therefore read under both answers, and its results stay tied to the flag.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from kernelsight.interpreter.core.branching import branch_flow
from kernelsight.interpreter.core.choices import Choice, force
from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault, Flow, Undecided
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.kernels.block import Block
from kernelsight.kernels.execution import execution_of
from kernelsight.sizes import Facts

MOST_SPLITS = 2

Statement = Callable[[Frame, Any], Flow | None]


class Split(Exception):
    def __init__(self, condition: Condition) -> None:
        self.condition = condition


class Alternatives(Value):
    """What is shown for a name whose shape a flag decides."""

    __slots__ = ("blocks",)

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def describe(self, facts: Facts) -> str:
        return " | ".join(dict.fromkeys(block.type_text(facts) for block in self.blocks))


def _sight_every_side(frame: Frame, targets: list[ast.Name]) -> None:
    """The first side to be read has left its shape on each target, and that holds for that side only."""
    for target in targets:
        value: Val = frame.scope.get(target.id)
        options: list[Val] = value.options() if type(value) is Choice else [value]
        if frame.recorded is not None and all(type(option) is Block for option in options):
            frame.recorded.pop(target, None)
            differ = len({option.shape for option in options}) > 1
            frame.record(target, Alternatives(options) if differ else value)


def _unsighted_targets(frame: Frame, node: ast.AST) -> list[ast.Name]:
    if frame.recorded is None:
        return []
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return [name for name in names if isinstance(name.ctx, ast.Store) and name not in frame.recorded]


def split_if_shapes_differ(frame: Frame, choice: Choice) -> None:
    execution = execution_of(frame)
    if execution.splitting is frame and execution.splits < MOST_SPLITS:
        then, otherwise = force(choice.then, frame.facts), force(choice.otherwise, frame.facts)
        if type(then) is Block and type(otherwise) is Block and then.shape != otherwise.shape:
            raise Split(choice.condition)


def splittable(statement: Statement) -> Statement:
    def attempt(frame: Frame, node: Any) -> Flow | None:
        execution, trace = execution_of(frame), frame.run.trace
        outer, execution.splitting = execution.splitting, frame
        worked, accessed = len(trace), len(execution.accesses)
        try:
            return statement(frame, node)
        except Split as split:
            del trace[worked:], execution.accesses[accessed:]
            condition = split.condition
        except Fault as fault:
            frame.report(fault)
            return None
        except Undecided:
            return None
        finally:
            execution.splitting = outer
        execution.splits += 1
        targets = _unsighted_targets(frame, node)
        try:
            return branch_flow(frame, condition, partial(attempt, frame, node), partial(attempt, frame, node))
        finally:
            execution.splits -= 1
            _sight_every_side(frame, targets)

    return attempt

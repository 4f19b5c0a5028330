"""Calls of a handler that was looked up by a node's target: each is read for its own operator."""

from __future__ import annotations

import ast
from functools import partial

from kernelsight.interpreter.core.branching import explore
from kernelsight.interpreter.core.conditions import decide
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.containers import Dict
from kernelsight.interpreter.objects.functions import Bound, Function
from kernelsight.passes.operators.values import Operator

LOOKUPS = Topic[tuple[Dict, Val]]("tables looked up by a target")
MOST_HANDLERS = 12


def observe_call(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
    if (
        not frame.run.notes[LOOKUPS]
        or frame.run.is_silent
        or not frame.is_entry
        or not frame.run.policy.checks_passes
    ):
        return
    table, target = frame.run.notes[LOOKUPS][-1]
    callee = frame.force(callee)
    candidates = getattr(callee, "candidates", (callee,))
    for operator, handler in table.entries(frame.facts)[:MOST_HANDLERS]:
        is_called = isinstance(handler, Bound | Function) and any(each is handler for each in candidates)
        is_this = is_called and isinstance(operator, Operator) and operator.equals(target)
        if decide(is_this, frame.facts) is None:
            explore(frame, is_this, partial(call, frame, handler, arguments))
            frame.node = node

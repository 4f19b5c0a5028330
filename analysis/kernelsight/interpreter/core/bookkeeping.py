"""Giving up on another file's helper once it proves to branch much and to build nothing."""

from __future__ import annotations

from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.conditions import Condition, unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.invocation import invoke, receiver_of
from kernelsight.interpreter.core.library import LIBRARY, unknown_call
from kernelsight.interpreter.core.signals import OutOfPatience
from kernelsight.interpreter.core.truth import truth_of
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val, Value, is_constant
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.partials import Partial
from kernelsight.results import Interrupted
from kernelsight.source.file import code_lines
from kernelsight.source.queries import Reads, charge

if TYPE_CHECKING:
    from kernelsight.interpreter.objects.functions import Function

PATIENCE = 100
LONG_FUNCTION_LINES = 22


def may_be_bookkeeping(function: Function, values: dict[str, Val]) -> bool:
    """Whether a call is given nothing to compute on or to build from."""
    is_special = function.name.endswith("__") and not function.name.endswith(".__post_init__")
    if is_special or LIBRARY.is_stub(function.module):
        return False
    return all(
        not isinstance(value, Value)
        or isinstance(value, Opaque | Condition | Dict | List | Partial)
        or hasattr(value, "attributes")
        or value is receiver_of(function, values)
        for value in values.values()
    )


def is_beside_the_point(frame: Frame, function: Function) -> bool:
    """A long function, where no fault would be reported and nobody is shown its result or its cost."""
    run = frame.run
    is_watched = not run.is_silent or run.policy.counts_cost or run.policy.reads_every_call
    if is_watched or function.owner or function.closure is not None:
        return False
    return code_lines(function.node) > LONG_FUNCTION_LINES and not LIBRARY.is_stub(function.module)


def passed_over(frame: Frame, function: Function, arguments: Arguments, values: dict[str, Val]) -> Val:
    function.forget_changes(frame, values)
    return unknown_call(frame, function.name, None, arguments)


def call_impatiently(frame: Frame, function: Function, arguments: Arguments, values: dict[str, Val]) -> Val:
    run = frame.run
    gives_bool = getattr(getattr(function.node, "returns", None), "id", None) == "bool"
    if gives_bool and function.closure is None and all(type(v) in (str, bool) for v in values.values()):
        return _answer(frame, function, values)
    if run.patience != inf:
        return invoke(frame, function, values)
    # What proved to be bookkeeping once is not read again in the same definition.
    likeness = [value if is_constant(value) else type(value) for value in values.values()]
    if likeness in run.visited.get(function.node, ()):
        return passed_over(frame, function, arguments, values)
    facts, run.patience = run.facts, PATIENCE
    try:
        return invoke(frame, function, values)
    except OutOfPatience:
        run.facts = facts
        run.visited.setdefault(function.node, []).append(likeness)
        return passed_over(frame, function, arguments, values)
    finally:
        run.patience = inf


def _answer(frame: Frame, function: Function, values: dict[str, Val]) -> Val:
    """A question about the environment, such as `is_available("cuda")`, has one answer for all runs."""

    def ask(quiet: Frame) -> Val:
        quiet.run.policy, quiet.run.patience = replace(quiet.run.policy, abandons_helpers=True), PATIENCE
        return truth_of(quiet, invoke(quiet, function, values))

    key = tuple(values.items())
    if key not in function.answers:
        reads = Reads(function.module.path_text)
        function.answers[key] = unknown_truth(), reads  # For a question that asks itself.
        try:
            answer = frame.run.program.quietly(function.definer, ask, reads)
        except Interrupted:
            del function.answers[key]
            raise
        if type(answer) is bool:
            function.answers[key] = answer, reads
    answer, reads = function.answers[key]
    charge(reads)
    return answer

"""Whether a project's own wrapper around a kernel hands a launch's arguments on as they are."""

from __future__ import annotations

import ast
from contextlib import suppress
from copy import copy

from kernelsight.interpreter.core.branching import explore
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.operations import attribute, call, subscript
from kernelsight.interpreter.core.signals import Fault, OutOfSteps, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val, Value
from kernelsight.interpreter.objects.classes import Class, Instance

PROBE_STEPS = 600
_FORWARDING_BASES = ("Autotuner", "KernelInterface")
_OF_RUN = frozenset({"grid", "warmup"})


class _Token(Value):
    """An argument that is known again wherever it arrives."""


def forwards_arguments(frame: Frame, wrapper: Val, kernel: Value) -> bool:
    """True if a launch of `wrapper` is seen to be a launch of `kernel`, with nothing added or taken away."""
    if not isinstance(wrapper, Instance):
        return False
    unread = [base for base in wrapper.cls.mro if not isinstance(base, Class)]
    if not all(_is_tritons(base) for base in unread):
        return False
    is_subscripted = wrapper.cls.lookup("__getitem__") is not UNBOUND
    if not is_subscripted and wrapper.cls.lookup("run") is UNBOUND:
        return bool(unread)
    given = Arguments([_Token(), _Token()], {"<keyword>": _Token()})
    arrivals: list[bool] = []
    outermost = frame

    def watch(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
        is_run = isinstance(callee, Opaque) and getattr(node.func, "attr", None) == "run"
        if is_run or getattr(callee, "kernel", None) is kernel:
            keywords = {name: value for name, value in arguments.keywords.items() if name not in _OF_RUN}
            is_same = arguments.positional == given.positional and keywords == given.keywords
            arrivals.append(is_same and not arguments.open)

    def intercept(frame: Frame, callee: Val, arguments: Arguments) -> Val:
        if getattr(callee, "kernel", None) is not kernel:
            return NotImplemented
        if frame is outermost:
            arrivals.append(True)
        return Opaque()

    def launch() -> None:
        callee = subscript(frame, wrapper, Opaque()) if is_subscripted else attribute(frame, wrapper, "run")
        options = {} if is_subscripted else {name: Opaque() for name in sorted(_OF_RUN)}
        call(frame, callee, Arguments(given.positional, given.keywords | options))

    run = frame.run
    before = run.hooks, run.on_call, run.steps, frame.node
    run.hooks, run.on_call, run.steps = copy(run.hooks), None, PROBE_STEPS
    run.hooks.on_call, run.hooks.call = [watch], [intercept, *run.hooks.call]
    try:
        with run.discarding(), run.aside(), suppress(Fault, Undecided, OutOfSteps):
            explore(frame, True, launch)
            return bool(arrivals) and all(arrivals)
        return False
    finally:
        run.hooks, run.on_call, run.steps, frame.node = before


def _is_tritons(base: Val) -> bool:
    return (
        isinstance(base, External)
        and base.name.startswith("triton.")
        and base.name.endswith(_FORWARDING_BASES)
    )

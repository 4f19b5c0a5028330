"""Context managers of torch that also decorate functions."""

from __future__ import annotations

from copy import copy

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Arguments, Val, Value
from kernelsight.interpreter.objects.functions import Function


class Mode(Value):
    __slots__ = ()

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        if not arguments.positional:
            return NotImplemented
        decorated = arguments.positional[0]
        if isinstance(decorated, Function):
            decorated = copy(decorated)
            decorated.manager = Stacked(self, decorated.manager) if decorated.manager else self
        return decorated


class Stacked(Value):
    """Two modes that decorate one function."""

    __slots__ = ("inner", "outer")

    def __init__(self, outer: Value, inner: Value) -> None:
        self.outer = outer
        self.inner = inner

    def enter(self, frame: Frame) -> Val:
        self.outer.enter(frame)
        return self.inner.enter(frame)

    def exit(self, frame: Frame) -> None:
        self.inner.exit(frame)
        self.outer.exit(frame)


def modes_in(manager: Value | None) -> list[Value]:
    """Outermost first."""
    if isinstance(manager, Stacked):
        return [manager.outer, *modes_in(manager.inner)]
    return [manager] if manager else []

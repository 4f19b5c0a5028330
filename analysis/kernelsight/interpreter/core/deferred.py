"""Imports and definitions that are worked out only when something reads them."""

from __future__ import annotations

from collections.abc import Callable

from kernelsight.interpreter.core.choices import Choice, choose
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.source.queries import Reads, charge


class Deferred:
    __slots__ = ("_action", "_frame", "_reads", "_value")

    def __init__(self, frame: Frame, action: Callable[[Frame], Val]) -> None:
        self._frame = frame
        self._action: Callable[[Frame], Val] | None = action
        self._value: Val = UNBOUND
        self._reads: Reads | None = None

    @property
    def value(self) -> Val:
        if action := self._action:
            self._action, self._reads = None, Reads(self._frame.module.path_text)
            try:
                self._value = self._frame.run.program.quietly(self._frame, action, self._reads)
            except BaseException:
                self._action = action
                raise
        elif self._reads:
            charge(self._reads)
        # It is still unbound while its own definition refers to it.
        return Opaque() if self._value is UNBOUND else self._value


def settled(value: Val) -> Val:
    """The value with nothing deferred in it."""
    if type(value) is Deferred:
        return value.value
    if type(value) is Choice:
        then, otherwise = settled(value.then), settled(value.otherwise)
        if then is not value.then or otherwise is not value.otherwise:
            return choose(value.condition, then, otherwise, value.merger)
    return value

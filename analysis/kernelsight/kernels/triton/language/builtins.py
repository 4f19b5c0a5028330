"""Python's builtins that mean something else in a kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY, call_rule
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.kernels.block import Block
from kernelsight.kernels.constants import may_be_block

Rule = Callable[[Frame, Arguments], Val]


def _apply(frame: Frame, name: str, arguments: Arguments) -> Val:
    return call_rule(frame, name, LIBRARY.rules.get(name), arguments)


def _extreme(builtin: str, operation: str) -> Rule:
    def rule(frame: Frame, arguments: Arguments) -> Val:
        values = [frame.force(value) for value in arguments.positional]
        if len(values) > 1 and any(type(value) is Block for value in values):
            return reduce(lambda left, right: _apply(frame, operation, Arguments([left, right])), values)
        if any(map(may_be_block, values)):
            return Opaque()
        return _apply(frame, builtin, arguments)

    return rule


KERNEL_BUILTINS: dict[str, Rule] = {
    "builtins.range": lambda frame, arguments: _apply(frame, "triton.language.range", arguments),
    "builtins.min": _extreme("builtins.min", "triton.language.minimum"),
    "builtins.max": _extreme("builtins.max", "triton.language.maximum"),
}

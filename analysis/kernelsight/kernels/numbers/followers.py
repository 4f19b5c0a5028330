"""Which blocks are in half precision when the caller's tensors are."""

from __future__ import annotations

from collections.abc import Callable

from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, Buffer
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.numbers.graph import choices, step_of
from kernelsight.tensors.dtypes import DType

_LIKE_FIRST = ("rearranged", "neg", "abs", "carried", "reshape", "trans", "broadcast_to", "zeros_like")
_LIKE_ALL = ("add", "sub", "mul", "where", "merge")


class Followers:
    def __init__(self, buffers: list[Buffer], is_callers: Callable[[Buffer], bool]) -> None:
        self._buffers = {
            buffer.element: buffer
            for buffer in reversed(buffers)
            if not buffer.element.known and buffer.element.category in ("float", None) and is_callers(buffer)
        }
        self._found: dict[Step, tuple[Buffer, ...]] = {}

    def of(self, value: Val) -> tuple[Buffer, ...]:
        """The caller's buffers whose type a block has if they all have the same. Empty if it has its own."""
        step = step_of(value)
        if step is None or value.dtype.known or not self._buffers:
            return ()
        if step not in self._found:
            self._found[step] = self._of_step(step, value.dtype)
        return self._found[step]

    def _of_step(self, step: Step, dtype: DType) -> tuple[Buffer, ...]:
        if step.name in ("load", "cast", "zeros", "full"):
            return (self._buffers[dtype],) if dtype in self._buffers else ()
        if step.name in _LIKE_FIRST or (step.name == "sum" and step.argument(3, "dtype") is None):
            return self.of(step.argument(0, "input"))
        if step.name not in _LIKE_ALL:
            return ()
        operands = choices(step)[1:] if step.name == "where" else step.operands
        blocks = [each for each in operands if type(each) not in (int, float)]
        followed = [self.of(each) for each in blocks]
        if not all(own or is_narrowed(each) for each, own in zip(blocks, followed, strict=True)):
            return ()
        return tuple(dict.fromkeys(buffer for own in followed for buffer in own))


def is_narrowed(value: Val) -> bool:
    """Whether it is float32 that was converted to a type which the launch chooses."""
    step = step_of(value, "cast")
    operand = step and step.argument(0, "input")
    return type(operand) is Block and operand.dtype.name == "float32" and not value.dtype.known

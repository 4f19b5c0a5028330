"""A named tuple of results, such as the `values` and `indices` of `max`."""

from __future__ import annotations

from kernelsight.interpreter.core.choices import Merger
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import subscript
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.tensors.tuple_misuse import check_use


class Fields(Value):
    __slots__ = ("fields",)
    holds_data = True

    def __init__(self, **fields: Val) -> None:
        self.fields = fields

    def attribute(self, frame: Frame, name: str) -> Val:
        if name not in self.fields:
            check_use(frame, self.items(frame), name)
        return self.fields.get(name, NotImplemented)

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        # No tuple is subtracted or divided, whatever the other side is.
        is_misused = operator in ("sub", "truediv", "pow") or (type(other) is int and operator == "add")
        if is_misused or type(other) is float:
            names = " and ".join(f"`{name}`" for name in self.fields)
            frame.report(Fault("tuple-as-tensor", f"{operator} needs a tensor, but gets a tuple of {names}"))
        return NotImplemented

    def items(self, frame: Frame) -> tuple[Val, ...]:
        return tuple(self.fields.values())

    def subscript(self, frame: Frame, index: Val) -> Val:
        return subscript(frame, self.items(frame), index)

    def type_names(self) -> tuple[str, ...]:
        return ("builtins.tuple",)

    def merge(self, other: Val, merger: Merger) -> Val:
        if not isinstance(other, Fields) or other.fields.keys() != self.fields.keys():
            return NotImplemented
        return Fields(**{name: merger.value(own, other.fields[name]) for name, own in self.fields.items()})

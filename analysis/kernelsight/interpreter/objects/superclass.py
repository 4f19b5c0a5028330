"""`super()`, also where the base is a builtin such as `dict`."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Native, Val, Value
from kernelsight.interpreter.objects.classes import (
    ENTRIES,
    Class,
    Instance,
    bound_member,
    new_instance,
    plain_access,
)
from kernelsight.interpreter.objects.functions import Bound, Function
from kernelsight.sizes import Assumed, Assumption


class Super(Value):
    __slots__ = ("cls", "receiver")

    def __init__(self, cls: Val, receiver: Val) -> None:
        self.cls = cls
        self.receiver = receiver

    def attribute(self, frame: Frame, name: str) -> Val:
        receiver = self.receiver
        actual = (
            receiver.cls
            if isinstance(receiver, Instance)
            else receiver
            if type(receiver) is Class
            else self.cls
        )
        if not isinstance(actual, Class):
            return NotImplemented
        member = actual.lookup(name, after=self.cls)
        if member is UNBOUND and name == "__new__":
            return Native(new_instance)
        if member is UNBOUND and isinstance(receiver, Instance) and ENTRIES in receiver.attributes:
            return _dict_method(frame, receiver.attributes[ENTRIES], name)
        if (
            member is UNBOUND
            and name == "get"
            and not frame.run.policy.follows_candidates
            and _is_mapping(actual)
        ):
            return Native(_fallback_entry)
        if member is UNBOUND and name == "__init__" and not actual.open:
            return Native(lambda *_: None)
        if member is UNBOUND and frame.run.policy.knows_objects:
            if name == "__init_subclass__":
                return Native(lambda *_: None)
            if name in ("__getattribute__", "__setattr__") and isinstance(receiver, Instance):
                return Bound(Native(plain_access), receiver)
        if member is UNBOUND and name == "__setattr__" and isinstance(receiver, Instance):
            return Bound(frame.run.program.library.external("builtins.setattr"), receiver)
        if name == "__init_subclass__" and isinstance(member, Function):
            return Bound(member, receiver)
        return bound_member(frame, member, None if type(receiver) is Class else receiver, actual)


def _is_mapping(cls: Class) -> bool:
    return any(isinstance(base, External) and base.name.endswith("Mapping") for base in cls.mro)


def _fallback_entry(frame: Frame, arguments: Arguments) -> Val:
    """`registry.get(name, fallback)` with an unknown name: the fallback function stands for the others."""
    match [frame.force(value) for value in arguments.positional]:
        case [Opaque(), Function() as fallback]:
            if frame.presume(Assumption(Assumed.TYPICAL, f"that the lookup gives {fallback.name}")):
                return fallback
    return Opaque()


def _dict_method(frame: Frame, table: Val, name: str) -> Val:
    special = {"__getitem__": table.subscript, "__setitem__": table.set_item}.get(name)
    if special is None:
        return table.attribute(frame, name)
    return Native(lambda inner, given: special(inner, *map(inner.force, given.positional)))

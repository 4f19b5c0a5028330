"""Classes written in the interpreted code, their instances, and attribute lookup."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from math import inf

from kernelsight.interpreter.core.choices import Choice
from kernelsight.interpreter.core.conditions import Truth, unknown_truth
from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.frame import Frame, Scope
from kernelsight.interpreter.core.journal import UNBOUND, Cells
from kernelsight.interpreter.core.library import LIBRARY, External
from kernelsight.interpreter.core.operations import call, call_with
from kernelsight.interpreter.core.truth import truth_of
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Native, Site, Val, Value
from kernelsight.interpreter.objects.containers import Dict
from kernelsight.interpreter.objects.descriptors import Property
from kernelsight.interpreter.objects.functions import Bound
from kernelsight.interpreter.objects.sequences import Items, items_of
from kernelsight.interpreter.objects.tables import common_entry

_INERT_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})
_DICT_BASES = ("builtins.dict", "collections.OrderedDict")
ENTRIES = "<entries>"


class Class(Value):
    __slots__ = ("bases", "build", "definer", "derived", "members", "module", "mro", "name", "node", "open")

    def __init__(self, frame: Frame, node: ast.ClassDef, bases: list[Val]) -> None:
        self.node = node
        self.module = frame.module
        self.name = frame.prefix + node.name
        self.definer = frame
        self.bases = [
            base for base in bases if not (isinstance(base, External) and base.name in _INERT_BASES)
        ]
        self.mro: list[Val] = _linearise(self, self.bases)
        """Classes, and the externals and unknowns that stand for bases which we cannot read."""
        self.open = not all(isinstance(base, Class) for base in self.mro)
        self.members = Scope(frame.run.journal, frame.closure)
        self.build: Val = None
        """Makes instances in place of the usual protocol, as for a named tuple."""
        self.derived: dict[str, Val] = {}
        """What the domains have worked out about it. An edit to any base makes a new class."""

    @property
    def site(self) -> Site:
        return Site(self.module, self.node)

    @property
    def qualified_name(self) -> str:
        return f"{self.module.name}.{self.name}"

    def classes(self) -> Iterator[Class]:
        return (base for base in self.mro if isinstance(base, Class))

    def lookup(self, name: str, after: Val = None) -> Val:
        """The member as it is written in the first class that has it, or `UNBOUND`."""
        for base in self.mro[self.mro.index(after) + 1 :] if after in self.mro else self.mro:
            if type(base) is Class and name in base.members:
                return settled(base.members[name])
        return UNBOUND

    def attribute(self, frame: Frame, name: str) -> Val:
        if name in ("__name__", "__qualname__"):
            return self.node.name
        if name == "__module__" and frame.run.policy.knows_objects and not LIBRARY.is_stub(self.module):
            return self.module.name
        if name == "__dict__" and frame.run.policy.knows_objects:
            return Dict(frame, [(key, settled(member)) for key, member in self.members.items()])
        if name == "__new__" and self.lookup(name) is UNBOUND:
            return Native(new_instance)
        return bound_member(frame, self.lookup(name), None, self)

    def set_attribute(self, frame: Frame, name: str, value: Val) -> None:
        frame.write(self.members, name, value)

    def subscript(self, frame: Frame, index: Val) -> Val:
        return NotImplemented if self.build else self

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        if self.build:
            return call(frame, self.build, arguments)
        for construct in frame.run.hooks.construct:
            if (made := construct(frame, self)) is not NotImplemented:
                return made
        for observe in frame.run.hooks.on_instantiation:
            observe(frame, self)
        new = self.lookup("__new__")
        instance = (
            Instance(frame, self) if new is UNBOUND else frame.force(call(frame, new, arguments.after(self)))
        )
        if isinstance(instance, Instance) and (initialise := instance.special(frame, "__init__")) is not None:
            call(frame, initialise, arguments)
        elif isinstance(instance, Instance) and self.is_dict:
            instance.attributes[ENTRIES] = call(frame, self.mro[-1], arguments)
        return instance

    @property
    def is_dict(self) -> bool:
        """True if the one base that we cannot read is a dict."""
        unread = [base for base in self.mro if not isinstance(base, Class)]
        return len(unread) == 1 and isinstance(unread[0], External) and unread[0].name in _DICT_BASES

    def type_names(self) -> tuple[str, ...]:
        return ("builtins.type", "collections.abc.Callable")

    def derives_from(self, other: Val) -> Truth:
        if other in self.mro or (isinstance(other, External) and other.name == "builtins.object"):
            return True
        stands_for = self.lookup("__stands_for__") if isinstance(other, External) else UNBOUND
        if type(stands_for) is tuple and other.name in stands_for:
            return True
        if isinstance(other, External) and other.name.startswith("collections.abc."):
            needed = {"Callable": "__call__", "Iterable": "__iter__", "Sized": "__len__"}.get(other.name[16:])
            if needed and self.lookup(needed) is not UNBOUND:
                return True
        if isinstance(other, Class):
            return any(isinstance(base, Opaque) for base in self.mro) and unknown_truth(
                "derives", self, other
            )
        certain = not self.open and isinstance(other, External)
        return not certain and unknown_truth("derives", self, other if isinstance(other, Value) else None)


def new_instance(frame: Frame, arguments: Arguments) -> Val:
    cls = frame.force(arguments.positional[0]) if arguments.positional else None
    return Instance(frame, cls) if isinstance(cls, Class) else Opaque()


def plain_access(frame: Frame, arguments: Arguments) -> Val:
    """What `object` does to read an attribute or, given a value, to set it."""
    if len(arguments.positional) < 2:
        return Opaque()
    instance, name, *value = arguments.positional
    if type(name := frame.force(name)) is not str:
        instance.complete = instance.complete and not value
        return Opaque()
    return instance.store(frame, name, value[0]) if value else instance.stored(frame, name)


def _linearise(cls: Class, bases: list[Val]) -> list[Val]:
    """Python's C3 order; where that fails, the order in which the classes are met."""
    chains = [list(base.mro) if isinstance(base, Class) else [base] for base in bases] + [list(bases)]
    order: list[Val] = [cls]
    while chains := [chain for chain in chains if chain]:
        free = (chain[0] for chain in chains if not any(chain[0] in other[1:] for other in chains))
        head = next(free, chains[0][0])
        order.append(head)
        chains = [[base for base in chain if base is not head] for chain in chains]
    return order


def bound_member(frame: Frame, member: Val, instance: Val, cls: Class) -> Val:
    if type(member) is Choice:
        sides = [bound_member(frame, side, instance, cls) for side in (member.then, member.otherwise)]
        then, otherwise = (UNBOUND if side is NotImplemented else side for side in sides)
        return Choice(member.condition, then, otherwise, member.merger)
    if member is UNBOUND:
        return NotImplemented
    return member.bound_to(frame, instance, cls) if isinstance(member, Value) else member


class Instance(Value):
    __slots__ = ("attributes", "cls", "complete", "site", "unknown")

    def __init__(self, frame: Frame, cls: Class) -> None:
        if any(LIBRARY.is_stub(base.module) for base in cls.classes()):
            frame.run.patience = inf
        self.cls = cls
        self.attributes = Cells(frame.run.journal)
        self.site = frame.user_site()
        """Where the user's code built it."""
        self.complete = not cls.open
        """Whether we saw every attribute being set."""
        self.unknown = Opaque()
        """Stands in for the attributes that we did not see being set."""

    def special(self, frame: Frame, name: str) -> Val:
        """A method that Python looks up on the class, or None."""
        method = bound_member(frame, self.cls.lookup(name), self, self.cls)
        return None if method is NotImplemented else method

    def _delegate(self, frame: Frame, name: str, *arguments: Val) -> Val:
        method = self.special(frame, name)
        return NotImplemented if method is None else call_with(frame, method, *arguments)

    def hook(self, frame: Frame, name: str) -> Val:
        """`__getattribute__` or `__setattr__`, which only a concrete program goes through."""
        if not frame.run.policy.knows_objects or self.cls.lookup(name) is UNBOUND:
            return None
        return None if _is_running(frame, self, name) else self.special(frame, name)

    def attribute(self, frame: Frame, name: str) -> Val:
        hook = self.hook(frame, "__getattribute__")
        return self.stored(frame, name) if hook is None else call_with(frame, hook, name)

    def stored(self, frame: Frame, name: str) -> Val:
        value = self.attributes.get(name, UNBOUND)
        if value is not UNBOUND:
            return value
        if name == "__class__":
            return self.cls
        if name == "__setattr__" and self.cls.lookup(name) is UNBOUND:
            return Bound(LIBRARY.external("builtins.setattr"), self)
        if name == "__dict__":
            if frame.run.policy.knows_objects:
                view = Dict(frame)
                view.cells = self.attributes
                return view
            self.complete = False
        value = bound_member(frame, self.cls.lookup(name), self, self.cls)
        if value is NotImplemented and ENTRIES in self.attributes and hasattr(dict, name):
            return self.attributes[ENTRIES].attribute(frame, name)
        if (
            value is NotImplemented
            and not name.startswith("__")
            and not _is_running(frame, self, "__getattr__")
        ):
            value = self._delegate(frame, "__getattr__", name)
        return self.unknown.part(name, f".{name}") if value is NotImplemented else value

    def has(self, name: str) -> bool:
        return name in self.attributes or self.cls.lookup(name) is not UNBOUND

    def set_attribute(self, frame: Frame, name: str, value: Val) -> None:
        if (hook := self.hook(frame, "__setattr__")) is None:
            self.store(frame, name, value)
        else:
            call_with(frame, hook, name, value)

    def store(self, frame: Frame, name: str, value: Val) -> None:
        member = self.cls.lookup(name)
        if isinstance(member, Property) and member.setter is not None:
            call_with(frame, member.setter, self, value)
        else:
            frame.write(self.attributes, name, value)

    def bound_to(self, frame: Frame, instance: Val, owner: Val) -> Val:
        result = self._delegate(frame, "__get__", instance, owner)
        return self if result is NotImplemented else result

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        method = self.special(frame, "__call__")
        return NotImplemented if method is None else call(frame, method, arguments)

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        name = operator.rstrip("_")
        if reflected:
            name = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}.get(
                name, f"r{name}"
            )
        result = self._delegate(frame, f"__{name}__", other)
        if result is NotImplemented and name == "eq" and self.cls.open and other is not self:
            # A base that we cannot read may define equality, as an enum of integers does.
            is_plain_enum = (
                self.cls.build
                and LIBRARY.external("enum.Enum") is self.cls.mro[-1]
                and len(self.cls.mro) == 2
            )
            if other is not None and not is_plain_enum:
                return unknown_truth(
                    "equal", self, other if isinstance(other, Value | str | int) else object()
                )
        return result

    def in_place(self, frame: Frame, operator: str, other: Val) -> Val:
        return self._delegate(frame, f"__i{operator.rstrip('_')}__", other)

    def unary(self, frame: Frame, operator: str) -> Val:
        return self._delegate(frame, f"__{operator}__")

    def subscript(self, frame: Frame, index: Val) -> Val:
        if (table := self.attributes.get(ENTRIES)) is not None:
            if self.cls.lookup("__getitem__") is UNBOUND:
                return table.subscript(frame, index)
            common = common_entry(frame, table, index, lambda name, quiet: self.subscript(quiet, name))
            if common is not NotImplemented:
                return common
        return self._delegate(frame, "__getitem__", index)

    def set_item(self, frame: Frame, index: Val, value: Val) -> None:
        if ENTRIES in self.attributes and self.cls.lookup("__setitem__") is UNBOUND:
            self.attributes[ENTRIES].set_item(frame, index, value)
        self._delegate(frame, "__setitem__", index, value)

    def delete_item(self, frame: Frame, index: Val) -> None:
        if ENTRIES in self.attributes and self.cls.lookup("__delitem__") is UNBOUND:
            self.attributes[ENTRIES].set_item(frame, index, UNBOUND)
        self._delegate(frame, "__delitem__", index)

    def contains(self, frame: Frame, item: Val) -> Truth | None:
        answer = self._delegate(frame, "__contains__", item)
        if answer is NotImplemented and ENTRIES in self.attributes:
            return truth_of(frame, self.attributes[ENTRIES].contains(frame, item))
        return None if answer is NotImplemented else truth_of(frame, answer)

    def items(self, frame: Frame) -> Items | None:
        iterator = self._delegate(frame, "__iter__")
        if iterator is NotImplemented or isinstance(frame.force(iterator), Instance):
            if iterator is not NotImplemented and frame.run.policy.reads_every_call:
                frame.force(iterator)._delegate(frame, "__next__")
            return None
        return items_of(frame, iterator)

    def truth(self, frame: Frame) -> Truth | None:
        for name in ("__bool__", "__len__"):
            if (answer := self._delegate(frame, name)) is not NotImplemented:
                return truth_of(frame, answer)
        return None if self.cls.open else True

    def is_instance(self, frame: Frame, cls: Val) -> Truth:
        return self.cls.derives_from(cls)

    def enter(self, frame: Frame) -> Val:
        return self._delegate(frame, "__enter__")

    def exit(self, frame: Frame) -> None:
        self._delegate(frame, "__exit__", None, None, None)


def _is_running(frame: Frame, instance: Instance, name: str) -> bool:
    return frame.receiver is instance and frame.function is not None and frame.function.name.endswith(name)

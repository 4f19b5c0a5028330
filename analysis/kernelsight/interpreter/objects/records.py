"""Classes whose behaviour Python generates: dataclasses, named tuples and enums."""

from __future__ import annotations

import ast
from collections.abc import Callable

from kernelsight.interpreter.core.conditions import unknown_truth
from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import LIBRARY, External, Operation
from kernelsight.interpreter.core.operations import call, call_with, subscript
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.truth import identical
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Native, Val, Value, is_constant
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.containers import Dict
from kernelsight.interpreter.objects.descriptors import StaticMethod
from kernelsight.interpreter.objects.functions import Bound
from kernelsight.interpreter.objects.sequences import forced_items, has_gap, items_of

FIELDS = "__dataclass_fields__"


class Field(Value):
    """The result of `dataclasses.field`."""

    __slots__ = ("default", "factory", "in_init")

    def __init__(self, default: Val, factory: Val, in_init: bool) -> None:
        self.default = default
        self.factory = factory
        self.in_init = in_init

    def bound_to(self, frame: Frame, instance: Val, owner: Val) -> Val:
        if self.factory is not None:
            return call_with(frame, self.factory)
        return Opaque() if self.default is UNBOUND else self.default


class Generated(Value):
    """A method that Python would have generated."""

    __slots__ = ("action",)

    def __init__(self, action: Callable[[Frame, Instance, Arguments], Val]) -> None:
        self.action = action

    def bound_to(self, frame: Frame, instance: Val, owner: Val) -> Val:
        return self if instance is None else Bound(self, instance)

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        receiver, *others = arguments.positional or [None]
        if not isinstance(receiver := frame.force(receiver), Instance):
            return NotImplemented
        return self.action(frame, receiver, Arguments(others, arguments.keywords, arguments.open))


def declared_fields(cls: Class) -> dict[str, ast.expr]:
    """The annotation of each name that the class body declares, other than class variables."""
    return {
        statement.target.id: statement.annotation
        for statement in cls.node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
        if "ClassVar" not in cls.module.file.segment(statement.annotation)
    }


def fields_of(cls: Class) -> tuple[str, ...]:
    fields = cls.lookup(FIELDS)
    return () if fields is UNBOUND else tuple(fields)


def _initialise(frame: Frame, instance: Instance, arguments: Arguments) -> None:
    cls = instance.cls
    names = [name for name in fields_of(cls) if getattr(cls.lookup(name), "in_init", True)]
    uncertain = arguments.open or has_gap(tuple(arguments.positional))
    given = (
        {} if has_gap(tuple(arguments.positional)) else dict(zip(names, arguments.positional, strict=False))
    )
    given |= arguments.keywords
    for name in fields_of(cls):
        if name not in given:
            default = instance.attribute(frame, name)
            given[name] = Opaque(default=default) if uncertain else default
        frame.write(instance.attributes, name, given[name])
    if (after := instance.special(frame, "__post_init__")) is not None:
        call_with(frame, after)


def _give_fields(cls: Class, names: list[str]) -> None:
    inherited = [
        name for base in reversed(cls.mro[1:]) if isinstance(base, Class) for name in fields_of(base)
    ]
    cls.members[FIELDS] = tuple(dict.fromkeys([*inherited, *names]))
    cls.members.setdefault("__init__", Generated(_initialise))
    cls.members.setdefault("__eq__", Generated(_equals))


def _equals(frame: Frame, record: Instance, arguments: Arguments) -> Val:
    other = frame.force(arguments.positional[0]) if arguments.positional else Opaque()
    if isinstance(other, Instance) and other.cls is record.cls:
        other = _as_tuple(frame, other)
    elif type(other) is not tuple or record.cls.lookup("_fields") is UNBOUND:
        return identical(frame, record, other)
    own = _as_tuple(frame, record)
    # Fields may lead back to the record, so only flat ones are compared.
    return own == other if is_constant((own, other)) else unknown_truth()


@LIBRARY.function("dataclasses.dataclass", "attr.define", "attrs.define", "pydantic.dataclasses.dataclass")
def dataclass(frame: Frame, cls: Val = None, **options: Val) -> Val:
    if cls is None:
        return LIBRARY.external("dataclasses.dataclass")
    if isinstance(cls, Class):
        _give_fields(cls, list(declared_fields(cls)))
    return cls


@LIBRARY.function("dataclasses.field")
def field(
    frame: Frame, *, default: Val = UNBOUND, default_factory: Val = None, init: Val = True, **_: Val
) -> Field:
    return Field(default, default_factory, init is not False)


@LIBRARY.function("dataclasses.replace")
def replace(frame: Frame, record: Val, /, **changes: Val) -> Instance:
    if not isinstance(record, Instance):
        raise Undecided
    changed = Instance(frame, record.cls)
    changed.attributes.update(record.attributes | changes)
    if (after := changed.special(frame, "__post_init__")) is not None:
        call_with(frame, after)
    return changed


@LIBRARY.function("dataclasses.asdict")
def as_dict(frame: Frame, record: Val) -> Dict:
    if not isinstance(record, Instance):
        raise Undecided
    return Dict(frame, [(name, record.attribute(frame, name)) for name in fields_of(record.cls)])


def _as_tuple(frame: Frame, record: Instance) -> tuple[Val, ...]:
    return tuple(record.attribute(frame, name) for name in fields_of(record.cls))


def _from_iterable(frame: Frame, cls: Val, iterable: Val) -> Val:
    return call(frame, cls, Arguments(list(items_of(frame, iterable))))


def _make_named_tuple(cls: Class, names: list[str]) -> None:
    _give_fields(cls, names)
    cls.members["_fields"] = tuple(names)
    cls.mro = [LIBRARY.external("builtins.tuple") if isinstance(base, External) else base for base in cls.mro]
    methods: dict[str, Callable[[Frame, Instance, Arguments], Val]] = {
        "__iter__": lambda frame, record, _: _as_tuple(frame, record),
        "__len__": lambda *_: len(names),
        "__getitem__": lambda frame, record, given: subscript(
            frame, _as_tuple(frame, record), given.positional[0]
        ),
        "_replace": lambda frame, record, given: replace(frame, record, **given.keywords),
        "_asdict": lambda frame, record, _: as_dict(frame, record),
    }
    for name, method in methods.items():
        cls.members.setdefault(name, Generated(method))
    cls.members.setdefault("_make", StaticMethod(Native(Operation(_from_iterable)), takes_class=True))


@LIBRARY.function("collections.namedtuple")
def named_tuple(frame: Frame, typename: Val, field_names: Val, *, defaults: Val = None, **_: Val) -> Class:
    names = (
        field_names.replace(",", " ").split()
        if type(field_names) is str
        else forced_items(frame, field_names)
    )
    if type(typename) is not str or not is_constant(tuple(names)):
        raise Undecided
    node = ast.copy_location(ast.ClassDef(typename, [], [], [], []), frame.node)  # type: ignore[call-arg,unused-ignore]
    cls = Class(frame, node, [LIBRARY.external("builtins.tuple")])
    _make_named_tuple(cls, list(names))
    if defaults is not None:
        cls.members.update(zip(names[::-1], forced_items(frame, defaults)[::-1], strict=False))
    return cls


def _make_enum(frame: Frame, cls: Class) -> None:
    mixed = any(isinstance(base, External) and base.name != "enum.Enum" for base in cls.mro)
    for statement in cls.node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in cls.members and not name.startswith("_"):
                value = settled(cls.members[name])
                # A member of a str or int enum equals its value, so it can simply be that value.
                if not mixed or not is_constant(value):
                    cls.members[name] = member = Instance(frame, cls)
                    member.attributes.update(name=name, value=value)
    cls.build = Native(Operation(lambda frame, value: _member_with(frame, cls, value)))


def _member_with(frame: Frame, cls: Class, value: Val) -> Val:
    """`Colour("red")`, or `Colour(Colour.RED)`."""
    for name, member in cls.members.items():
        if not str(name).startswith("_"):
            own = member.attributes.get("value", UNBOUND) if isinstance(member, Instance) else member
            if member is value or (is_constant((own, value)) and own == value):
                return member
    return Opaque()


def apply_generating_bases(frame: Frame, cls: Class) -> None:
    names = [base.name for base in cls.mro if isinstance(base, External)]
    if "typing.NamedTuple" in names:
        _make_named_tuple(cls, list(declared_fields(cls)))
    elif any(name.startswith("enum.") for name in names):
        _make_enum(frame, cls)
    elif "typing.TypedDict" in names:
        cls.build = LIBRARY.external("builtins.dict")

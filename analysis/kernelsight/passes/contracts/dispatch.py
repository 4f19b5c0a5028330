"""Which methods run when a pass is applied, and how they call each other, read from the classes' source."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.descriptors import function_of
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.code import last_name, nodes_in

# The methods through which users and managers apply a pass.
_ENTRY_POINTS = ("__call__", "run", "transform")


class HookCall(NamedTuple):
    """A call of a method on the pass, which goes to whichever class overrides it last."""

    caller: Function
    node: ast.Call

    @property
    def site(self) -> Site:
        return Site(self.caller.module, self.node)


class Dispatch:
    def __init__(self, cls: Class) -> None:
        self.cls = cls
        self.calls: dict[str, list[HookCall]] = {}
        self.reads: dict[str, Site] = {}
        """The attributes that running the pass needs."""
        self.writes: set[str] = set()
        self._seen: set[ast.AST] = set()
        self._bases: dict[str | None, Class] = {base.node.name: base for base in [*cls.classes()][::-1]}
        for name in _ENTRY_POINTS:
            self._reach(cls.lookup(name))

    def _reach(self, member: Val) -> None:
        if isinstance(member, Class):
            self._reach_helper(member)
        elif (function := function_of(member)) and function.node not in self._seen:
            self._seen.add(function.node)
            if function.signature.positional:
                self._read(function, function.signature.positional[0])

    def _reach_helper(self, helper: Class) -> None:
        """A nested class that keeps the pass and calls it back, as ExportPass's interpreter does."""
        holders = {name for base in helper.classes() if (name := _holder_of_first_argument(base))}
        for base in helper.classes() if holders else ():
            if base.node not in self._seen:
                self._seen.add(base.node)
                for member in list(base.members):
                    if function := function_of(base.lookup(str(member))):
                        self._read_callbacks(function, holders)

    def _read_callbacks(self, function: Function, holders: set[str]) -> None:
        for call in nodes_in(function, ast.Call):
            match call.func:
                case ast.Attribute(ast.Attribute(attr=holder), hook) if holder in holders:
                    self._called(hook, HookCall(function, call))

    def _called(self, name: str, call: HookCall) -> None:
        self.calls.setdefault(name, []).append(call)
        self._reach(self.cls.lookup(name))

    def _read(self, function: Function, receiver: str) -> None:
        for call in nodes_in(function, ast.Call):
            if type(call.func) is ast.Attribute and getattr(call.func.value, "id", None) == receiver:
                self._called(call.func.attr, HookCall(function, call))
        for node in nodes_in(function, ast.Attribute):
            self._read_attribute(function, receiver, node)
        for branch in nodes_in(function, ast.If):
            match branch:
                case ast.If(ast.UnaryOp(ast.Not(), probe), [ast.Raise()]) if name := _probed(probe, receiver):
                    self.reads.setdefault(name, Site(function.module, probe))

    def _read_attribute(self, function: Function, receiver: str, node: ast.Attribute) -> None:
        owner, name = node.value, node.attr
        if getattr(owner, "id", None) == receiver:
            if type(node.ctx) is ast.Store:
                self.writes.add(name)
            elif name not in self.reads:
                self.reads[name] = Site(function.module, node)
                self._reach(self.cls.lookup(name))
        elif type(owner) is ast.Call and last_name(owner.func) == "super":
            after = self._bases.get(last_name(owner.args[0])) if owner.args else None
            self._reach(self.cls.lookup(name, after=after or function.owner))
        elif base := self._bases.get(last_name(owner)):
            self._reach(base.lookup(name))


def _probed(node: ast.expr, receiver: str) -> str:
    match node:
        case ast.Call(ast.Name(id="getattr" | "hasattr"), [ast.Name(id=owner), ast.Constant(str(name)), *_]):
            return name if owner == receiver else ""
    return ""


def stores_on_self(function: Function) -> Iterator[tuple[str, ast.expr | None]]:
    """Each attribute that a method assigns, with the expression that it is given."""
    receiver = function.signature.positional[:1]
    plain = [(target, node.value) for node in nodes_in(function, ast.Assign) for target in node.targets]
    for target, value in (*plain, *((node.target, node.value) for node in nodes_in(function, ast.AnnAssign))):
        if isinstance(target, ast.Attribute) and getattr(target.value, "id", None) in receiver:
            yield target.attr, value


def _holder_of_first_argument(cls: Class) -> str | None:
    constructor = function_of(cls.lookup("__init__"))
    if constructor is None:
        return None
    first = constructor.signature.positional[1:2]
    return next(
        (name for name, value in stores_on_self(constructor) if getattr(value, "id", 0) in first), None
    )

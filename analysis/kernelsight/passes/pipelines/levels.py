"""What a value is as a pass: its level, and whether it edits its input or builds a new graph."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.descriptors import function_of
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.code import last_name, nodes_in, stores_of
from kernelsight.passes.contracts.bases import contract_of, parameter_level
from kernelsight.passes.contracts.dispatch import stores_on_self
from kernelsight.passes.graph.fx_value import FxValue

Level = type[FxValue]
_RETRACERS = frozenset({"ExportPass", "_ExportPassBase", "Transformer"})
_NODE_HOOKS = ("call_operator", "call_function", "call_method", "call_module")


def class_of(value: Val) -> Class | None:
    return value.cls if isinstance(value, Instance) else value if isinstance(value, Class) else None


def name_of(value: Val) -> str:
    return str((class_of(value) or value).name).rpartition(".")[2]


def derives(value: Val, *names: str) -> bool:
    cls = class_of(value)
    return cls is not None and any(base.node.name in names for base in cls.classes())


def level_of(value: Val) -> Level | None:
    """What a pass class, its instance or an annotated function is applied to. None for anything else."""
    if isinstance(value, Function):
        return None if value.hidden else parameter_level(value, 0)
    cls = class_of(value)
    contract = contract_of(cls) if cls else None
    return contract.level if contract else None


def rewrites_operators(cls: Class) -> bool:
    """Whether a pass's own `call_operator` names an operator to emit, and does not only look."""
    hook = "call_operator" in cls.members and function_of(cls.lookup("call_operator"))
    if not isinstance(hook, Function) or len(hook.signature.positional) < 2:
        return False
    given = hook.signature.positional[1]
    emitted = [
        call.args[0]
        for call in nodes_in(hook, ast.Call)
        if call.args and last_name(call.func) == "call_operator"
    ]
    return bool(stores_of(hook, given)) or any(last_name(each) != given for each in emitted)


def only_rebuilds(value: Val) -> bool:
    """Whether all that a pass does is in the new graph that it returns: it retraces, and keeps no state."""
    if not isinstance(value, Instance) or value.cls.open or not derives(value, *_RETRACERS):
        return False
    own = [
        base
        for base in value.cls.classes()
        if not LIBRARY.is_stub(base.module) and base.node.name not in _RETRACERS
    ]
    names = {str(name) for base in own for name in base.members}
    methods = [member for base in own for name in names if isinstance(member := base.lookup(name), Function)]
    has_state = any(
        getattr(given, "id", None) not in method.signature.parameters
        for method in methods
        if method.owner in own
        for _, given in stores_on_self(method)
    )
    return bool(names.intersection(_NODE_HOOKS)) and not names & {"call", "__call__"} and not has_state

"""What a constructor leaves where `.to()`, `parameters()` and `state_dict()` do not look."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.interpreter.core.choices import Choice
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Repeat, Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.sizes import UNINTENDED
from kernelsight.tensors.nn.tree import instances_below, is_module
from kernelsight.tensors.tensor import Tensor
from kernelsight.tensors.training.entries import entry_method, written_classes

_REGISTERING = frozenset({"setattr", "__setattr__", "add_module", "register_module", "register_parameter"})
_OWN_TRAVERSAL = frozenset({"_apply", "to", "cuda", "parameters", "named_parameters"})
_OFTEN_THE_SAME = frozenset({"float", "contiguous", "cpu"})


def after_constructor(frame: Frame) -> None:
    module, function = frame.receiver, frame.function
    if not (function and function.name.endswith(".__init__") and isinstance(module, Instance)):
        return
    for name, value in module.attributes.items():
        if isinstance(value, Tensor) and (residence := value.storage.residence) and residence.made_at:
            is_left = is_module(module.cls) and not residence.is_on_gpu
            is_left = is_left and not _may_be_moved(module, str(name))
            value.storage.residence = residence._replace(attribute=str(name)) if is_left else None
    if frame.level == 1 and entry_method(frame) and not _traverses_itself(module):
        nodes, receiver = list(ast.walk(function.node)), function.signature.positional[:1]
        for node in nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if isinstance(target, ast.Attribute) and ast.unparse(target.value) in receiver:
                    _check_container(frame, module, target, node.value, nodes)
                    _check_parameter(frame, target, node.value)


def _traverses_itself(module: Instance) -> bool:
    members = (node for cls in written_classes(module.cls)[:1] for node in cls.body)
    return any(getattr(node, "name", None) in _OWN_TRAVERSAL for node in members)


def _may_be_moved(module: Instance, name: str) -> bool:
    methods = (node for cls in written_classes(module.cls)[:2] for node in cls.body)
    return _traverses_itself(module) or any(
        isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Store)
        for method in methods
        if getattr(method, "name", None) != "__init__"
        for node in ast.walk(method)
    )


def _contents(frame: Frame, value: Val, depth: int = 0) -> Iterator[Val]:
    """What plain containers hold, at any usual depth."""
    if isinstance(value, Repeat):
        yield from _contents(frame, value.element, depth)
    elif type(value) is Choice:
        for option in value.options():
            yield from _contents(frame, option, depth)
    elif depth < 3 and isinstance(value, Dict):
        for _, item in value.entries(frame.facts):
            yield from _contents(frame, item, depth + 1)
    elif depth < 3 and (type(value) is tuple or isinstance(value, List)):
        for item in value.items(frame) if isinstance(value, List) else value:
            yield from _contents(frame, item, depth + 1)
    elif depth:
        yield value


def _is_parameter(value: Val) -> bool:
    return isinstance(value, Tensor) and value.is_parameter


def _check_container(
    frame: Frame, module: Instance, target: ast.Attribute, written: ast.expr, nodes: list[ast.AST]
) -> None:
    held = list(_contents(frame, module.attributes.get(target.attr)))
    layers = [each for each in held if isinstance(each, Instance) and is_module(each.cls)]
    parameters = list(filter(_is_parameter, held))
    if not (layers or parameters):
        return
    if isinstance(written, ast.List | ast.Tuple) and len(written.elts) == len(held) == 1:
        return  # The usual way to hide a module on purpose.
    if _is_handed_on(nodes, {ast.unparse(target), ast.unparse(written)}):
        return
    registered = instances_below(frame, module)
    # Layers from a loop stand for one another, so they are told apart by where they were built.
    sites = {each.site.node for each in registered}
    known = {id(value) for each in registered for value in each.attributes.values()}
    below = [
        inner for each in layers if each.site.node not in sites for inner in instances_below(frame, each)
    ]
    parameters += [value for each in below for value in each.attributes.values() if _is_parameter(value)]
    if any(id(each) not in known for each in parameters):
        is_dict = isinstance(frame.force(module.attributes[target.attr]), Dict)
        holder = f"nn.{'Module' if layers else 'Parameter'}{'Dict' if is_dict else 'List'}"
        detail = (
            f"`{ast.unparse(target)}` holds {'layers' if layers else 'parameters'} in a plain "
            f"{'dict' if is_dict else 'sequence'}, so they are not trained, saved or moved with the module"
        )
        frame.report(Fault("unregistered-member", detail, UNINTENDED, advice=f"Use `{holder}`."), target)


def _is_handed_on(nodes: list[ast.AST], spellings: set[str]) -> bool:
    """Whether the container or its items may be registered in a way that was not followed."""
    for node in nodes:
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            given = (*node.args, *(keyword.value for keyword in node.keywords))
            if name in _REGISTERING or (
                name != "len" and any(ast.unparse(each).lstrip("*") in spellings for each in given)
            ):
                return True
    return False


def _check_parameter(frame: Frame, target: ast.Attribute, written: ast.expr) -> None:
    if _is_computed_from_parameter(written):
        detail = (
            f"`{ast.unparse(target)}` is computed from a new parameter, so it is a plain tensor "
            "that is not trained, saved or moved with the module"
        )
        advice = "Compute the tensor first, and wrap the result in `nn.Parameter`."
        frame.report(Fault("unregistered-member", detail, UNINTENDED, advice=advice), target)


def _is_computed_from_parameter(node: ast.expr) -> bool:
    sources: list[ast.expr] = []
    if isinstance(node, ast.BinOp):
        sources = [node.left, node.right]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        is_same = node.func.attr.endswith("_") or node.func.attr in _OFTEN_THE_SAME
        sources = [] if is_same else [node.func.value]
    return any(
        (isinstance(each, ast.Call) and ast.unparse(each.func).endswith("nn.Parameter"))
        or _is_computed_from_parameter(each)
        for each in sources
    )

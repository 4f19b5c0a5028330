"""Where the faults that are certain on a layer's path are looked for."""

from __future__ import annotations

import ast

from kernelsight.checking.absence import attributes, calls, nones
from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.tensors.nn.tree import is_module


def _is_watched(frame: Frame) -> bool:
    return frame.module is frame.run.module and frame.context is None and not frame.run.is_silent


class LayerFaults(Domain):
    def on_unset_attribute(self, frame: Frame, node: ast.Attribute, owner: Instance) -> None:
        if _is_watched(frame):
            attributes.check_read(frame, node, owner)

    def on_unset_name(self, frame: Frame, node: ast.Name) -> None:
        if _is_watched(frame):
            nones.check_name(frame, node)

    def on_use(self, frame: Frame, node: ast.expr, value: Val) -> None:
        if value is None and _is_watched(frame):
            nones.check_none(frame, node, "used")

    def on_call(self, frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
        if callee is None and _is_watched(frame):
            nones.check_none(frame, node.func, "called")
        elif type(callee) is Class and LIBRARY.is_stub(callee.module) and _is_watched(frame):
            for size in _absent_sizes(node, callee, arguments):
                nones.check_none(frame, size, "given as a size")

    def on_misfit(self, frame: Frame, function: Function, arguments: Arguments) -> None:
        if not frame.run.is_silent:
            calls.check_misfit(frame, function, arguments)

    def on_entry(self, caller: Frame, function: Function, values: dict[str, Val]) -> None:
        if "eps" in values:
            calls.check_epsilon(caller, function, values)

    def on_exit(self, frame: Frame) -> None:
        owner = frame.run.subject
        if frame.level != 1 or not owner or frame.receiver is not owner or frame.owner is not owner.cls:
            return
        method = frame.function and frame.function.node
        if isinstance(method, ast.FunctionDef) and _is_watched(frame) and is_module(owner.cls):
            attributes.check_method(frame, method, owner)
            if method.name == "__init__":
                calls.check_base_constructor(frame, method, owner)
            elif method.name != "forward":
                nones.check_cleared(frame, method, owner)


_SIZES = frozenset(
    """in_features out_features in_channels out_channels num_embeddings embedding_dim normalized_shape
    num_channels num_groups embed_dim num_heads input_size hidden_size""".split()  # noqa: SIM905
)


def _absent_sizes(node: ast.Call, layer: Class, arguments: Arguments) -> list[ast.expr]:
    """The arguments that are None where one of torch's layers needs a size."""
    constructor = layer.lookup("__init__")
    if not isinstance(constructor, Function) or any(isinstance(each, ast.Starred) for each in node.args):
        return []
    names = constructor.signature.positional[1:]
    written = dict(zip(names, node.args, strict=False)) | {k.arg: k.value for k in node.keywords if k.arg}
    given = dict(zip(names, arguments.positional, strict=False)) | arguments.keywords
    return [each for name, each in written.items() if name in _SIZES and given[name] is None]

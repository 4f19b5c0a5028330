"""The truth of a tensor that can have several elements, which torch refuses to give."""

from __future__ import annotations

import ast

from kernelsight.checking.tensor_evidence import is_declared_tensor, is_used_with_dims
from kernelsight.checking.variables import variables_of
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import Assumed, Assumption, Kind, Rest, show_shape, symbols_of
from kernelsight.tensors.tensor import Tensor

_SEVERAL = Assumption(Assumed.TYPICAL, "that it has more than one element")


def check_tensor(frame: Frame, node: ast.expr, tensor: Tensor) -> bool:
    """True if it is reported."""
    shape = frame.facts.shape(tensor.shape)
    if any(isinstance(part, Rest) and part.kind is Kind.UNKNOWN for part in shape):
        return False
    sizes = [part for part in shape if not isinstance(part, Rest) and part != 1]
    kinds = [{symbol.kind for symbol in symbols_of(size)} for size in sizes]
    is_certain = any(type(size) is int and size > 1 for size in sizes)
    # One free size may be a batch that is always 1. A layer's width is not, and neither are two.
    if not (is_certain or {Kind.PARAMETER} in kinds or kinds.count({Kind.INPUT}) > 1):
        return False
    text = Site(frame.module, node).text
    detail = f"the truth of `{text}` is ambiguous, since it is a tensor of shape {show_shape(shape)}"
    frame.report(Fault("tensor-truth", detail, () if is_certain else _SEVERAL, about=shape), node)
    return True


def check_optional(frame: Frame, node: ast.Name, value: Opaque) -> None:
    """An entry's optional tensor, whose truth is taken to learn whether it was given."""
    function, name = frame.function, node.id
    if function is None or value.name != name or value.default is not None or frame.level != 1:
        return
    if name not in function.signature.parameters:
        return
    is_declared = is_declared_tensor(function, name)
    if is_declared:
        # Flags are sometimes annotated as tensors by mistake, so a use has to bear the annotation out.
        is_tensor = is_used_with_dims(function, name) or _is_operand(frame, function, node)
    else:
        is_tensor = (
            function.signature.parameters[name].annotation is None
            and not variables_of(function.node).stores[name]
            and "isinstance" not in variables_of(function.node).reads
            and is_used_with_dims(function, name)
        )
    if is_tensor:
        detail = f"the truth of `{name}` is ambiguous whenever that tensor is given"
        frame.report(Fault("tensor-truth", detail, _SEVERAL, advice=f"Test `{name} is not None`."), node)


def _is_operand(frame: Frame, function: Function, node: ast.Name) -> bool:
    """Whether it is computed with, or `or` offers a tensor in its place."""
    variables = variables_of(function.node)
    match variables.parents.get(node):
        case ast.BoolOp(ast.Or(), [_, ast.Name(other)]) if _is_required_input(frame.scope.get(other)):
            return True
        case ast.BoolOp(ast.Or(), [_, ast.Call(ast.Attribute(ast.Name("torch")))]):
            return True
    return any(isinstance(variables.parents[read], ast.BinOp) for read in variables.reads[node.id])


def _is_required_input(value: Val) -> bool:
    if isinstance(value, Opaque):
        return value.kind is Kind.INPUT and not value.scalar and value.default is not None
    return isinstance(value, Tensor)

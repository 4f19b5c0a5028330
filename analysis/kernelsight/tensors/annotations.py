"""Shapes declared in the style of jaxtyping, such as `Float[Tensor, "batch length dim"]`."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Kind, Rest, as_symbol, fresh
from kernelsight.tensors.agreement import DeclaredSymbol, agree_shapes
from kernelsight.tensors.dtypes import DTYPES, Category, DType
from kernelsight.tensors.tensor import Tensor

Names = dict[str, Dim | Rest]
_CATEGORIES: dict[str, Category | None] = {
    "Float": "float",
    "Int": "int",
    "UInt": "uint",
    "Complex": "complex",
}
_CATEGORIES |= dict.fromkeys(("Shaped", "Num", "Real", "Inexact", "Integer"))


def _names(frame: Frame, function: ast.AST) -> Names:
    """The sizes that the signature has named. They are facts, so each run has its own."""
    key = ("declared sizes", function)
    if key not in frame.facts.known:
        frame.run.facts = frame.facts.knowing(key, {})
    names: Names = frame.facts.known[key]
    return names


def _part(token: str, names: Names) -> Dim | Rest:
    token = token.rpartition("=")[2]
    if token.isdecimal():
        return int(token)
    if token == "..." or token.lstrip("#").startswith("*"):
        return names.setdefault(token, Rest(None, Kind.INPUT)) if token[1:].isidentifier() else Rest()
    if not re.fullmatch(r"[^\W_]\w*", token):
        # A size that may broadcast, is ignored, or is a formula.
        return fresh(low=1)
    return names.setdefault(token, DeclaredSymbol(token, Kind.INPUT, low=1).size)


def declared_tensor(
    frame: Frame, function: ast.AST, annotation: ast.expr | None, name: str | None
) -> Tensor | None:
    if (declared := _declaration(annotation)) is None:
        return None
    kind, tokens = declared
    dtype = DTYPES.get(kind.lower()) or DType(name and f"{name}.dtype", _CATEGORIES[kind])
    names = _names(frame, function)
    return Tensor(tuple(_part(token, names) for token in tokens), dtype, contiguous=None, name=name)


def _declaration(annotation: ast.expr | None) -> tuple[str, list[str]] | None:
    match annotation:
        case ast.Subscript(
            value=ast.Name(id=kind) | ast.Attribute(attr=kind),
            slice=ast.Tuple(
                elts=[ast.Name(id="Tensor") | ast.Attribute(attr="Tensor"), ast.Constant(value=str(text))]
            ),
        ) if kind in _CATEGORIES or (kind.lower() in DTYPES and kind[0].isupper()):
            return kind, text.split()
    return None


def _compare(frame: Frame, value: Val, annotation: ast.expr | None, names: Names, what: str) -> None:
    """A name that `names` lacks may stand for any size, and is then bound to the one that it meets."""
    value = frame.force(value)
    match annotation:
        case ast.Subscript(value=ast.Name(id="tuple" | "Tuple"), slice=ast.Tuple(elts=parts)):
            if type(value) is tuple and len(value) == len(parts) and not has_gap(value):
                for item, own in zip(value, parts, strict=True):
                    _compare(frame, item, own, names, what)
            return
    if not isinstance(value, Tensor) or (declared := _declaration(annotation)) is None:
        return
    tokens, actual = declared[1], frame.facts.shape(value.shape)
    if len(tokens) == len(actual) and not has_gap(actual) and not any("*" in t or "." in t for t in tokens):
        for token, size in zip(tokens, actual, strict=True):
            if token.isidentifier() and token[0] != "_":
                names.setdefault(token, size)
    shape = []
    for token in tokens:
        part = _part(token, dict(names))
        is_new = isinstance(as_symbol(part), DeclaredSymbol) and part not in names.values()
        shape.append(fresh(low=1) if is_new else part)
    known = frame.facts
    try:
        agree_shapes(frame, actual, tuple(shape), "annotation-mismatch", f"{what} and its annotation are")
    finally:
        frame.run.facts = known


def _check_in_body(frame: Frame, node: ast.stmt, value: Val, annotation: ast.expr | None, what: str) -> None:
    names = frame.facts.known.get(("declared sizes", frame.function and frame.function.node))
    if names is not None and frame.is_entry:
        try:
            _compare(frame, value, annotation, dict(names), what)
        except Fault as fault:
            frame.report(fault, node)


def check_return(frame: Frame, node: ast.Return, value: Val) -> None:
    if frame.function and isinstance(function := frame.function.node, ast.FunctionDef) and function.returns:
        _check_in_body(frame, node, value, function.returns, "the result")


def check_assignment(frame: Frame, node: ast.AnnAssign, value: Val) -> None:
    _check_in_body(frame, node, value, node.annotation, "the value")


def check_arguments(caller: Frame, function: Function, values: dict[str, Val]) -> None:
    names: Names = {}
    for name, parameter in function.signature.parameters.items():
        if type(parameter.annotation) is ast.Subscript and caller.level:
            try:
                _compare(caller, values.get(name), parameter.annotation, names, f"the argument `{name}`")
            except Fault as fault:
                caller.report(fault)
                return

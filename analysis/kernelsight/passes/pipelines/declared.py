"""What a team's own manager or wrapper takes, read from the annotations of its parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.assumptions import ANNOTATED
from kernelsight.passes.code import Code, last_name, once_per_code
from kernelsight.passes.graph.fx_value import KINDS
from kernelsight.passes.graph.values import LEVELS
from kernelsight.passes.pipelines.demands import Demand
from kernelsight.passes.pipelines.levels import Level, level_of

_SEQUENCES = frozenset({"list", "List", "Sequence", "Iterable", "Collection", "tuple", "Tuple"})
_MAPPINGS = frozenset({"dict", "Dict", "Mapping"})
_PLAIN = {None, "int", "float", "bool", "str", "torch", "Tensor", "nn", "Module", "Optional", "Union"}
_PLAIN |= _SEQUENCES | _MAPPINGS
_MOST_DEPTH = 10


class _Leaf(NamedTuple):
    level: Level | None
    """None where the annotation allows something that we cannot tell from a pass."""
    listed: bool = False
    is_class: bool = False


@once_per_code
def annotated_parameters(function: Code) -> tuple[str, ...]:
    """Those that may take passes. The rest cost no evaluation."""
    parameters = [
        each for each in ast.walk(getattr(function.node, "args", function.node)) if isinstance(each, ast.arg)
    ]
    return tuple(
        each.arg
        for each in parameters
        if each.annotation and any(last_name(part) not in _PLAIN for part in ast.walk(each.annotation))
    )


def declared_demand(function: Function, name: str) -> Demand | None:
    parameter = function.signature.parameters.get(name)
    leaves = list(_leaves(function, parameter.annotation, 0)) if parameter and parameter.annotation else []
    levels = tuple(dict.fromkeys(leaf.level for leaf in leaves if leaf.level))
    if not levels or not all(leaf.level for leaf in leaves):
        return None
    return Demand(
        f"`{function.name.removesuffix('.__init__')}`",
        levels,
        classes=any(leaf.is_class for leaf in leaves),
        # `type[Pass]` is often written for instances, so only what the code does with one refuses it.
        lone=not all(leaf.listed for leaf in leaves),
        assumes=(ANNOTATED,),
    )


def _leaves(function: Function, node: ast.expr, depth: int) -> Iterator[_Leaf]:
    def within(*parts: ast.expr) -> list[_Leaf]:
        return [leaf for part in parts for leaf in _leaves(function, part, depth + 1)]

    match node if depth < _MOST_DEPTH else None:
        case ast.Constant(value=str(text)) if text.isidentifier():
            yield from within(ast.Name(text, ast.Load()))
        case ast.Constant(value=value) if value is None or value is ...:
            pass
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            yield from within(left, right)
        case ast.Subscript(value=form, slice=inner):
            parts, name = inner.elts if isinstance(inner, ast.Tuple) else [inner], last_name(form)
            if name in ("Optional", "Union"):
                yield from within(*parts)
            elif name in _SEQUENCES:
                yield from (leaf._replace(listed=True) for leaf in within(*parts))
            elif name in _MAPPINGS:
                yield from within(*parts[1:])
            elif name in ("type", "Type"):
                yield from (leaf._replace(is_class=True) for leaf in within(*parts))
            else:
                taken = getattr(parts[0], "elts", []) if name == "Callable" and parts else []
                kind = KINDS.get(last_name(taken[0]) or "") if len(taken) == 1 else None
                yield _Leaf(kind if kind in LEVELS else None)
        case ast.Name() | ast.Attribute():
            value = function.evaluate_outside(node)
            if isinstance(value, Class):
                yield _Leaf(level_of(value))
            elif alias := _alias(function, node):
                yield from within(alias)
            else:
                yield _Leaf(None)
        case _:
            yield _Leaf(None)


def _alias(function: Function, node: ast.expr) -> ast.expr | None:
    module = function.module
    for index in module.bindings.get(getattr(node, "id", ""), [])[-1:]:
        if isinstance(statement := module.statement(index), ast.Assign | ast.AnnAssign):
            return statement.value
    return None

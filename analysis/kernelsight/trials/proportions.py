"""Sizes that a layer lets differ, though its defaults make them equal."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.trials.entries import EntryCall
from kernelsight.trials.options import Options

USUAL_HEADS = 8
USUAL_SIDE = 224
_QUERY_HEADS = re.compile(r"(n|num)?_?(q_|query_|attention_|attn_)?heads?")
_SHARED_HEADS = re.compile(r"(n_|num_)?(kv|key_value|shared)_heads?|(n_|num_)?heads?_kv?")
_IMAGE_SIZE = re.compile(r"(img|image|input|feat|grid)_(size|resolution)")
_MAKES_PAIR = re.compile(r"2tuple$|pair$")


def unequal_sizes(constructor: EntryCall) -> Iterator[Options]:
    yield from _grouped_heads(constructor)
    yield from _oblong_images(constructor)


def _grouped_heads(constructor: EntryCall) -> Iterator[Options]:
    """Half as many heads for keys and values as for queries. A name with a dot is a config's field."""
    names = list(constructor.arguments)
    for owner, value in constructor.arguments.items():
        if isinstance(value, Opaque):
            names += [f"{owner}.{field}" for field in value.parts if isinstance(field, str)]
    queries, shared = (
        [name for name in names if pattern.fullmatch(name.rpartition(".")[2])]
        for pattern in (_QUERY_HEADS, _SHARED_HEADS)
    )
    if len(queries) == len(shared) == 1 and _uses(constructor.function.node, shared[0].rpartition(".")[2]):
        default = constructor.function.default(queries[0])
        heads = default if type(default) is int and default > 2 and default % 2 == 0 else USUAL_HEADS
        yield {queries[0]: heads, shared[0]: heads // 2}


def _uses(constructor: ast.AST, name: str) -> bool:
    """Whether the count may size anything here.

    A layer that it is handed on to may be set up further. One that only divides by it, as latent attention
    does, has no fewer keys than queries.
    """
    nodes = list(ast.walk(constructor))
    handed_on = {node.value for node in nodes if isinstance(node, ast.keyword)}
    divisions = (node for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv))
    idle = handed_on | {node.right for node in divisions}
    return any(
        name in (getattr(node, "id", None), getattr(node, "attr", None)) and node not in idle
        for node in nodes
    )


def _oblong_images(constructor: EntryCall) -> Iterator[Options]:
    """Only where the constructor shows that it takes a height and a width."""
    function = constructor.function
    for name in filter(_IMAGE_SIZE.fullmatch, constructor.arguments):
        default = function.default(name)
        calls = (node for node in ast.walk(function.node) if isinstance(node, ast.Call))
        is_paired = any(
            [getattr(each, "id", None) for each in call.args] == [name]
            and _MAKES_PAIR.search(ast.unparse(call.func))
            for call in calls
        )
        if is_paired or (type(default) is tuple and len(default) == 2):
            side = default[0] if type(default) is tuple and default else default
            side = side if type(side) is int and side > 0 else USUAL_SIDE
            yield {name: (side, 2 * side)}

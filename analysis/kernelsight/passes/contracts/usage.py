"""What a parameter with no annotation is, from how a function uses it."""

from __future__ import annotations

import ast

from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.code import nodes_in
from kernelsight.passes.graph.fx_value import FxValue
from kernelsight.passes.graph.graph import Graph
from kernelsight.passes.graph.node import Node
from kernelsight.passes.graph.values import ExportedProgram, GraphModule
from kernelsight.passes.prefilter import imports_fx

# Other libraries have graphs with `nodes` too, so only names that are fx's own count.
_OF_A_GRAPH = frozenset(
    {"find_nodes", "erase_node", "eliminate_dead_code", "inserting_before", "inserting_after"}
)
_OF_A_NODE = frozenset(
    {"replace_all_uses_with", "replace_input_with", "all_input_nodes", "update_arg", "update_kwarg"}
)


def kinds_by_use(function: Function) -> dict[str, type[FxValue]]:
    if not imports_fx(function.module):
        return {}
    read: dict[str, set[str]] = {}
    attributes = nodes_in(function, ast.Attribute)
    for node in attributes:
        if isinstance(node.value, ast.Name):
            read.setdefault(node.value.id, set()).add(node.attr)
    everything = {node.attr for node in attributes}
    walks_a_graph = bool(everything & _OF_A_GRAPH) or (
        "nodes" in everything and bool(everything & {"op", "target", "kwargs"})
    )
    kinds: dict[str, type[FxValue]] = {}
    for name in function.signature.positional[bool(function.owner) :]:
        used = read.get(name, set())
        if function.signature.parameters[name].annotation or name in function.signature.defaults:
            continue
        if used & _OF_A_NODE or {"op", "target"} <= used:
            kinds[name] = Node
        elif used & _OF_A_GRAPH:
            kinds[name] = Graph
        elif {"graph", "recompile"} <= used:
            kinds[name] = GraphModule
        elif walks_a_graph and "graph_signature" in used:
            kinds[name] = ExportedProgram
        elif (
            walks_a_graph and "graph" in used and not used & {"op", "target", "args", "users", "graph_module"}
        ):
            kinds[name] = GraphModule
    return kinds

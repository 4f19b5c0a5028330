"""Makes the program that `torch.export` or `to_edge` would give, without the cost of calling them."""

import operator
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch.export import graph_signature as signatures
from torch.fx.experimental.proxy_tensor import make_fx

_DIM_ORDER_OPERATORS = ("aten::clone", "aten::_to_copy", "aten::empty")


class _Unchecked(torch._export.verifier.Verifier):
    dialect = "KERNELSIGHT_DIRECT"

    def __init__(self) -> None:
        self.check = lambda program: None


def direct_program(module: Any, dialect: str) -> Any:
    """`module` is an aten graph with `meta["val"]`, which this may change."""
    constants: dict[str, Any] = {}
    if dialect == "edge":
        module = _to_edge(module)
    _lift_constants(module, constants, scalars=dialect == "edge")
    kinds, tensor = signatures.InputKind, signatures.TensorArgument
    inputs = [
        signatures.InputSpec(kinds.CONSTANT_TENSOR, tensor(node.name), node.name)
        if node.name in constants
        else signatures.InputSpec(kinds.USER_INPUT, tensor(node.name), None)
        for node in module.graph.find_nodes(op="placeholder")
    ]
    outputs = [
        signatures.OutputSpec(signatures.OutputKind.USER_OUTPUT, tensor(node.name), None)
        for node in module.graph.output_node().args[0]
    ]
    signature = signatures.ExportGraphSignature(inputs, outputs)
    return torch.export.ExportedProgram(
        module, module.graph, signature, {}, {}, [], constants=constants, verifiers=[_Unchecked]
    )


@cache
def copying_form(target: Any) -> Any:
    """`view_copy` for `view`, and so on."""
    name = target._schema.name.partition("::")[2]
    packet = getattr(torch.ops.aten, f"{name}_copy", None) if target.is_view else None
    return getattr(packet, target._overloadname, target)


def is_core(target: Any) -> bool:
    return not isinstance(target, torch._ops.OpOverload) or torch.Tag.core in target.tags


def _to_edge(module: Any) -> Any:
    replacing = import_module("executorch.exir.passes.replace_aten_with_edge_pass")
    for node in list(module.graph.nodes):
        if not is_core(node.target):
            _decompose(node)
    module.graph.eliminate_dead_code()
    needs_dim_order = False
    for node in module.graph.nodes:
        if replacing.should_lower_to_edge(node.target):
            needs_dim_order |= node.target._schema.name in _DIM_ORDER_OPERATORS
            node.target = replacing.aten_to_edge(copying_form(node.target))
    if needs_dim_order:
        formats = import_module("executorch.exir.passes.memory_format_ops_pass")
        return formats.MemoryFormatOpsPass()(module).graph_module
    return module


@cache
def _decompositions() -> Any:
    return torch._decomp._core_aten_decompositions_post_autograd()


def _decompose(node: Any) -> None:
    sources, graph = node.all_input_nodes, node.graph

    def call(*values: Any) -> Any:
        given = dict(zip(sources, values, strict=True))
        arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), given.__getitem__)
        return node.target(*arguments, **keywords)

    traced = make_fx(call, _decompositions(), tracing_mode="fake")(*(each.meta["val"] for each in sources))
    placeholders = dict(zip(traced.graph.find_nodes(op="placeholder"), sources, strict=True))
    with graph.inserting_before(node):
        result = graph.graph_copy(traced.graph, placeholders)
    if isinstance(result, torch.fx.Node):
        node.replace_all_uses_with(result)
    else:
        for user in [each for each in node.users if each.target is operator.getitem]:
            user.replace_all_uses_with(result[user.args[1]])


def _lift_constants(module: Any, constants: dict[str, Any], scalars: bool) -> None:
    """Constants become inputs. In edge graphs, so do numbers that stand where a tensor belongs."""
    graph = module.graph
    values = [node.meta.get("val") for node in graph.nodes]
    mode = next((value.fake_mode for value in values if hasattr(value, "fake_mode")), None)

    def lifted(value: Any) -> Any:
        with graph.inserting_before(next(iter(graph.nodes))):
            node = graph.placeholder(f"c_lifted_{len(constants)}")
        node.meta["val"] = mode.from_tensor(value, static_shapes=True) if mode else value
        constants[node.name] = value
        return node

    for node in list(graph.nodes):
        if node.op == "get_attr":
            node.replace_all_uses_with(lifted(operator.attrgetter(node.target)(module)))
            graph.erase_node(node)
        elif scalars and (schema := getattr(node.target, "_schema", None)):
            for index, (formal, value) in enumerate(zip(schema.arguments, node.args, strict=False)):
                if isinstance(value, int | float) and isinstance(formal.type, torch.TensorType):
                    node.update_arg(index, lifted(torch.tensor(value)))

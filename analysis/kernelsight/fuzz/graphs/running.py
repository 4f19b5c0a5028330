"""Everything that needs torch, which is imported on first use."""

import operator
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from kernelsight.fuzz.graphs import text
from kernelsight.fuzz.graphs.nodes import Node, map_arguments
from kernelsight.fuzz.graphs.plans import Torch
from kernelsight.fuzz.graphs.specs import ScalarSpec, TensorSpec, dense_strides


def _torch() -> Any:
    return import_module("torch")


@cache
def _overload(name: str) -> Any:
    namespace, packet, overload = name.split(".")
    return getattr(getattr(getattr(_torch().ops, namespace), packet), overload)


@cache
def _defaults(name: str) -> dict[int | str, Any]:
    """Each default of an overload, by position or, for a keyword-only parameter, by name."""
    return {
        each.name if each.kwarg_only else index: each.default_value
        for index, each in enumerate(_overload(name)._schema.arguments)
        if each.has_default_value()
    }


def _bind(node: Node, values: Mapping[Node, Any]) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The overload and its arguments as export writes them: without trailing or keyword defaults."""
    assert node.operator is not None
    defaults = _defaults(node.operator)

    def is_default(key: int | str, value: Any) -> bool:
        return key in defaults and type(value) is type(defaults[key]) and bool(value == defaults[key])

    args, kwargs = map_arguments(
        node.arguments(values), lambda each: getattr(_torch(), each.name) if isinstance(each, Torch) else each
    )
    while args and is_default(len(args) - 1, args[-1]):
        args = args[:-1]
    kwargs = {name: value for name, value in kwargs.items() if not is_default(name, value)}
    if "device" in kwargs:
        kwargs["device"] = _torch().device(kwargs["device"])
    return _overload(node.operator), args, kwargs


def argument(node: Node) -> Any:
    torch, spec = _torch(), node.spec
    assert isinstance(spec, TensorSpec)
    low, high, scale = text.values(node)
    drawn = torch.randint(low, high, (spec.extent,), generator=torch.Generator().manual_seed(node.seed))
    flat = (drawn / scale).to(getattr(torch, spec.dtype))
    return flat.as_strided(spec.size, spec.strides or dense_strides(spec.size)).detach()


def evaluate(order: Sequence[Node]) -> dict[Node, Any]:
    values: dict[Node, Any] = {}
    for node in order:
        if node.operator is None:
            values[node] = argument(node)
        else:
            target, args, kwargs = _bind(node, values)
            result = target(*args, **kwargs)
            values[node] = result if node.item is None else result[node.item]
    return values


def to_fx(order: Sequence[Node], outputs: Sequence[Node]) -> Any:
    torch = _torch()
    scalars = any(isinstance(node.spec, ScalarSpec) for node in order)
    shapes = import_module("torch.fx.experimental.symbolic_shapes").ShapeEnv() if scalars else None
    mode = torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True, shape_env=shapes)
    graph = torch.fx.Graph()
    named = text.names(order)
    built: dict[Node, Any] = {}

    def add(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        made = graph.call_function(target, args, kwargs)
        fake_args, fake_kwargs = torch.fx.map_arg((args, kwargs), lambda each: each.meta["val"])
        made.meta["val"] = target(*fake_args, **fake_kwargs)
        return made

    with mode:
        for node in order:
            if node.operator is None:
                spec = node.spec
                assert isinstance(spec, TensorSpec)
                built[node] = graph.placeholder(str(named[node]))
                built[node].meta["val"] = torch.empty_strided(
                    spec.size, spec.strides or dense_strides(spec.size), dtype=getattr(torch, spec.dtype)
                )
                continue
            target, args, kwargs = _bind(node, built)
            made = add(target, args, kwargs)
            built[node] = made if node.item is None else add(operator.getitem, (made, node.item), {})
    results = tuple(built[node] for node in outputs)
    graph.output(results).meta["val"] = tuple(each.meta["val"] for each in results)
    return torch.fx.GraphModule(torch.nn.Module(), graph)

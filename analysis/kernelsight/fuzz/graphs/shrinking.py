"""Makes a failing graph smaller, one edit at a time, for as long as it still fails."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from kernelsight.fuzz.graphs import running
from kernelsight.fuzz.graphs.graph import Graph
from kernelsight.fuzz.graphs.nodes import Node, flatten, map_arguments
from kernelsight.fuzz.graphs.specs import Domain, TensorSpec, dense_strides


def shrink(graph: Graph, still_fails: Callable[[Graph], bool], budget: int = 300) -> Graph:
    """The smallest graph found that `still_fails`, which is asked at most `budget` times.

    Operators go first, then sizes, then arguments. It is asked only about graphs that run in eager mode.
    """
    tried = {graph.source()}
    progress = True
    while progress:
        progress = False
        for edits in (_fewer_operators, _smaller_sizes, _plainer_arguments):
            candidates = edits(graph)
            while (candidate := next(candidates, None)) is not None:
                if len(tried) > budget:
                    return graph
                checked = _checked(candidate)
                if checked is None or _weight(checked) >= _weight(graph) or checked.source() in tried:
                    continue
                tried.add(checked.source())
                if still_fails(checked):
                    graph, progress = checked, True
                    candidates = edits(graph)
    return graph


def _weight(graph: Graph) -> tuple[float, ...]:
    """Falls with every accepted edit, so shrinking ends."""
    specs = [node.spec for node in graph.order() if isinstance(node.spec, TensorSpec)]
    written = [each for node in graph.order() for each in flatten((node.args, dict(node.kwargs)))]
    return (
        len(graph.operators),
        len(graph.outputs),
        sum(spec.numel + spec.rank for spec in specs),
        len(written),
        sum((spec.dtype != "float32") + (not spec.allows(dense_strides(spec.size))) for spec in specs),
        sum(abs(each) for each in written if isinstance(each, int | float)),
    )


def _edited(graph: Graph, changes: Mapping[Node, Node]) -> Graph:
    """The graph with some nodes replaced, each by a node whose inputs come earlier in the graph."""
    nodes: dict[Node, Node] = {}
    for node in graph.order():
        changed = changes.get(node, node)
        nodes[node] = nodes.get(changed) or changed.rewired(nodes)
    return Graph(tuple(dict.fromkeys(nodes[node] for node in graph.outputs)), graph.seed)


def _checked(graph: Graph) -> Graph | None:
    """The graph with the specs that eager mode gives, or None if the edit broke it."""
    if any(node.operator is None for node in graph.outputs):
        return None
    try:
        values = running.evaluate(graph.order())
    except (RuntimeError, IndexError, ValueError, TypeError):
        return None
    changes = {}
    for node, value in values.items():
        if not isinstance(node.spec, TensorSpec):
            continue
        if not value.numel() or not value.isfinite().all():
            return None
        if Domain.POSITIVE in node.spec.domain and not (value > 0).all():
            return None
        if node.operator:
            strides = None if node.spec.strides is None else value.stride()
            changes[node] = replace(
                node, spec=TensorSpec(value.shape, strides, value.dtype, node.spec.domain)
            )
    return _edited(graph, changes)


def _fewer_operators(graph: Graph) -> Iterator[Graph]:
    calls = [node for node in graph.order() if node.operator]
    for node in calls:
        yield Graph((node,), graph.seed)
    if len(graph.outputs) > 1:
        for node in graph.outputs:
            rest = tuple(each for each in graph.outputs if each is not node)
            yield Graph(rest, graph.seed)
            for each in node.inputs:
                yield Graph(tuple(dict.fromkeys((*rest, each))), graph.seed)
    values = running.evaluate(graph.order())
    for index, node in reversed(list(enumerate(calls))):
        if not isinstance(node.spec, TensorSpec):
            continue
        spec = replace(node.spec, strides=values[node].stride())
        leaf = Node(spec.contiguous(), seed=index)
        yield _edited(graph, {node: leaf})
        yield _edited(graph, {node: Node(spec, seed=index + 1)})
        for each in node.inputs:
            if spec.domain in each.spec.domain:
                yield _edited(graph, {node: each})
        if len(graph.dependencies(node)) > 1:
            # Some passes leave arguments alone, so try one plain call in place of many.
            yield _grafted(graph, node, Node(spec.like(), "aten.clone.default", (leaf,)))


def _grafted(graph: Graph, old: Node, new: Node) -> Graph:
    """The graph with `old` replaced by a node that brings its own inputs."""
    nodes: dict[Node, Node] = {}
    for node in graph.order():
        nodes[node] = new if node is old else node.rewired(nodes)
    return Graph(tuple(nodes[node] for node in graph.outputs), graph.seed)


def _resized(node: Node, size: list[int]) -> Node:
    spec = node.spec
    assert isinstance(spec, TensorSpec)
    strides = spec.strides or dense_strides(spec.size)
    order = sorted(range(spec.rank), key=lambda dim: -strides[dim]) if len(size) == spec.rank else None
    return replace(node, spec=TensorSpec(tuple(size), dense_strides(size, order), spec.dtype, spec.domain))


def _smaller_sizes(graph: Graph) -> Iterator[Graph]:
    sizes = {node: node.spec.size for node in graph.arguments() if isinstance(node.spec, TensorSpec)}
    yield _edited(graph, {node: _resized(node, list(size[1:])) for node, size in sizes.items()})
    # Sizes that must agree are equal, so change one length wherever it stands, in size arguments too.
    for old in sorted({length for size in sizes.values() for length in size}, reverse=True):
        for new in _shorter(old):
            leaves = {node: _resized(node, _swapped(size, old, new)) for node, size in sizes.items()}
            yield _edited(graph, leaves)
            calls = {
                node: replace(
                    node,
                    args=tuple(
                        _swapped(each, old, new) if isinstance(each, list) else each for each in node.args
                    ),
                )
                for node in graph.order()
                if node.operator
            }
            yield _edited(graph, leaves | calls)
    for node, size in sizes.items():
        for dim, old in enumerate(size):
            for new in _shorter(old):
                yield _edited(graph, {node: _resized(node, [*size[:dim], new, *size[dim + 1 :]])})
            if old == 1:
                yield _edited(graph, {node: _resized(node, [*size[:dim], *size[dim + 1 :]])})


def _shorter(length: int) -> list[int]:
    return sorted({each for each in (1, 2, length // 2, length - 1) if 0 < each < length})


def _swapped(values: Any, old: int, new: int) -> list[Any]:
    return list(map_arguments(values, lambda each: new if type(each) is int and each == old else each))


def _plainer_arguments(graph: Graph) -> Iterator[Graph]:
    specs = {node: node.spec for node in graph.arguments() if isinstance(node.spec, TensorSpec)}
    for dtype in sorted({spec.dtype for spec in specs.values() if spec.floating} - {"float32"}):
        chosen = {node: replace(spec, dtype="float32") for node, spec in specs.items() if spec.dtype == dtype}
        yield _edited(graph, {node: replace(node, spec=spec) for node, spec in chosen.items()})
    for node, spec in specs.items():
        yield _edited(graph, {node: replace(node, spec=spec.contiguous())})
    for node in graph.order():
        for name in node.kwargs:
            rest = {key: value for key, value in node.kwargs.items() if key != name}
            yield _edited(graph, {node: replace(node, kwargs=rest)})
        if len(node.args) > 1:
            yield _edited(graph, {node: replace(node, args=node.args[:-1])})
        for index, value in enumerate(node.args):
            for plainer in _plainer(value):
                args = (*node.args[:index], plainer, *node.args[index + 1 :])
                yield _edited(graph, {node: replace(node, args=args)})


def _plainer(value: Any) -> Iterator[Any]:
    if value is True:
        yield False
    elif isinstance(value, int | float) and abs(value) > 1:
        yield type(value)(1)
    elif isinstance(value, list) and len(value) > 1 and isinstance(value[0], Node):
        for index in range(len(value)):
            yield value[:index] + value[index + 1 :]

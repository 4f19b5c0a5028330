"""A graph as a listing and as Python source."""

from collections import Counter
from collections.abc import Sequence

from kernelsight.fuzz.graphs.nodes import Node
from kernelsight.fuzz.graphs.specs import Domain, TensorSpec, dense_strides


class _Name(str):
    def __repr__(self) -> str:
        return str(self)


def names(order: Sequence[Node]) -> dict[Node, _Name]:
    counts: Counter[str] = Counter()
    named = {}
    for node in order:
        stem = node.operator.split(".")[1].strip("_") + "_" if node.operator else "x"
        named[node] = _Name(f"{stem}{counts[stem]}")
        counts[stem] += 1
    return named


def values(node: Node) -> tuple[int, int, int]:
    """An argument holds whole numbers from `low` up to but not including `high`, divided by `scale`."""
    spec = node.spec
    positive = Domain.POSITIVE in spec.domain
    if spec.dtype == "bool":
        return 0, 2, 1
    if not (isinstance(spec, TensorSpec) and spec.floating):
        return (1 if positive else -4), 5, 1
    scale = 4 if Domain.EXACT in spec.domain else 2**14
    # Beyond 6, so that both bounds of relu6 and hardswish come into play.
    limit = 8 if node.seed % 4 == 0 and Domain.SMALL not in spec.domain else 2
    return (scale // 2 if positive else -limit * scale), limit * scale + 1, scale


def _argument(node: Node) -> str:
    spec = node.spec
    assert isinstance(spec, TensorSpec)
    low, high, scale = values(node)
    plain = spec.strides in (None, dense_strides(spec.size))
    drawn = f"draw({node.seed}, {low}, {high}, {list(spec.size) if plain else [spec.extent]})"
    drawn += f"{f'.div({scale})' if scale > 1 else ''}.to(torch.{spec.dtype})"
    return drawn if plain else f"{drawn}.as_strided({list(spec.size)}, {list(spec.strides or ())})"


def _expression(node: Node, named: dict[Node, _Name], prefix: str = "") -> str:
    args, kwargs = node.arguments(named)
    written = [*map(repr, args), *(f"{name}={value!r}" for name, value in kwargs.items())]
    return f"{prefix}{node.operator}({', '.join(written)}){'' if node.item is None else f'[{node.item}]'}"


def listing(order: Sequence[Node], outputs: Sequence[Node]) -> str:
    named = names(order)
    lines = [
        f"{named[node]}: {node.spec}" + (f" = {_expression(node, named)}" if node.operator else "")
        for node in order
    ]
    return "\n".join([*lines, f"return {', '.join(named[node] for node in outputs)}"])


def source(order: Sequence[Node], outputs: Sequence[Node], class_name: str) -> str:
    named = names(order)
    arguments = [node for node in order if node.operator is None]
    lines = ["import torch", "", "aten = torch.ops.aten", "", "", f"class {class_name}(torch.nn.Module):"]
    lines.append(f"    def forward({', '.join(['self', *(named[node] for node in arguments)])}):")
    for node in order:
        if node.operator:
            prefix = "" if node.operator.startswith("aten.") else "torch.ops."
            lines.append(f"        {named[node]} = {_expression(node, named, prefix)}  # {node.spec}")
    lines += [f"        return {tuple(named[node] for node in outputs)}", "", "", "def inputs():"]
    lines += [
        "    def draw(seed, low, high, size):",
        "        return torch.randint(low, high, size, generator=torch.Generator().manual_seed(seed))",
        "",
        "    return (",
        *(f"        {_argument(node)}," for node in arguments),
        "    )",
    ]
    return "\n".join(lines) + "\n"

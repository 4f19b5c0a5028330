"""One value of a graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsight.fuzz.graphs.specs import Spec


def map_arguments(value: Any, change: Callable[[Any], Any]) -> Any:
    """Applies `change` to everything inside nested tuples, lists and dicts."""
    if isinstance(value, tuple | list):
        return type(value)(map_arguments(each, change) for each in value)
    if isinstance(value, dict):
        return {name: map_arguments(each, change) for name, each in value.items()}
    return change(value)


def flatten(value: Any) -> list[Any]:
    found: list[Any] = []
    map_arguments(value, found.append)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A call of `operator`, or, where that is None, an argument of the graph whose values `seed` decides."""

    spec: Spec
    operator: str | None = None
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    item: int | None = None
    seed: int = 0

    @property
    def inputs(self) -> tuple["Node", ...]:
        found = flatten((self.args, dict(self.kwargs)))
        return tuple(dict.fromkeys(each for each in found if isinstance(each, Node)))

    def arguments(self, values: Mapping["Node", Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and keyword arguments, with each node's stand-in from `values`."""
        args, kwargs = map_arguments(
            (self.args, dict(self.kwargs)), lambda each: values[each] if isinstance(each, Node) else each
        )
        return args, kwargs

    def rewired(self, nodes: Mapping["Node", "Node"]) -> "Node":
        args, kwargs = self.arguments(nodes)
        return replace(self, args=args, kwargs=kwargs)

    def __repr__(self) -> str:
        return f"<{self.operator or 'argument'}: {self.spec}>"

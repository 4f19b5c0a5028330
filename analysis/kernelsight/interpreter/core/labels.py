"""The short labels that hints and hovers give a value."""

from __future__ import annotations

from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.sizes import Facts, Rest, is_dim, show_shape


def describe(value: Val, facts: Facts, depth: int = 4) -> str | None:
    """A label for a tensor, a block, or a tuple that holds some."""
    value = narrow(value, facts)
    if type(value) is Choice:
        value = narrow(value.merged, facts)
    if isinstance(value, Value):
        return value.describe(facts)
    if type(value) is tuple and 0 < len(value) <= 6 and depth:
        labels = [describe(item, facts, depth - 1) for item in value]
        return f"({', '.join(label or '_' for label in labels)})" if any(labels) else None
    return None


def describe_sizes(value: Val, facts: Facts) -> str | None:
    """A label for a size or a shape."""
    if is_dim(value):
        return show_shape(facts.shape((value,)))[1:-1]
    if type(value) is tuple and value and all(is_dim(item) or isinstance(item, Rest) for item in value):
        return show_shape(facts.shape(value))
    return None

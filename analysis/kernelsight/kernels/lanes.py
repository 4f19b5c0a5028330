"""Lanes: what an integer block holds is one polynomial in the position of each element.

Axes are counted from the right, as broadcasting counts them, so `rows[:, None] * N + cols[None, :]`
is `lane1 * N + lane0` with no further bookkeeping.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from kernelsight.interpreter.core.conditions import Condition, Truth, both, negate
from kernelsight.sizes import Dim, Kind, Symbol

MOST_AXES = 8
LANES = tuple(Symbol(f"lane{axis}", Kind.INDEX, low=0) for axis in range(MOST_AXES))
LANE_SET = frozenset(LANES)


def compared(operator: str, left: Dim, right: Dim) -> Truth:
    """A comparison of two indices, as a statement that some polynomial is zero or not negative."""
    if operator in ("eq", "ne"):
        difference = left - right
        truth = difference == 0 if isinstance(difference, int) else Condition(("zero", difference))
        return truth if operator == "eq" else negate(truth)
    slack = (right - left if operator[0] == "l" else left - right) - (operator[1] == "t")
    return slack >= 0 if isinstance(slack, int) else Condition(("nonnegative", slack))


def rewritten(truth: Truth, change: Callable[[Dim], Dim]) -> Truth:
    """The truth with `change` applied to every polynomial in it."""
    if isinstance(truth, bool):
        return truth
    match truth.key:
        case ("all", left, right):
            result = both(rewritten(left, change), rewritten(right, change))
        case ("zero", size):
            result = compared("eq", change(size), 0)
        case ("nonnegative", size):
            result = compared("ge", change(size), 0)
        case _:
            return truth
    return result if truth.holds else negate(result)


def conjuncts(truth: Truth) -> Iterator[Truth]:
    """The parts that must all hold."""
    if isinstance(truth, Condition) and truth.key[0] == "all" and truth.holds:
        yield from conjuncts(truth.key[1])
        yield from conjuncts(truth.key[2])
    elif truth is not True:
        yield truth


def sizes_in(truth: Truth) -> Iterator[Dim]:
    """The polynomials that a truth depends on."""
    if isinstance(truth, Condition):
        if truth.key[0] == "all":
            yield from sizes_in(truth.key[1])
            yield from sizes_in(truth.key[2])
        elif truth.key[0] in ("zero", "nonnegative"):
            yield truth.key[1]


def slack_of(truth: Truth) -> Dim | None:
    """The polynomial that is not negative exactly where an inequality holds."""
    if isinstance(truth, Condition) and truth.key[0] == "nonnegative":
        size: Dim = truth.key[1]
        return size if truth.holds else -size - 1
    return None

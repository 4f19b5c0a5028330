"""What the masked lanes of a block hold, followed from the load to the reduction that it may spoil."""

from __future__ import annotations

import math
import operator as python
from collections.abc import Callable
from typing import Final

from kernelsight.interpreter.core.conditions import Condition, Truth
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, Padding
from kernelsight.kernels.lanes import LANE_SET, LANES, conjuncts, slack_of
from kernelsight.sizes import Symbol, symbols_of
from kernelsight.sizes.polynomial import terms_of

DATA: Final = math.nan
"""A value that comes from the data, such as minus the mean: not zero, unless by chance."""

NEUTRAL: Final = {
    "sum": 0.0,
    **dict.fromkeys(("max", "argmax", "softmax", "descending sort"), -math.inf),
    **dict.fromkeys(("min", "argmin", "sort"), math.inf),
    "product": 1.0,
}
"""The padding that leaves each reduction's result alone."""

# A fill such as -1e9 stands for infinity: whatever is taken from it, its exponential is nothing.
_LEAST_SENTINEL = 100

_EXACT: dict[str, Callable[..., float]] = {
    "add": python.add,
    "sub": python.sub,
    "mul": python.mul,
    "truediv": python.truediv,
    "exp": math.exp,
    "fast_expf": math.exp,
    "exp2": lambda value: 2.0**value,
    "log": lambda value: math.log(value) if value else -math.inf,
    "log2": lambda value: math.log2(value) if value else -math.inf,
    "sigmoid": lambda value: (1 + math.tanh(value / 2)) / 2,
    "abs": abs,
    "neg": python.neg,
    "sqrt": math.sqrt,
    "cos": math.cos,
    "sin": math.sin,
    "erf": math.erf,
    "tanh": math.tanh,
    "maximum": max,
    "minimum": min,
}


def masked_with(mask: Truth, fill: Val) -> Padding:
    if type(fill) not in (int, float):
        return {}
    value = float(fill) if abs(fill) < _LEAST_SENTINEL else math.copysign(math.inf, fill)
    return {part: value for part in conjuncts(mask) if isinstance(part, Condition) and _bounds_above(part)}


def _bounds_above(test: Condition) -> bool:
    """A block pointer also tests that it is not before the start, which makes no padding worth following."""
    slack = slack_of(test)
    return slack is not None and any(factor < 0 for factor in terms_of(slack).values())


def after_unary(name: str, padding: Padding) -> Padding:
    results = {test: _computed(name, value) for test, value in padding.items()} if name in _EXACT else {}
    return {test: value for test, value in results.items() if value is not None}


def after_binary(name: str, left: Block, right: Block, left_value: Val, right_value: Val) -> Padding:
    if name not in _EXACT:
        return {}
    result = {}
    for test in left.padding.keys() | right.padding.keys():
        value = _combined(name, _lanes_of(left, left_value, test), _lanes_of(right, right_value, test))
        if value is not None:
            result[test] = value
    return result


def after_comparison(name: str, padding: Padding, number: Val, reflected: bool) -> Padding:
    """One or zero. A large number is left out, since the exact value of a large fill is not kept."""
    if type(number) not in (int, float) or abs(number) >= _LEAST_SENTINEL:
        return {}
    holds = getattr(python, name)
    return {
        test: float(holds(number, value) if reflected else holds(value, number))
        for test, value in padding.items()
        if not math.isnan(value)
    }


def after_selection(
    condition: Block, left: Block, right: Block, left_value: Val, right_value: Val
) -> Padding:
    """The padding that `tl.where` lets through."""
    result = {}
    for test in (*condition.padding, *left.padding):
        if test in condition.padding:
            chosen = (left, left_value) if condition.padding[test] else (right, right_value)
            # A scalar that is picked in place of the padding may well be a sentinel.
            value = chosen[0].padding.get(test, chosen[1] if type(chosen[1]) in (int, float) else None)
        else:
            value = left.padding[test] if _is_about_other_axes(condition.holds, test) else None
        if value is not None:
            result[test] = value
    return result


def _is_about_other_axes(mask: Truth | None, test: Condition) -> bool:
    slacks = [None] if mask is None else [slack_of(part) for part in conjuncts(mask)]
    own = symbols_of(test.key[1]) & LANE_SET
    return all(
        slack is not None and (lanes := symbols_of(slack) & LANE_SET) and lanes.isdisjoint(own)
        for slack in slacks
    )


def inner_terms(left: Block, right: Block) -> Padding:
    """What a matrix product adds up past the end of its inner axis, by the test of its left operand."""
    if len(right.shape or ()) != 2 or not left.padding:
        return {}
    aligned = right.rearranged((1, 0)).padding
    terms = {test: _combined("mul", value, aligned.get(test)) for test, value in left.padding.items()}
    return {test: value for test, value in terms.items() if value is not None}


def after_product(left: Padding, right: Padding) -> Padding:
    """Rows of zeros on the left, and columns of zeros on the right, stay zeros."""
    return {
        test: 0.0
        for padding, lane in ((left, LANES[1]), (right, LANES[0]))
        for test, value in padding.items()
        if value == 0 and _is_along(test, lane)
    }


def after_sum(block: Block, position: int) -> Padding:
    """A row of padding sums to padding."""
    assert block.shape is not None
    rank = len(block.shape)
    others = [lane for axis, lane in enumerate(reversed(LANES[:rank])) if axis != position]
    kept = block.having(block.shape)
    kept.padding = {
        test: value if value == 0 or math.isinf(value) else DATA
        for test, value in block.padding.items()
        if any(_is_along(test, lane) for lane in others)
    }
    return kept.rearranged([axis for axis in range(rank) if axis != position]).padding


def _is_along(test: Condition, lane: Symbol) -> bool:
    return symbols_of(test.key[1]) & LANE_SET == {lane}


def _lanes_of(block: Block, value: Val, test: Condition) -> float | None:
    if test in block.padding:
        return block.padding[test]
    if type(value) in (int, float):
        return float(value)
    if block.shape is None or block.holds is not None:
        return None
    lengths = dict(zip(LANES, reversed(block.shape), strict=False))
    is_uniform = all(lengths.get(symbol, 1) == 1 for symbol in symbols_of(test.key[1]))
    return DATA if is_uniform else None


def _combined(name: str, left: float | None, right: float | None) -> float | None:
    if (name == "mul" and 0 in (left, right)) or (name == "truediv" and left == 0):
        return 0.0
    if left is None or right is None:
        return None
    if name in ("add", "sub") and math.isinf(left) != math.isinf(right):
        return left if math.isinf(left) else _computed(name, 0.0, right)
    if any(map(math.isinf, (left, right))) and any(map(math.isnan, (left, right))):
        return None
    return _computed(name, left, right)


def _computed(name: str, *values: float) -> float | None:
    if any(map(math.isnan, values)):
        return None if name in ("maximum", "minimum") else DATA
    try:
        result = _EXACT[name](*values)
    except (ArithmeticError, ValueError):
        return None
    return None if math.isnan(result) else result

"""Operators on numbers, sizes, strings and tuples, and their dispatch to other values."""

from __future__ import annotations

import ast
import operator as python
import re
from collections.abc import Callable

from kernelsight import sizes
from kernelsight.interpreter.core.conditions import Condition, compare_sizes, negate, unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.truth import equal
from kernelsight.interpreter.core.unknowns import Opaque, as_dim
from kernelsight.interpreter.core.values import CONSTANT_TYPES, Val, Value, is_constant
from kernelsight.interpreter.objects.containers import multiplied
from kernelsight.interpreter.objects.sequences import items_of
from kernelsight.sizes import FRAGILE, Dim, Kind, Size
from kernelsight.sizes.arithmetic import MOST_BITS

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})
MOST_CHARACTERS = 10_000
ENDLESS_BITS = 2**32  # Python itself would not finish such an integer.
MOST_DENOMINATOR = 64

SIZE_OPERATORS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "add": python.add,
    "sub": python.sub,
    "mul": python.mul,
    "floordiv": sizes.floordiv,
    "mod": sizes.mod,
    "pow": sizes.power,
    "lshift": lambda size, bits: size * sizes.power(2, bits),
    "rshift": lambda size, bits: sizes.floordiv(size, sizes.power(2, bits)),
}


def binary(frame: Frame, operator: str, left: Val, right: Val) -> Val:
    """`left <operator> right`, for forced values."""
    if type(left) in CONSTANT_TYPES and type(right) in CONSTANT_TYPES:
        return _on_constants(frame, operator, left, right)
    if (
        isinstance(left, Value)
        and (result := left.binary(frame, operator, right, False)) is not NotImplemented
    ):
        return result
    if (
        isinstance(right, Value)
        and (result := right.binary(frame, operator, left, True)) is not NotImplemented
    ):
        return result
    if operator in ("eq", "ne"):
        answer = equal(frame, left, right)
        return answer if operator == "eq" else negate(answer)
    if type(left) is tuple or type(right) is tuple:
        return _on_tuples(frame, operator, left, right)
    if operator == "add" and any(type(side) is Opaque and side.is_slice for side in (left, right)):
        return Opaque(origin=_origin(left) or _origin(right), is_slice=True)
    return _on_numbers(frame, operator, left, right)


def _on_constants(frame: Frame, operator: str, left: Val, right: Val) -> Val:
    if isinstance(left, int) and isinstance(right, int):
        growth = right * left.bit_length() if operator == "pow" else right if operator == "lshift" else 0
        if growth > ENDLESS_BITS and abs(left) > (operator == "pow"):
            detail = f"This integer would take over {ENDLESS_BITS >> 23} MiB, so it is taken as unknown"
            frame.report(Fault("analysis-limit", detail, FRAGILE, advice="Make it smaller."))
        if max(growth, left.bit_length(), right.bit_length()) > MOST_BITS:
            return Opaque(scalar=True)
    elif isinstance(left, str | bytes) or isinstance(right, str | bytes):
        length = sum(side if isinstance(side, int) else len(str(side)) for side in (left, right))
        is_wide_format = operator == "mod" and re.search(r"\*|\d{3}", str(left))
        if is_wide_format or (operator in ("add", "mul") and length > MOST_CHARACTERS):
            return Opaque(scalar=True)
    try:
        return getattr(python, operator)(left, right)
    except (ArithmeticError, TypeError, ValueError):
        return Opaque(scalar=True)


def _on_tuples(frame: Frame, operator: str, left: Val, right: Val) -> Val:
    if operator == "add" and not any(getattr(side, "holds_data", False) for side in (left, right)):
        return items_of(frame, left) + items_of(frame, right)
    if operator == "mul":
        items = multiplied(frame, *((left, right) if type(left) is tuple else (right, left)))
        return Opaque() if items is None else items
    if operator in COMPARISONS:
        return _on_constants(frame, operator, left, right) if is_constant((left, right)) else unknown_truth()
    return Opaque()


def _on_numbers(frame: Frame, operator: str, left: Val, right: Val) -> Val:
    scalar = _is_scalar(left) and _is_scalar(right)
    one, other = _as_ratio(left), _as_ratio(right)
    if one is None or other is None:
        return unknown_truth() if operator in COMPARISONS and scalar else Opaque(scalar=scalar)
    (a, b), (c, d) = one, other
    if operator in COMPARISONS:
        return compare_sizes(operator, a * d, c * b, frame.facts)
    if b == d == 1 and operator == "and_" and a - c in (1, -1):
        # The usual test for a power of two: zero for those, and some positive number for the rest.
        number = a if a - c == 1 else c
        bits = sizes.minimum(1, sizes.next_power_of_2(number) - number) * sizes.fresh(low=1)
        return Opaque(size=bits, scalar=scalar) if isinstance(left, Opaque) else bits
    if b == d == 1 and operator in SIZE_OPERATORS and float not in (type(left), type(right)):
        if operator == "pow" and isinstance(c, int) and c < 0:
            return Opaque(scalar=scalar)
        size = SIZE_OPERATORS[operator](a, c)
        if isinstance(left, Opaque) or isinstance(right, Opaque):
            return Opaque(size=size, scalar=scalar, origin=_origin(left) or _origin(right))
        return size
    result = Opaque(scalar=scalar, origin=_origin(left) or _origin(right))
    match operator:
        case "mul":
            result.ratio = a * c, b * d
        case "truediv":
            result.ratio = a * d, b * c
        case "add" | "sub":
            result.ratio = SIZE_OPERATORS[operator](a * d, c * b), b * d
        case "floordiv":
            result.ratio = sizes.floordiv(a * d, b * c), 1
    return result


def _origin(value: Val) -> str | None:
    return value.origin if isinstance(value, Opaque) else None


def _is_scalar(value: Val) -> bool:
    if isinstance(value, Opaque):
        return value.scalar or value.kind is Kind.PARAMETER
    return not isinstance(value, Value) or isinstance(value, Condition)


def _as_ratio(value: Val) -> tuple[Dim, Dim] | None:
    if type(value) is float:
        try:
            ratio = value.as_integer_ratio()
        except (OverflowError, ValueError):
            return None
        # Only halves, quarters and the like multiply exactly, so only they can be followed as fractions.
        return ratio if ratio[1] <= MOST_DENOMINATOR and abs(value) < 2**31 else None
    if isinstance(value, Opaque):
        if value.ratio:
            return value.ratio
        if type(value.default) is float and not value.default.is_integer():
            return None
    size = as_dim(value)
    return None if size is None else (size, 1)


def unary(frame: Frame, operator: str, operand: Val) -> Val:
    if isinstance(operand, Value) and (result := operand.unary(frame, operator)) is not NotImplemented:
        return result
    if isinstance(operand, int | float):
        return (
            Opaque()
            if operator == "invert" and type(operand) is not int
            else getattr(python, operator)(operand)
        )
    if isinstance(operand, Size | Opaque) and operator != "invert":
        return binary(frame, "mul", -1 if operator == "neg" else 1, operand)
    return Opaque()

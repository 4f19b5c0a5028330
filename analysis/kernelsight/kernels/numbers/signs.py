"""Which signs the elements of a block may have."""

from __future__ import annotations

from enum import Flag, auto

from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.numbers.graph import MOVES, choices, number_in, step_of

_MOST_DEPTH = 8
_NEVER_NEGATIVE = ("abs", "exp", "exp2", "fast_expf", "sqrt", "rsqrt", "sigmoid", "softmax")


class Signs(Flag):
    """With neither, every element is zero."""

    NEGATIVE = auto()
    POSITIVE = auto()
    ANY = NEGATIVE | POSITIVE


def signs_of(value: Val, depth: int = _MOST_DEPTH) -> Signs:
    if (number := number_in(value)) is not None:
        return Signs.POSITIVE if number > 0 else Signs.NEGATIVE if number < 0 else Signs(0)
    step = step_of(value)
    return _of_step(step, depth - 1) if step and step.operands and depth else Signs.ANY


def _of_step(step: Step, depth: int) -> Signs:
    if step.name in _NEVER_NEGATIVE:
        return Signs.POSITIVE
    if step.name == "load":
        buffer = step.result.access and step.result.access.buffer
        is_nonnegative = buffer and buffer.tensor and buffer.tensor.storage.is_nonnegative
        return Signs.POSITIVE if is_nonnegative else Signs.ANY
    if step.name in (*MOVES, "sum", "cumsum", "max", "min", "neg"):
        own = signs_of(step.operands[0], depth)
        return _negated(own) if step.name == "neg" else own
    pair = choices(step)[1:] if step.name == "where" else step.operands
    if len(pair) != 2:
        return Signs.ANY
    left, right = (signs_of(each, depth) for each in pair)
    match step.name:
        case "add" | "where" | "merge":
            return left | right
        case "sub":
            return left | _negated(right)
        case "mul" if pair[0] is pair[1]:
            return Signs.POSITIVE
        case "mul" | "truediv":
            by_positive = left if Signs.POSITIVE in right else Signs(0)
            return by_positive | (_negated(left) if Signs.NEGATIVE in right else Signs(0))
        case "maximum":
            return (left & right) | ((left | right) & Signs.POSITIVE)
        case "minimum":
            return (left & right) | ((left | right) & Signs.NEGATIVE)
    return Signs.ANY


def _negated(signs: Signs) -> Signs:
    return ~signs if signs in (Signs.NEGATIVE, Signs.POSITIVE) else signs

"""Masked lanes that take part in a reduction with a value that changes its result."""

from __future__ import annotations

import math

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.block import Block, Buffer
from kernelsight.kernels.checks.numbers import source_of, witness
from kernelsight.kernels.checks.ragged import end_of, padded_limit, partial_sample
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import Limit, limit_of, limits_in
from kernelsight.kernels.execution import Reduction
from kernelsight.kernels.numbers.graph import ARITHMETIC, FUNCTIONS, MOVES, buffers_behind, inputs
from kernelsight.kernels.numbers.signs import Signs, signs_of
from kernelsight.kernels.padding import NEUTRAL
from kernelsight.sizes import UNINTENDED
from kernelsight.trials.inputs import Change

_WRITTEN = {0.0: "0", 1.0: "1", -math.inf: '-float("inf")', math.inf: 'float("inf")'}
# What is left of a guard such as `tl.maximum(p, 1e-8)` is lost in rounding.
_NEGLIGIBLE = 1e-4
_ON_THE_WAY = ARITHMETIC | FUNCTIONS | MOVES | {"dot", "sum", "where", "merge", "trans"}


def check(survey: Survey) -> None:
    for reduction in survey.execution.reductions:
        limit = limit_of(survey.truth(reduction.test))
        if limit is None or limit.lane not in reduction.lanes:
            continue
        if _matters(survey, reduction, isinstance(limit.bound, int)) and padded_limit(
            survey, reduction.test, reduction.shape, reduction.place
        ):
            buffers = buffers_behind(_operand(survey, reduction), _ON_THE_WAY)
            padded = [each for each in buffers if _is_padded(survey, each, limit)]
            fault = Fault(
                "padding-in-reduction",
                f"The lanes past {end_of(limit)} hold {_held(reduction.value)}, "
                f"and the {reduction.name} counts them",
                UNINTENDED,
                advice=f"Reset them with `tl.where(mask, ..., {_WRITTEN[NEUTRAL[reduction.name]]})`.",
                witness=witness(
                    survey, "padding", padded, Change(), partial_sample(survey, limit, reduction.shape)
                ),
            )
            survey.report(fault, reduction.site)


def _held(value: float) -> str:
    if math.isinf(value):
        return f"a huge {'negative' if value < 0 else 'positive'} value"
    return "a value from the data" if math.isnan(value) else f"{value:g}"


def _matters(survey: Survey, reduction: Reduction, is_concrete: bool) -> bool:
    if reduction.name == "sum":
        return math.isnan(reduction.value) or abs(reduction.value) > _NEGLIGIBLE
    if reduction.name == "product":
        return reduction.value != 1
    # Padding may be sorted to either end, and read from the other.
    is_opposite = reduction.value == -NEUTRAL[reduction.name] and not reduction.name.endswith("sort")
    if is_opposite or (reduction.name == "softmax" and reduction.value == 0):
        return True
    # Beside a sum of something made from the same lanes, it is the shift of a softmax, and any shift will do.
    sums = (other for other in survey.execution.reductions if other.name == "sum" and not other.is_loaded)
    if reduction.name == "max" and any(other.test == reduction.test for other in sums):
        return False
    # Lengths and distances are positive, so padding wins their minimum.
    if reduction.name in ("min", "argmin"):
        return is_concrete and (reduction.value == 0 or math.isnan(reduction.value))
    # A zero is harmless among data of the right sign, which only the author knows; so this needs a launch
    # that surely pads, and values straight from memory.
    is_exposed = reduction.value == 0 and reduction.is_loaded and is_concrete
    return is_exposed and Signs.NEGATIVE in signs_of(_operand(survey, reduction))


def _operand(survey: Survey, reduction: Reduction) -> Block | None:
    steps = (step for step in survey.execution.steps if source_of(step).site.node is reduction.site.node)
    return next((block for step in steps for block in inputs(step) if reduction.test in block.padding), None)


def _is_padded(survey: Survey, buffer: Buffer, limit: Limit) -> bool:
    masks = (survey.truth(access.mask) for access in survey.by_buffer[buffer])
    return any(own.bound == limit.bound for mask in masks for own in limits_in(mask))

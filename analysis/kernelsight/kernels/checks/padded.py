"""Masked lanes that take part in a reduction with a value that changes its result."""

from __future__ import annotations

import math

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.bounds import may_be_ragged
from kernelsight.kernels.checks.survey import Survey, tensor_of
from kernelsight.kernels.checks.walks import limit_of
from kernelsight.kernels.execution import Reduction
from kernelsight.kernels.padding import NEUTRAL
from kernelsight.sizes import UNINTENDED, pretty

_WRITTEN = {0.0: "0", 1.0: "1", -math.inf: '-float("inf")', math.inf: 'float("inf")'}
# What is left of a guard such as `tl.maximum(p, 1e-8)` is lost in rounding.
_NEGLIGIBLE = 1e-4


def check(survey: Survey) -> None:
    for reduction in survey.execution.reductions:
        limit = limit_of(survey.truth(reduction.test))
        if limit is None or limit.lane not in reduction.lanes:
            continue
        ranges = survey.ranges(tuple(map(survey.size, reduction.shape)), survey.place(reduction.place).loops)
        if _matters(survey, reduction, isinstance(limit.bound, int)) and may_be_ragged(
            survey, limit, ranges[limit.lane], ranges
        ):
            fault = Fault(
                "padding-in-reduction",
                f"The lanes past {pretty(limit.bound)} hold {_held(reduction.value)}, "
                f"and the {reduction.name} counts them",
                UNINTENDED,
                advice=f"Reset them with `tl.where(mask, ..., {_WRITTEN[NEUTRAL[reduction.name]]})`.",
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
    return reduction.value == 0 and reduction.is_loaded and is_concrete and not _loads_nonnegative(survey)


def _loads_nonnegative(survey: Survey) -> bool:
    loaded = (tensor_of(access) for access in survey.accesses if access.kind == "load")
    return any(tensor and tensor.storage.is_nonnegative for tensor in loaded)

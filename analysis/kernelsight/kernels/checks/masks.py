"""Masks that test other axes than the offsets walk."""

from __future__ import annotations

from itertools import permutations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.bounds import past_tensor
from kernelsight.kernels.checks.survey import Survey, name_of
from kernelsight.kernels.checks.tiling import factors, lane_strides, stride_of
from kernelsight.kernels.checks.walks import Limit, includes, limits_in
from kernelsight.kernels.execution import Access
from kernelsight.sizes import UNINTENDED, Dim, cdiv, pretty
from kernelsight.witness import Symptom, Witness


def check(survey: Survey) -> bool:
    for access in survey.accesses:
        if access.is_reached and (fault := _crossed(survey, access) or _other_length(survey, access)):
            certain = past_tensor(survey, access)
            survey.report(certain or fault, access.site)
            return True
    return False


def _witness(survey: Survey, access: Access) -> Witness | None:
    name = access.buffer.name if access.buffer else None
    return survey.witness(Symptom("stray access", parameter=name or ""), next(iter(survey.samples()), None))


def _crossed(survey: Survey, access: Access) -> Fault | None:
    """A test of the rows lies along the columns."""
    strides, offset = lane_strides(access), access.offset or 0
    limits = [limit for limit in limits_in(access.mask) if limit.lane in strides and limit.start != 0]
    for limit, other in permutations(limits, 2):
        own, across = strides[limit.lane], strides[other.lane]
        if (
            own != across
            and limit.start != other.start
            and stride_of(limit.start, offset) == across
            and stride_of(other.start, offset) == own
        ):
            return Fault(
                "out-of-bounds",
                f"The mask tests the rows of {name_of(access)} along its columns, and its columns along "
                "its rows, so a partial tile is cut on the wrong side",
                UNINTENDED,
                advice="Give each index the same `[:, None]` or `[None, :]` in the mask as in the offsets.",
                witness=_witness(survey, access),
            )
    return None


def _other_length(survey: Survey, access: Access) -> Fault | None:
    """The tensor and the blocks agree on the length of an axis, and the mask has that of another."""
    axes = survey.axes(access)
    for walk in survey.walks(access) if len(axes) > 1 else ():
        limit = walk.limit
        own = [length for length, stride in axes if stride == walk.stride and length != 1]
        if not limit or len(own) != 1 or own[0] == limit.bound or limit.bound not in dict(axes):
            continue
        if _is_sized_for(survey, access, limit, own[0]):
            return Fault(
                "out-of-bounds",
                f"The mask ends an axis of {name_of(access)} at {pretty(limit.bound)}, the length of "
                f"another axis, but it has {pretty(own[0])}",
                UNINTENDED,
                advice="Compare each index with the length of its own axis.",
                related=survey.execution.passed(access.buffer),
                witness=_witness(survey, access),
            )
    return None


def _is_sized_for(survey: Survey, access: Access, limit: Limit, length: Dim) -> bool:
    """Whether there are as many blocks as `length` takes, which is not as many as the bound would."""
    ranges = survey.ranges(access.shape, access.place.loops)
    block, bound = ranges[limit.lane], limit.bound
    if limit.start == 0:
        if isinstance(block, int) and isinstance(bound, int) and isinstance(length, int):
            return bound < length <= block and block >= 2 * bound
        return False
    counts = [
        ranges.get(index) for index in factors(limit.start) if includes(limit.start, index.size * block)
    ]
    return counts == [cdiv(length, block)] != [cdiv(bound, block)]

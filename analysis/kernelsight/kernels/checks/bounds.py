"""Accesses that leave their tensor, or the row that they belong to."""

from __future__ import annotations

from itertools import permutations

from kernelsight.interpreter.core.conditions import Condition, Truth, both
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.sampling import Point, corners
from kernelsight.kernels.checks.survey import VERBS, Survey, name_of, tensor_of
from kernelsight.kernels.checks.walks import Limit, Walk, includes, linear
from kernelsight.kernels.execution import Access, Test
from kernelsight.kernels.lanes import LANE_SET, LANES, conjuncts, sizes_in
from kernelsight.sizes import (
    UNINTENDED,
    Apply,
    Assumed,
    Assumption,
    Atom,
    Dim,
    Kind,
    Size,
    Symbol,
    bounds,
    exact_quotient,
    pretty,
    symbols_of,
)
from kernelsight.tensors.tensor import numel


def check(survey: Survey) -> None:
    for access in survey.accesses:
        # Unmasked loads, and atomics that add padding's zeros, are often harmless inside the tensor.
        if not _leaves_tensor(survey, access) and access.kind == "store":
            _check_masked(survey, access)
    for access in survey.accesses:
        if _has_bound_of_other_axis(survey, access):
            break


def _has_bound_of_other_axis(survey: Survey, access: Access) -> bool:
    """Two axes are masked at the length of the shorter, though the blocks are sized for the longer."""
    walks = [walk for walk in survey.walks(access) if walk.limit]
    axes, ranges = survey.axes(access), survey.ranges(access.shape, access.place.loops)
    for right, wrong in permutations(walks if access.is_reached else (), 2):
        limit = wrong.limit
        if not limit or right.extent != wrong.extent or (right.extent, right.stride) not in axes:
            continue
        own = [length for length, stride in axes if stride == wrong.stride and length != 1]
        bound, block = limit.bound, ranges[limit.lane]
        if len(own) != 1 or not (
            isinstance(own[0], int) and isinstance(bound, int) and isinstance(block, int)
        ):
            continue
        reach = max((at + 1 for at, _ in corners(limit.start + limit.lane.size, True, ranges)), default=0)
        is_oversized = reach >= 2 * bound if limit.start == 0 else reach - block >= bound
        if bound < own[0] <= reach and is_oversized:
            fault = Fault(
                "out-of-bounds",
                f"The mask ends an axis of {name_of(access)} at {bound:,}, the length of another axis, "
                f"but it has {own[0]:,}",
                UNINTENDED,
                advice="Compare each index with the length of its own axis.",
                related=survey.execution.passed(access.buffer),
            )
            survey.report(fault, access.site)
            return True
    return False


def _leaves_tensor(survey: Survey, access: Access) -> bool:
    tensor = tensor_of(access)
    if tensor is None or not access.is_reached or tensor.storage.dtype.itemsize != tensor.dtype.itemsize:
        return False
    # Reaching past a view into the rest of its storage is a common and legal trick.
    room = survey.facts.dim(tensor.storage.elements)
    if not isinstance(room, int):
        return False
    is_whole = survey.facts.dim(numel(tensor.shape)) == room
    assert access.offset is not None
    ranges = survey.ranges(access.shape, access.place.loops)
    farthest = _at_last_row(survey, access) if is_whole else access.offset
    for offset, point in corners(farthest, both(access.mask, access.place.active), ranges):
        if offset >= room or offset < (0 if is_whole else -room):
            detail = f"This {VERBS[access.kind]} element {offset:,} of {name_of(access)}, which has {room:,}"
            related = survey.execution.passed(access.buffer)
            if farthest == access.offset:
                fault = Fault("out-of-bounds", detail + _in_program(survey, point), related=related)
            else:
                fault = Fault(
                    "out-of-bounds",
                    f"{detail}, if its last row is picked",
                    Assumption(Assumed.TYPICAL),
                    related=related,
                )
            survey.report(fault, access.site)
            return True
    return False


def _at_last_row(survey: Survey, access: Access) -> Dim:
    """The offset with the last row put in, if the data picks a row and the lanes run along it."""
    assert access.offset is not None
    parts = linear(access.offset)
    axes = survey.axes(access) if parts and isinstance(parts[1], Size) else []
    if parts and len(axes) == 2 and parts[0] == {LANES[0]: 1}:
        (length, stride), _ = axes
        row = exact_quotient(parts[1], stride)
        if isinstance(row, Size) and isinstance(row.atom, Symbol) and row.atom.kind is Kind.UNKNOWN:
            return access.offset + (length - 1 - row) * stride
    return access.offset


def _in_program(survey: Survey, point: Point) -> str:
    axes = survey.execution.program_ids[: len(survey.launch.grid or ())]
    if not any(axis in point for axis in axes):
        return ""
    return f", in program ({', '.join(str(point.get(axis, 0)) for axis in axes)})"


def _is_guarded(access: Access, lane: Atom, bound: Dim) -> bool:
    """Whether anything at all may keep this lane below `bound`."""
    parts = list(conjuncts(access.mask))
    if any(isinstance(part, Condition) and not list(sizes_in(part)) for part in parts) or False in parts:
        return True
    if any(lane in symbols_of(size) for size in sizes_in(access.mask)):
        return True
    tested = [symbols_of(size) for size in sizes_in(access.place.active)]
    return any(not symbols.isdisjoint(symbols_of(bound)) for symbols in tested) or (
        isinstance(bound, int) and access.place.active is not True
    )


def _check_masked(survey: Survey, access: Access) -> None:
    """A write with no mask on an index that the kernel tests against the length of that very axis."""
    assert access.shape is not None and access.offset is not None
    ranges = survey.ranges(access.shape, access.place.loops)
    for walk in survey.walks(access):
        if walk.walker not in LANE_SET or walk.limit:
            continue
        for test, limit in survey.tested_limits:
            if (
                _lane_length(survey, test, limit) == ranges[walk.walker]
                and _is_index_of(access, walk, limit, ranges[walk.walker])
                and not _is_guarded(access, walk.walker, limit.bound)
                and survey.spans(access, limit.bound, walk.stride)
                and may_be_ragged(survey, limit, ranges[walk.walker], ranges)
                and not _has_masked_twin(survey, access, limit)
            ):
                detail = (
                    f"This writes {name_of(access)} with no mask on an index that can pass "
                    f"{pretty(limit.bound)}, the length of that axis"
                )
                related = [test.site.note("the same index is tested here")]
                survey.report(Fault("out-of-bounds", detail, UNINTENDED, related=related), access.site)
                return


def _lane_length(survey: Survey, test: Test, limit: Limit) -> Dim | None:
    return None if test.shape is None else survey.size(survey.ranges(test.shape, ()).get(limit.lane, 1))


def _is_index_of(access: Access, walk: Walk, limit: Limit, length: Dim) -> bool:
    assert access.offset is not None
    if limit.start != 0:
        return includes(access.offset, limit.start * walk.stride)
    # A test of the bare lane is about another index if this one is laid out in whole tiles.
    parts, tile = linear(access.offset), length * walk.stride
    return parts is not None and not {tile, -tile}.intersection(parts[0].values())


def may_be_ragged(survey: Survey, limit: Limit, length: Dim, ranges: dict[Atom, Dim]) -> bool:
    """Whether the last block can reach past the limit. With sizes that are not known, a mask implies so."""
    last = limit.start + length - 1
    if isinstance(limit.bound, int) and isinstance(length, int):
        return any(value >= limit.bound for value, _ in corners(last, True, ranges))
    if survey.facts.is_multiple(limit.bound, length) or _is_constrained(survey, limit.bound):
        return False
    if limit.start == 0:
        return (
            bounds(limit.bound - length)[0] < 0
            and survey.facts.is_nonnegative(limit.bound - length) is not True
        )
    counts = [ranges.get(symbol, 1) for symbol in symbols_of(limit.start)]
    return not any(_rounds_down(count) for count in (length, *counts))


def _is_constrained(survey: Survey, length: Dim) -> bool:
    """Whether the host asserts something of it that holds only sometimes: `assert not FUSED or n == 8`."""
    return any(
        type(key) is tuple
        and key[0] == "all"
        and not holds
        and any(_fixes(part, length) for part in conjuncts(Condition(key)))
        for key, holds in survey.facts.known.items()
    )


def _fixes(part: Truth, length: Dim) -> bool:
    is_unequal = isinstance(part, Condition) and part.key[0] == "zero" and not part.holds
    return is_unequal and any(symbols_of(size) == symbols_of(length) for size in sizes_in(part))


def _rounds_down(count: Dim) -> bool:
    atoms = [] if isinstance(count, int) else [atom for term in count.terms for atom in term]
    return any(isinstance(atom, Apply) and atom.function == "floordiv" for atom in atoms)


def _has_masked_twin(survey: Survey, access: Access, limit: Limit) -> bool:
    """`if EVEN: store(...)`, `else: store(..., mask)`, where we could not work the flag out."""
    return not access.is_reached and any(
        other.kind == access.kind
        and other.offset == access.offset
        and other.buffer is access.buffer
        and any(walk.limit and walk.limit.bound == limit.bound for walk in survey.walks(other))
        for other in survey.accesses
    )

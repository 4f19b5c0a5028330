"""Accesses that leave their tensor: at the sizes that are given, or else at those of a trial."""

from __future__ import annotations

from kernelsight.interpreter.core.conditions import Condition, Truth
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks import capacity, partial_tiles
from kernelsight.kernels.checks.survey import VERBS, Survey, name_of, tensor_of
from kernelsight.kernels.checks.tiling import tilings
from kernelsight.kernels.checks.walks import Limit, linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.indexing.evaluation import Point
from kernelsight.kernels.indexing.footprints import space_of
from kernelsight.kernels.indexing.search import NO
from kernelsight.kernels.indexing.space import Space
from kernelsight.kernels.lanes import LANES, compared, conjuncts, sizes_in
from kernelsight.sizes import (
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
    symbols_of,
)
from kernelsight.tensors.tensor import numel


def check(survey: Survey) -> None:
    undecided = []
    for access in survey.accesses:
        if fault := past_tensor(survey, access):
            survey.report(fault, access.site)
        elif access.is_reached and access.buffer:
            undecided.append(access)
    tiles = tilings(survey)
    if partial_tiles.check(survey, undecided, tiles):
        return
    survey.launch.proved_in_bounds = _is_proved(survey)
    if not survey.launch.proved_in_bounds:
        capacity.check(survey, undecided, tiles)


def _is_proved(survey: Survey) -> bool:
    """Whether no access can leave its tensor, whatever positive sizes the launcher admits."""
    accesses = survey.accesses
    if survey.launch.is_cut_short or not 0 < len(accesses) == len(survey.execution.accesses):
        return False
    rooms = [room for access in accesses if (room := capacity.room_of(survey, access)) is not None]
    pairs = zip(accesses, rooms, strict=False)
    return len(rooms) == len(accesses) and all(space_of(survey, each).leaves(n) == NO for each, n in pairs)


def past_tensor(survey: Survey, access: Access) -> Fault | None:
    """The fault of an access that leaves a tensor of known size."""
    tensor = tensor_of(access)
    if tensor is None or not access.is_reached or tensor.storage.dtype.itemsize != tensor.dtype.itemsize:
        return None
    # Reaching past a view into the rest of its storage is a common and legal trick.
    room = survey.facts.dim(tensor.storage.elements)
    if not isinstance(room, int):
        return None
    is_whole = survey.facts.dim(numel(tensor.shape)) == room
    space = space_of(survey, access)
    farthest = _at_last_row(survey, access) if is_whole else space.offset
    if space.find(compared("ge", farthest, room)).found:
        extreme = space.highest(farthest)
    elif space.find(compared("lt", farthest, 0 if is_whole else -room)).found:
        extreme = space.lowest(farthest)
    else:
        return None
    if extreme is None:
        return None
    detail = f"This {VERBS[access.kind]} element {extreme.value:,} of {name_of(access)}, which has {room:,}"
    related = survey.execution.passed(access.buffer)
    if farthest == access.offset:
        return Fault("out-of-bounds", detail + _in_program(survey, access, extreme.point), related=related)
    detail += ", if its last row is picked"
    return Fault("out-of-bounds", detail, Assumption(Assumed.TYPICAL), related=related)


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


def _in_program(survey: Survey, access: Access, point: Point) -> str:
    axes = survey.execution.program_ids[: len(survey.launch.grid or ())]
    if symbols_of(access.offset or 0).isdisjoint(axes):
        return ""
    return f", in program ({', '.join(str(point.get(axis, 0)) for axis in axes)})"


def may_be_ragged(survey: Survey, limit: Limit, length: Dim, ranges: dict[Atom, Dim]) -> bool:
    """Whether the last block can reach past the limit. With sizes that are not known, a mask implies so."""
    last = limit.start + length - 1
    if isinstance(limit.bound, int) and isinstance(length, int):
        indices = {index: count for index, count in ranges.items() if isinstance(index, Symbol)}
        return bool(Space(indices).find(compared("ge", last, limit.bound)).found)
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

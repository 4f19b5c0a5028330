"""A grid that does not match the way in which the kernel divides its data."""

from __future__ import annotations

import ast
from collections import Counter

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks import swapped
from kernelsight.kernels.checks.samples import samples_around
from kernelsight.kernels.checks.survey import Survey, name_of
from kernelsight.kernels.checks.walks import Limit, Walk, limits_in
from kernelsight.kernels.execution import Access
from kernelsight.kernels.indexing.footprints import gap, space_of
from kernelsight.kernels.indexing.space import Space, reading
from kernelsight.kernels.lanes import LANE_SET, compared
from kernelsight.sizes import (
    UNINTENDED,
    Dim,
    Kind,
    Symbol,
    cdiv,
    pretty,
    product,
    symbols_of,
)
from kernelsight.source.file import lines_of
from kernelsight.trials.evaluation import Sample
from kernelsight.witness import Symptom


def check(survey: Survey) -> bool:
    if swapped.check(survey):
        return True
    if survey.launch.grid is None:
        return False
    counts = Counter((access.buffer, access.kind) for access in survey.execution.accesses)
    asked = set()
    for access in survey.accesses:
        if not access.is_reached or counts[access.buffer, access.kind] > 1:
            continue
        walks = [walk for walk in survey.walks(access) if walk.limit]
        limits = [walk.limit for walk in walks if walk.limit and _bounds_an_axis(survey, access, walk)]
        # Each masked axis on its own, and then the tiles that a store makes of them together.
        groups = [[limit] for limit in limits]
        if access.kind == "store" and len(tiled := _tiled(survey, access, limits)) > 1:
            groups.append(tiled)
        for group in groups:
            key = tuple(group), access.shape, access.place.loops
            if key not in asked and (fault := _missed(survey, access, group)) and not _is_repeated(survey):
                survey.report(fault, survey.launch.site)
                return True
            asked.add(key)
    return False


def _bounds_an_axis(survey: Survey, access: Access, walk: Walk) -> bool:
    """Not if an index that the mask leaves out steps on along it: then the mask is at fault, not the grid."""
    assert walk.limit
    tile = survey.ranges(access.shape, ())[walk.limit.lane] * walk.stride
    is_continued = any(each.stride == tile and each.walker not in LANE_SET for each in survey.walks(access))
    return not is_continued and survey.spans(access, walk.limit.bound, walk.stride)


def _tiled(survey: Survey, access: Access, limits: list[Limit]) -> list[Limit]:
    """The limits that program ids alone move. Tiles on a diagonal are meant, unless a grid axis is idle."""
    if _idle_axes(survey):
        limits = limits_in(access.mask)
    ids = set(survey.execution.program_ids)
    tiled = {each.lane: each for each in limits if (moving := _indices(each.start)) and moving <= ids}
    is_diagonal = len({each.start for each in tiled.values()}) < len(tiled)
    return [] if is_diagonal and not _idle_axes(survey) else list(tiled.values())


def _indices(size: Dim) -> set[Symbol]:
    return {symbol for symbol in symbols_of(size) if symbol.kind is Kind.INDEX}


def _idle_axes(survey: Survey) -> list[int]:
    return [axis for axis, n in enumerate(survey.grid) if n != 1 and axis not in survey.execution.axes_read]


def _is_repeated(survey: Survey) -> bool:
    """A launch in a loop of the host may cover one stretch each time."""
    line = getattr(survey.launch.site.node, "lineno", 0)
    return any(isinstance(node, ast.For | ast.While) and line in lines_of(node) for node in survey.host_nodes)


def _positions(survey: Survey, access: Access, limits: list[Limit]) -> Space:
    """The masked positions that the launch comes to, numbered row by row, whatever else the kernel tests."""
    offset: Dim = 0
    for limit in limits:
        offset = offset * limit.bound + limit.start + limit.lane.size
    tests = [compared("lt", limit.start + limit.lane.size, limit.bound) for limit in limits]
    ranges, used = space_of(survey, access).ranges, _indices(offset)
    for index in reversed(list(ranges)):
        used |= _indices(ranges[index]) if index in used else set()
    return Space({index: n for index, n in ranges.items() if index in used}, (), offset).where(*tests)


def _missed(survey: Survey, access: Access, limits: list[Limit]) -> Fault | None:
    space, total = _positions(survey, access, limits), product(limit.bound for limit in limits)
    free = space.symbols - space.ranges.keys()
    is_moved = any(_indices(limit.start) for limit in limits)
    is_written = all(_is_written(survey, limit) for limit in limits)
    if not is_moved and not is_written:
        return None
    if not free:
        samples: list[Sample] = [{}]
    else:
        # A caller picks its block with the length in mind, and a loop may stop early by design.
        is_by_grid = is_moved and space.ranges.keys() <= {*survey.execution.program_ids, *LANE_SET}
        is_by_grid &= any(symbols_of(length) & free for length in space.ranges.values())
        is_evident = is_by_grid and (is_written or len(limits) > 1) and free <= symbols_of(total)
        if (
            not is_evident
            or any(each.kind is Kind.UNKNOWN for each in free)
            or gap([space], total).found is False
        ):
            return None
        samples = samples_around(survey, space, total)
    answers = [(gap([space.at(each)], reading(each)(total)), each) for each in samples]
    found = next(((answer, each) for answer, each in answers if answer.found and answer.offset), None)
    found = found or next(((answer, each) for answer, each in answers if answer.found and not free), None)
    # What is left out at every size, such as the last block, is left out on purpose.
    if found is None or (free and not any(answer.found is False for answer, _ in answers)):
        return None
    return _explained(survey, access, limits, space.at(found[1]), found[1])


def _explained(
    survey: Survey, access: Access, limits: list[Limit], space: Space, sample: Sample
) -> Fault | None:
    at, name, advice = reading(sample), name_of(access), None
    bounds = [at(limit.bound) for limit in limits]
    if len(limits) == 1:
        last = space.highest()
        reach = last.value + 1 if last else 0
        # Gaps before the end come from how the kernel steps, and more programs would not fill them.
        if reach == bounds[0] or (last is None and space.find().found is None):
            return None
        detail = (
            f"The launch reaches only {reach:,} of the {pretty(bounds[0])} positions along an axis of {name}"
        )
    elif idle := _idle_axes(survey):
        detail = f"Nothing reads grid axis {idle[0]}, so some tiles of {name} are never written"
        advice = f"Use program_id({idle[0]}) for the row or the column."
    else:
        lengths = survey.ranges(access.shape, ())
        tiles = product(
            cdiv(bound, at(lengths[each.lane])) for each, bound in zip(limits, bounds, strict=True)
        )
        programs = product(n for index, n in space.ranges.items() if index not in LANE_SET)
        detail = f"The launch's {pretty(programs)} programs miss some of the {pretty(tiles)} tiles of {name}"
    free = sorted(symbols_of(product(limit.bound for limit in limits)), key=lambda symbol: symbol.serial)
    sizes = ", ".join(f"{pretty(symbol.size)}={at(symbol.size)}" for symbol in free)
    stores = (each for each in survey.accesses if each.kind == "store" and each.mask == access.mask)
    buffer = next(stores, access).buffer
    return Fault(
        "grid-mismatch",
        detail + (f", for {sizes}" if sizes else ""),
        UNINTENDED,
        advice=advice,
        related=[access.site.note(f"this access is masked at {', '.join(pretty(e.bound) for e in limits)}")],
        witness=survey.witness(
            Symptom("unwritten", parameter=(buffer and buffer.name) or ""), sample or None
        ),
    )


def _is_written(survey: Survey, limit: Limit) -> bool:
    """The author's own mask shows that the axis may end inside a block; a descriptor's shows nothing."""
    return any(written[1:] == limit[1:] for _, written in survey.tested_limits)

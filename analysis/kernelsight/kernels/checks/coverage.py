"""A grid that does not match the way in which the kernel divides its data."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.checks.sampling import corners
from kernelsight.kernels.checks.survey import Survey, name_of
from kernelsight.kernels.checks.walks import Limit, Walk, limits_in, linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import LANE_SET
from kernelsight.sizes import (
    UNINTENDED,
    Apply,
    Atom,
    Dim,
    Kind,
    Size,
    cdiv,
    exact_quotient,
    floordiv,
    pretty,
    product,
    symbols_of,
)
from kernelsight.sizes.polynomial import terms_of
from kernelsight.source.file import lines_of


class Need(NamedTuple):
    """What the kernel expects of one grid axis: this many programs, or with `divides` a multiple."""

    programs: Dim
    divides: bool
    site: Site

    def is_met_by(self, length: Dim) -> bool:
        return exact_quotient(length, self.programs) is not None if self.divides else length == self.programs


def check(survey: Survey) -> bool:
    return _axes_swapped(survey) or _leaves_a_gap(survey) or _axis_ignored(survey)


def _needs(survey: Survey, pid: Atom) -> Iterator[Need]:
    for access in survey.accesses:
        for walk in survey.walks(access):
            parts = linear(walk.limit.start) if walk.limit else None
            if walk.limit and parts and list(parts[0]) == [pid]:
                yield Need(survey.size(cdiv(walk.limit.bound, parts[0][pid])), False, access.site)
            elif walk.walker is pid:
                lengths = [length for length, stride in survey.axes(access) if stride == walk.stride]
                yield from (Need(length, False, access.site) for length in lengths if length != 1)
            for atom in (walk.walker, *(parts[0] if parts else ())):
                is_split = isinstance(atom, Apply) and atom.function in ("mod", "floordiv")
                if is_split and isinstance(atom, Apply) and atom.arguments[0] == pid.size:
                    yield Need(atom.arguments[1], True, access.site)


def _is_known(size: Dim) -> bool:
    return all(symbol.kind is not Kind.UNKNOWN for symbol in symbols_of(size))


def _is_flattened(need: Need, length: Dim) -> bool:
    """`B * H` programs, for a kernel that takes a program id apart with `// H` and `% H`."""
    return need.divides and length != need.programs and _is_known(length)


def _axes_swapped(survey: Survey) -> bool:
    rank = len(survey.launch.grid or ())
    if rank < 2:
        return False
    needs = [list(_needs(survey, pid)) for pid in survey.execution.program_ids[:rank]]
    for own, other in permutations(range(rank), 2):
        given, elsewhere = survey.grid[own], survey.grid[other]
        if any(need.is_met_by(survey.grid[axis]) for axis in (own, other) for need in needs[axis]):
            continue
        fitting = [need for need in needs[own] if need.is_met_by(elsewhere)]
        mirrored = any(need.is_met_by(given) for need in needs[other])
        # One number that happens to fit is no evidence, and neither is an unknown that fails to.
        evident = [need for need in fitting if mirrored or isinstance(need.programs, Size)]
        if evident and (mirrored or _is_known(given) or _is_flattened(evident[0], elsewhere)):
            need = evident[0]
            wanted = f"a multiple of {pretty(need.programs)}" if need.divides else pretty(need.programs)
            fault = Fault(
                "grid-mismatch",
                f"The kernel expects {wanted} programs on grid axis {own}, which has {pretty(given)}; "
                f"axis {other} has {pretty(elsewhere)}",
                UNINTENDED,
                advice=f"Swap axes {min(own, other)} and {max(own, other)} of the grid.",
                related=[need.site.note(f"this access divides its data by program_id({own})")],
            )
            survey.report(fault, survey.launch.site)
            return True
    return False


def _axis_ignored(survey: Survey) -> bool:
    """One program id picks both the row and the column of a tile, and another is never asked for."""
    execution = survey.execution
    unread = [
        axis for axis, length in enumerate(survey.grid) if length != 1 and axis not in execution.axes_read
    ]
    if not unread or survey.launch.grid is None:
        return False
    for access in survey.accesses:
        limits = {limit.lane: limit for limit in limits_in(access.mask)}
        starts = [list(parts[0]) for limit in limits.values() if (parts := linear(limit.start))]
        for axis, pid in enumerate(execution.program_ids):
            if access.kind == "store" and access.is_reached and starts.count([pid]) > 1:
                fault = Fault(
                    "grid-mismatch",
                    f"Nothing reads grid axis {unread[0]}, and program_id({axis}) picks both the row and the "
                    f"column, so only the diagonal tiles of {name_of(access)} are written",
                    UNINTENDED,
                    advice=f"Use program_id({unread[0]}) for one of them.",
                    related=[access.site.note("it is written here")],
                )
                survey.report(fault, survey.launch.site)
                return True
    return False


def _is_repeated(survey: Survey) -> bool:
    """A launch in a loop of the host may cover one stretch each time."""
    line = getattr(survey.launch.site.node, "lineno", 0)
    return any(isinstance(node, ast.For | ast.While) and line in lines_of(node) for node in survey.host_nodes)


def _leaves_a_gap(survey: Survey) -> bool:
    if survey.launch.grid is None:
        return False
    counts = Counter((access.buffer, access.kind) for access in survey.execution.accesses)
    for access in survey.accesses:
        if not access.is_reached or counts[access.buffer, access.kind] > 1:
            continue
        if (fault := _short_axis(survey, access) or _missing_tiles(survey, access)) and not _is_repeated(
            survey
        ):
            survey.report(fault, survey.launch.site)
            return True
    return False


def _short_axis(survey: Survey, access: Access) -> Fault | None:
    for walk in survey.walks(access):
        reach = walk.limit and _reach(survey, access, walk.limit)
        if not walk.limit or not reach or _is_continued(survey, access, walk, walk.limit):
            continue
        if survey.spans(access, walk.limit.bound, walk.stride):
            bound = pretty(walk.limit.bound)
            unless = "" if isinstance(reach, int) else ", unless the blocks divide it"
            return Fault(
                "grid-mismatch",
                f"The launch reaches only {pretty(reach)} of the {bound} positions along an axis of "
                f"{name_of(access)}{unless}",
                UNINTENDED,
                related=[access.site.note(f"this access is masked at {bound}")],
            )
    return None


def _is_continued(survey: Survey, access: Access, walk: Walk, limit: Limit) -> bool:
    """An index that the mask leaves out steps on along the same axis: the mask is at fault, not the grid."""
    tile = survey.ranges(access.shape, ())[limit.lane] * walk.stride
    return any(other.stride == tile and other.walker not in LANE_SET for other in survey.walks(access))


def _missing_tiles(survey: Survey, access: Access) -> Fault | None:
    """One program id that is taken apart into a row and a column of tiles, in whatever order."""
    walks = [walk for walk in survey.walks(access) if walk.limit and walk.limit.start != 0]
    if access.kind != "store" or len(walks) < 2:
        return None
    limits = [walk.limit for walk in walks if walk.limit]
    used = set[Atom]().union(*(symbols_of(limit.start) for limit in limits))
    is_split = all(
        any(isinstance(a, Apply) for term in terms_of(each.start) for a in term) for each in limits
    )
    if not is_split or len(used) != 1 or not used <= set(survey.execution.program_ids):
        return None
    ranges = survey.ranges(access.shape, ())
    programs, tiles = ranges[used.pop()], product([cdiv(each.bound, ranges[each.lane]) for each in limits])
    if not isinstance(programs, int) or not isinstance(tiles, int) or programs >= tiles:
        return None
    if len({each.start for each in limits}) < len(limits) or not all(
        survey.spans(access, limit.bound, walk.stride) for walk, limit in zip(walks, limits, strict=True)
    ):
        return None
    return Fault(
        "grid-mismatch",
        f"The launch has {programs:,} programs for the {tiles:,} tiles of {name_of(access)}",
        UNINTENDED,
        related=[access.site.note("each program writes one tile here")],
    )


def _reach(survey: Survey, access: Access, limit: Limit) -> Dim | None:
    """How far the launch gets along a masked axis, if that falls short of the mask."""
    ranges = survey.ranges(access.shape, access.place.loops)
    length, parts = ranges[limit.lane], linear(limit.start)
    # The ends of the ranges give the farthest position only where it grows with every index.
    if parts is None or any(isinstance(atom, Apply) for atom in parts[0]):
        return None
    if isinstance(limit.bound, int):
        if not all(isinstance(ranges.get(atom), int) for atom in parts[0]):
            return None
        reached = [value + 1 for value, _ in corners(limit.start + limit.lane.size, True, ranges)]
        is_short = reached and max(reached) < limit.bound
        return max(reached) if is_short and (parts[0] or _is_written(survey, limit)) else None
    for atom, step in parts[0].items():
        count = ranges.get(atom)
        is_floor = count == floordiv(limit.bound, step) and not survey.facts.is_multiple(limit.bound, step)
        if len(parts[0]) == 1 and step == length and is_floor and atom in survey.execution.program_ids:
            is_evident = _is_written(survey, limit) and not _is_chosen_to_fit(survey, step)
            return floordiv(limit.bound, step) * step if is_evident else None
    return None


def _is_chosen_to_fit(survey: Survey, block: Dim) -> bool:
    """A block size that the caller passes, or that the host works out, is picked with the length in mind."""
    return not isinstance(survey.size(block), int)


def _is_written(survey: Survey, limit: Limit) -> bool:
    """The author's own mask shows that the axis may end inside a block; a descriptor's shows nothing."""
    return any(written[1:] == limit[1:] for _, written in survey.tested_limits)

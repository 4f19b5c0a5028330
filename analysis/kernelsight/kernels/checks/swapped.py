"""A grid whose axes are in another order than the one in which the kernel reads them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import linear
from kernelsight.sizes import (
    UNINTENDED,
    Apply,
    Atom,
    Dim,
    Kind,
    Size,
    cdiv,
    exact_quotient,
    pretty,
    symbols_of,
)


class Need(NamedTuple):
    """What the kernel expects of one grid axis: this many programs, or with `divides` a multiple."""

    programs: Dim
    divides: bool
    site: Site

    def is_met_by(self, length: Dim) -> bool:
        return exact_quotient(length, self.programs) is not None if self.divides else length == self.programs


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


def check(survey: Survey) -> bool:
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

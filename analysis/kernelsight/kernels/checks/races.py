"""Programs of one launch that write the same address, or read what another writes. They run in no order."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kernelsight.interpreter.core.conditions import both
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.sources import Sources
from kernelsight.kernels.checks.survey import Survey, name_of
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import compared, conjuncts, sizes_in
from kernelsight.sizes import PRECONDITION, TRIAL, Dim, Kind, Symbol, pretty, symbols_of
from kernelsight.trials.evaluation import Sample
from kernelsight.witness import Symptom

Program = tuple[int, int, int]
_sources_in = lru_cache(maxsize=8)(Sources)


class Meeting(NamedTuple):
    """Two programs that come to one address, and sizes for which they do."""

    programs: tuple[Program, Program]
    sample: Sample

    @property
    def axis(self) -> int:
        """A grid axis on which they differ."""
        return next(
            axis for axis, (one, other) in enumerate(zip(*self.programs, strict=True)) if one != other
        )


def check(survey: Survey) -> None:
    # An exchange is how programs take a lock, and so order themselves.
    is_locked = any(each.kind == "atomic" and each.is_repeatable for each in survey.execution.accesses)
    if survey.launch.grid is None or is_locked:
        return
    reported = set()
    for store in survey.accesses:
        if store.kind == "store" and store.is_reached and store.buffer not in reported:
            faults = [_written_twice(survey, store, meeting) for meeting in _meetings(survey, store)]
            if faults:
                survey.report(min(faults, key=lambda fault: TRIAL not in fault.assumes), store.site)
                reported.add(store.buffer)


def _symbols(access: Access) -> set[Symbol]:
    """All that decides which addresses an access comes to."""
    sizes: list[Dim] = [access.offset or 0, *sizes_in(both(access.mask, access.place.active))]
    sizes += [size for loop in access.place.loops for size in (loop.trips, loop.start)]
    return set[Symbol]().union(*map(symbols_of, sizes))


def _meetings(survey: Survey, store: Access) -> Iterator[Meeting]:
    symbols = _symbols(store)
    tests = list(conjuncts(both(store.mask, store.place.active)))
    if any(each.kind is Kind.UNKNOWN for each in symbols) or not all(map(_is_arithmetic, tests)):
        return
    for axis, (pid, length) in enumerate(zip(survey.execution.program_ids, survey.grid, strict=True)):
        if pid in symbols or length == 1 or any(each.kind is Kind.UNKNOWN for each in symbols_of(length)):
            continue
        if (sample := survey.sample(compared("gt", length, 1))) is not None:
            yield Meeting(((0, 0, 0), (int(axis == 0), int(axis == 1), int(axis == 2))), sample)


def _is_arithmetic(test: object) -> bool:
    key = getattr(test, "key", ("",))
    return all(map(_is_arithmetic, key[1:])) if key[0] == "all" else key[0] in ("zero", "nonnegative")


def _written_twice(survey: Survey, store: Access, meeting: Meeting) -> Fault:
    axis, name = meeting.axis, name_of(store)
    load = _varying_input(survey, store, survey.execution.program_ids[axis])
    length = pretty(survey.grid[axis])
    unless = "" if isinstance(survey.grid[axis], int) else f", unless {length} is 1"
    related = [survey.launch.site.note(f"grid axis {axis} has {length} programs")]
    if load is None:
        detail = f"Every program along grid axis {axis} writes the same elements of {name}{unless}"
        advice = f"If their values agree, write only where program_id({axis}) is 0."
    elif load.buffer is store.buffer:
        detail = f"Programs along grid axis {axis} read and update the same elements of {name}{unless}"
        advice = "Use an atomic, or let only one of them update it."
    else:
        detail = f"Programs along grid axis {axis} write different values to one element of {name}{unless}"
        advice = None
    related += [load.site.note("the value comes from here")] if load else []
    symptom = Symptom("race", parameter=(store.buffer and store.buffer.name) or "", programs=meeting.programs)
    return Fault(
        "program-race",
        detail,
        PRECONDITION if load is None else TRIAL,
        advice=advice,
        related=related,
        witness=survey.witness(symptom, meeting.sample),
        precondition=f"the programs that write one element of {name} agree on its value",
    )


def _varying_input(survey: Survey, store: Access, pid: Symbol) -> Access | None:
    """A load behind the stored value that gives each program something else."""
    function = survey.launch.kernel.function.node
    sources = (
        _sources_in(function).of_stored(store.site.node) if isinstance(function, ast.FunctionDef) else None
    )
    loads = (each for each in survey.accesses if each.kind == "load" and each.site.node in (sources or ()))
    for load in loads:
        is_update = load.buffer is store.buffer and load.offset == store.offset and not store.is_repeatable
        if load.is_reached and (is_update or pid in symbols_of(load.offset or 0)):
            return load
    return None

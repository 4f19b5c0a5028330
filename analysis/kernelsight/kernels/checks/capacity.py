"""Tensors of open size that hold less than a launch addresses, as a trial shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.block import Buffer
from kernelsight.kernels.checks.survey import VERBS, Survey, name_of, tensor_of
from kernelsight.kernels.checks.tiling import Tiling, as_for, tilings
from kernelsight.kernels.execution import Access
from kernelsight.kernels.indexing.footprints import space_of
from kernelsight.kernels.indexing.space import Space, is_arithmetic, symbols_in
from kernelsight.kernels.lanes import compared
from kernelsight.sizes import (
    PRECONDITION,
    TRIAL,
    Dim,
    Kind,
    Symbol,
    mod,
    pretty,
    symbols_of,
)
from kernelsight.sizes.polynomial import applications_in
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.tensors.tensor import Tensor, numel
from kernelsight.trials.evaluation import Sample, size_at
from kernelsight.witness import Symptom

USUAL_BLOCK = 64
WHOLE_LENGTH = 256


class Excess(NamedTuple):
    """An offset outside the tensor, at these sizes."""

    sample: Sample
    offset: int
    room: int


def room_of(survey: Survey, access: Access) -> Dim | None:
    """How many elements lie behind the pointer, if the tensor has no gaps."""
    tensor = tensor_of(access)
    if (
        tensor is None
        or not tensor.contiguous
        or (access.buffer and access.buffer.element.itemsize != tensor.dtype.itemsize)
    ):
        return None
    return survey.facts.dim(numel(tensor.shape))


def check(survey: Survey, accesses: Sequence[Access]) -> None:
    tiles = tilings(survey)
    seen: set[object] = set()
    reported: set[Buffer | None] = set()
    for access in accesses:
        room, tensor = room_of(survey, access), tensor_of(access)
        if tensor is None or room is None or isinstance(room, int) or access.buffer in reported:
            continue
        space = space_of(survey, access)
        key = (room, space.offset, space.tests)
        if (
            key in seen
            or survey.facts.dim(tensor.storage.elements) != room
            or not _is_known(survey, space, room)
        ):
            continue
        seen.add(key)
        if _explain(survey, access, space, room, tiles):
            reported.add(access.buffer)


def _is_known(survey: Survey, space: Space, room: Dim) -> bool:
    given = (space.symbols | symbols_of(room)) - space.ranges.keys()
    return all(map(is_arithmetic, space.tests)) and not any(
        symbol.kind is Kind.UNKNOWN or isinstance(symbol, StrideSymbol) for symbol in given
    )


def _deciding(space: Space) -> set[Symbol]:
    """The host's sizes on which the offsets depend."""
    found = set(symbols_of(space.offset))
    for _ in space.ranges:
        indices = found & space.ranges.keys()
        found = found.union(*[symbols_of(space.ranges[index]) for index in indices])
        found = found.union(*[symbols_in(test) for test in space.tests if symbols_in(test) & indices])
    return found - space.ranges.keys()


def _excess(space: Space, room: Dim, sample: Sample | None) -> Excess | None:
    elements = None if sample is None else size_at(room, sample)
    if sample is None or not elements:
        return None
    concrete = space.at(sample)
    answer = concrete.leaves(elements)
    if not answer.found:
        return None
    extreme = concrete.highest()
    extreme = extreme if extreme and extreme.value >= elements else concrete.lowest()
    return Excess(sample, extreme.value, elements) if extreme else None


def _explain(survey: Survey, access: Access, space: Space, room: Dim, tiles: list[Tiling]) -> bool:
    """Sizes that differ only because a trial is free to choose them are no fault, so each needs a reason."""
    lengths = frozenset[Symbol]().union(*[symbols_of(tile.length) for tile in tiles])
    pitches = frozenset[Symbol]().union(*[symbols_of(tile.pitch) for tile in tiles])
    blocks = {s for s in pitches if s not in lengths or any(tile.pitch == s.size for tile in tiles)}
    deciding, own = _deciding(space), symbols_of(room)
    foreign = deciding - own - blocks
    near = next(iter(survey.samples()), {}) | {symbol: symbol.default or USUAL_BLOCK for symbol in blocks}
    if not foreign and own <= deciding | blocks:
        whole = near | {symbol: WHOLE_LENGTH for symbol in deciding - blocks if symbol.default is None}
        awkward = _excess(space, room, survey.sampler.sample(near=near))
        if awkward and (awkward.offset < 0 or _excess(space, room, survey.sampler.sample(near=whole))):
            _report_access(survey, access, awkward, room)
            return True
        return bool(awkward) and _rounded_down(survey, access, space, room, tiles, near)
    tensor = tensor_of(access)
    lacking = (own - deciding) or own & blocks
    if (
        len(foreign) != 1
        or len(lacking) != 1
        or not tensor
        or not tensor.storage.blank_in
        or access.kind == "load"
    ):
        return False
    (needed,), (taken,) = foreign, lacking
    excess = _excess(space, room, survey.sampler.sample(near=near | {needed: near.get(taken, 1) + 2}))
    if excess is None or not (
        taken in blocks or _are_apart(survey, space, room, needed, taken, excess.sample)
    ):
        return False
    _report_allocation(
        survey,
        access,
        excess,
        f"is sized by {pretty(taken.size)} where the kernel goes by {pretty(needed.size)}",
        needed.size + taken.size,
    )
    return True


def _are_apart(
    survey: Survey, space: Space, room: Dim, needed: Symbol, taken: Symbol, sample: Sample
) -> bool:
    """Whether two sizes are not two names for one: they are axes of one tensor, or unequal where it fits."""
    for value in map(survey.frame.force, survey.launch.arguments.values()):
        if isinstance(value, Tensor) and {needed.size, taken.size} <= set(survey.facts.shape(value.shape)):
            return True
    fitting = sample | {needed: sample[taken] + 1}
    extreme = space.at(fitting).highest()
    return extreme is not None and extreme.value + 1 == size_at(room, fitting)


def _rounded_down(
    survey: Survey, access: Access, space: Space, room: Dim, tiles: list[Tiling], near: Sample
) -> bool:
    """One entry for each whole tile, where the partial tile needs one too."""
    tensor = tensor_of(access)
    divisions = {atom.arguments for atom in applications_in(room) if atom.function == "floordiv"}
    for tile in tiles if tensor and tensor.storage.blank_in else ():
        if (tile.length, tile.pitch) in divisions:
            sample = survey.sampler.sample(compared("ne", mod(tile.length, tile.pitch), 0), near=near)
            if excess := _excess(space, room, sample):
                condition = f"{pretty(tile.length)} is a multiple of {pretty(tile.pitch)}"
                unless = "" if tile.shown_by == "mask" else condition
                _report_allocation(
                    survey,
                    access,
                    excess,
                    f"has no room for the last tile unless {condition}",
                    tile.length,
                    unless,
                )
                return True
    return False


def _report_access(survey: Survey, access: Access, excess: Excess, room: Dim) -> None:
    assert access.buffer
    detail = (
        f"This {VERBS[access.kind]} element {excess.offset:,} of {name_of(access)}, which has "
        f"{excess.room:,}{as_for(excess.sample, room)}"
    )
    fault = Fault(
        "out-of-bounds",
        detail,
        TRIAL,
        advice="Give the mask a lower bound."
        if excess.offset < 0
        else "Keep the index below the length of its axis.",
        related=survey.execution.passed(access.buffer),
        witness=survey.witness(Symptom("stray access", parameter=access.buffer.name or ""), excess.sample),
    )
    survey.report(fault, access.site)


def _report_allocation(
    survey: Survey, access: Access, excess: Excess, why: str, about: Dim, precondition: str = ""
) -> None:
    assert access.buffer
    detail = (
        f"{name_of(access)} {why}: the kernel {VERBS[access.kind]} element {excess.offset:,} of "
        f"{excess.room:,}{as_for(excess.sample, about)}"
    )
    fault = Fault(
        "out-of-bounds",
        detail,
        PRECONDITION if precondition else TRIAL,
        advice="Allocate as much as the kernel addresses.",
        related=[access.site.note(f"it {VERBS[access.kind]} past the end here")],
        witness=survey.witness(Symptom("stray access", parameter=access.buffer.name or ""), excess.sample),
        precondition=precondition,
    )
    survey.report(fault, survey.launch.site)

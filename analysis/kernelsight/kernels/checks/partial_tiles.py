"""Accesses that pass the end of an axis when its last tile is partial."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.survey import VERBS, Survey, name_of, tensor_of
from kernelsight.kernels.checks.tiling import (
    USUAL_BLOCK,
    Tiling,
    as_for,
    divisibility,
    factors,
    lane_strides,
    stray_witness,
    stride_of,
)
from kernelsight.kernels.checks.walks import Limit, includes, limits_in, linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.indexing.footprints import space_of
from kernelsight.kernels.indexing.space import Space, is_arithmetic, reading, symbols_in
from kernelsight.kernels.lanes import compared, conjuncts
from kernelsight.kernels.memory_repairs import asserted, masked
from kernelsight.results import Fix
from kernelsight.sizes import (
    PRECONDITION,
    TRIAL,
    Atom,
    Dim,
    Kind,
    Size,
    Symbol,
    exact_quotient,
    mod,
    pretty,
    substitute,
    symbols_of,
)
from kernelsight.sizes.contents import as_element
from kernelsight.sizes.polynomial import from_terms, terms_of
from kernelsight.tensors.tensor import numel
from kernelsight.trials.evaluation import Sample, size_at

SHORT_LENGTH = 19


class Reach(NamedTuple):
    """Where an access is along a tiled axis."""

    position: Dim
    stride: Dim
    lane: Atom | None


def check(survey: Survey, accesses: Sequence[Access], tiles: Sequence[Tiling]) -> bool:
    """Reports each length once, at a write if one passes it."""
    pairs = [(access, tile) for access in accesses for tile in tiles]
    passed: set[Dim] = set()
    for access, tile in sorted(pairs, key=lambda pair: (not _is_meant(*pair), pair[0].kind == "load")):
        reach = None if tile.length in passed else _reach(survey, access, tile)
        if reach is None or not _has_axis(survey, access, tile, reach.stride):
            continue
        if (sample := _overrunning(survey, access, tile, reach)) is not None:
            passed.add(tile.length)
            survey.report(_fault(survey, access, tile, reach, sample), access.site)
    return bool(passed)


def _is_meant(access: Access, tile: Tiling) -> bool:
    """Whether the kernel shows that it takes a partial tile, and the stray lanes are likely to matter."""
    if access.kind == "atomic":
        return False  # Padding is mostly zero, and adding that changes nothing.
    # A grid that rounds up is a habit as often as a promise, so it takes a stray write.
    return tile.shown_by == "mask" or (tile.shown_by == "grid" and access.kind == "store")


def _reach(survey: Survey, access: Access, tile: Tiling) -> Reach | None:
    """None if the access does not move with the tiles, or if its mask bounds them."""
    offset, steps = access.offset or 0, factors(access.offset or 0)
    if not factors(tile.start).keys() <= steps.keys():
        return None
    ranges = survey.ranges(access.shape, access.place.loops)
    limited = {limit.lane for limit in limits_in(access.mask) if not _is_slip(limit, tile)}
    strides = lane_strides(access)
    for lane, stride in strides.items():
        if lane in limited or ranges.get(lane) != tile.block or not includes(offset, tile.start * stride):
            continue
        # A test of the bare lane is about another index if this one is laid out in whole tiles.
        whole = tile.block * stride
        if tile.start != 0 or {whole, -whole}.isdisjoint(steps.values()):
            return Reach(tile.start + lane.size + _shift(access, tile, stride), stride, lane)
    row = stride_of(tile.start, offset)
    if row is None or row in strides.values() or isinstance(tile.length, int):
        return None
    inside = _inside_tile(access, tile, row)
    return None if inside == 0 else Reach(tile.start + inside, row, None)


def _shift(access: Access, tile: Tiling, stride: Dim) -> Dim:
    """How far the lanes are moved back, as in `W - BLOCK + lane`. A move forward may be to another row."""
    _, rest = linear((access.offset or 0) - tile.start * stride) or ({}, 0)
    own = symbols_of(tile.length) | symbols_of(tile.block)
    parts = (exact_quotient(from_terms({term: n}), stride) for term, n in terms_of(rest).items())
    shift = sum(part for part in parts if part and symbols_of(part) <= own and not _loaded(part))
    return shift if any(n < 0 for n in terms_of(shift).values()) else 0


def _is_slip(limit: Limit, tile: Tiling) -> bool:
    """A test against the tiled length that lets more through: `<=`, or one that leaves out the start."""
    excess = limit.bound - tile.length
    if () in terms_of(tile.length) or not isinstance(excess, int):
        return False
    return excess == 1 if limit.start == tile.start else limit.start == 0 == excess


def _inside_tile(access: Access, tile: Tiling, stride: Dim) -> Dim:
    """The row of a tile that a scalar index picks: by a loop over rows, or a fixed one such as the last."""
    steps, rest = linear(access.offset or 0) or ({}, 0)
    counters = [loop.counter for loop in access.place.loops if loop.counter not in symbols_of(tile.start)]
    inside: Dim = 0
    for counter in counters:
        if steps.get(counter) in (stride, -stride):
            inside = inside + counter.size * (1 if steps[counter] == stride else -1)
    blocks = symbols_of(tile.pitch) | symbols_of(tile.block)
    for term, factor in terms_of(rest).items():
        rows = exact_quotient(from_terms({term: factor}), stride)
        if rows is not None and rows != tile.length and symbols_of(rows) <= blocks:
            inside = inside + rows
    return inside


def _has_axis(survey: Survey, access: Access, tile: Tiling, stride: Dim) -> bool:
    """Whether the buffer's axis of this stride has the tiled length, and not a padded or another one."""
    if declared := [survey.size(step.length) for step in access.window if survey.size(step.stride) == stride]:
        return tile.length in declared
    if _loaded(tile.length):
        # Sequences that are packed end to end have no padding to absorb it.
        starts = (atom.size * stride for atom in _loaded(access.offset or 0) - _loaded(tile.start))
        return any(includes(access.offset or 0, start) for start in starts)
    if survey.spans(access, tile.length, stride):
        return True
    if isinstance(tile.length, int):
        return False
    outer = (step for step in factors(access.offset or 0).values() if step != stride)
    if len(terms_of(tile.length)) > 1 and any(symbols_of(step) & symbols_of(tile.length) for step in outer):
        return False  # A part of a row, such as all but its last element.
    for other in survey.accesses:
        if other.buffer is access.buffer and other.is_reached:
            bounds = [
                walk.limit.bound for walk in survey.walks(other) if walk.limit and walk.stride == stride
            ]
            if bounds:
                return tile.length in bounds
    tensor = tensor_of(access)
    if tensor and not symbols_of(survey.facts.dim(numel(tensor.shape))).isdisjoint(symbols_of(tile.length)):
        return False
    if tensor and all(isinstance(length, int) for length in survey.facts.shape(tensor.shape)):
        return False
    # A vector that the caller gives, which nothing else describes, is as long as the index that walks it.
    others = factors(access.offset or 0).keys() - factors(tile.start).keys()
    is_own_block = tile.start != 0 or not symbols_of(tile.block).isdisjoint(symbols_of(tile.length))
    return is_own_block and len(others) <= 1 and not (tensor and tensor.storage.blank)


def _loaded(size: Dim) -> set[Atom]:
    return {atom for term in terms_of(size) for atom in term if as_element(atom)}


def _short_sequence(tile: Tiling) -> Callable[[Dim], Dim]:
    """Puts in the first tile of a first sequence, if the kernel loads where those are."""
    terms = terms_of(tile.length)
    values: dict[Atom, Dim] = dict.fromkeys(_loaded(tile.start), 0)
    values |= {atom: SHORT_LENGTH if terms.get((atom,)) == 1 else 0 for atom in _loaded(tile.length)}
    return lambda size: substitute(size, values)


def _along(survey: Survey, access: Access, space: Space, tile: Tiling, reach: Reach) -> Space | None:
    """The part of the access's space that decides its position. None if something unknown may bound it."""
    kept = set(symbols_of(reach.position))
    if not all(map(is_arithmetic, conjuncts(access.mask))):
        return None
    if tile.start != 0 and not all(map(is_arithmetic, space.tests)):
        return None
    tests = [test for test in space.tests if is_arithmetic(test)]
    for _ in space.ranges:
        indices = kept & space.ranges.keys()
        kept = kept.union(*[symbols_of(space.ranges[index]) for index in indices])
        kept = kept.union(*[symbols_in(test) for test in tests if symbols_in(test) & indices])
    lengths = symbols_of(tile.length)
    if factors(tile.start) and not lengths <= kept:
        return None  # The tiles are counted from another size, which may well stop short.
    kept |= lengths
    if any(symbol.kind is Kind.UNKNOWN and symbol not in survey.sampler.symbols for symbol in kept):
        return None
    ranges = {index: count for index, count in space.ranges.items() if index in kept}
    own = [test for test in tests if symbols_in(test) & kept]
    return Space(ranges, tuple(own), reach.position).where(compared("lt", tile.start, tile.length))


def _overrunning(survey: Survey, access: Access, tile: Tiling, reach: Reach) -> Sample | None:
    """Sizes at which the access passes the length, though it would not if the tiles were whole."""
    whole = space_of(survey, access)
    if _loaded(tile.length):
        given = _short_sequence(tile)
        tile = tile._replace(start=given(tile.start), length=given(tile.length))
        whole, reach = whole.changed(given), reach._replace(position=given(reach.position))
        if reach.lane is None or not all(map(is_arithmetic, whole.tests)):
            return None
    space = _along(survey, access, whole, tile, reach)
    if space is None or survey.facts.is_multiple(tile.length, tile.pitch):
        return None

    def passes(sample: Sample) -> bool | None:
        return (
            space.at(sample).find(compared("ge", *map(reading(sample), (reach.position, tile.length)))).found
        )

    left = mod(tile.length, tile.pitch)
    sample = next((each for each in _samples(survey, tile) if passes(each)), None)
    if sample is None or reach.lane:
        return sample
    even = survey.sampler.sample(compared("eq", left, 0), near=sample)
    return sample if even is not None and passes(even) is False else None


def _samples(survey: Survey, tile: Tiling) -> Iterator[Sample]:
    """One element more than a tile, and less than one tile."""
    lengths = symbols_of(tile.length)
    blocks = {
        s: s.default or USUAL_BLOCK
        for s in symbols_of(tile.pitch) | symbols_of(tile.block)
        if s not in lengths
    }
    pitch = size_at(tile.pitch, blocks)
    is_ragged = compared("ne", mod(tile.length, tile.pitch), 0)
    first = next(iter(survey.samples()), {})
    alone = tile.length.atom if isinstance(tile.length, Size) else None
    for length in (pitch + 1, SHORT_LENGTH) if pitch and tile.start != 0 else (SHORT_LENGTH,):
        near = first | blocks | ({alone: length} if isinstance(alone, Symbol) and not alone.default else {})
        if (sample := survey.sampler.sample(is_ragged, near=near)) is not None:
            yield sample


def _fault(survey: Survey, access: Access, tile: Tiling, reach: Reach, sample: Sample) -> Fault:
    length, pitch = pretty(tile.length), tile.pitch
    condition = divisibility(tile.length, pitch)
    example = as_for(sample, tile.length, pitch)
    if _loaded(tile.length):
        condition, example = (
            f"each sequence's length is a multiple of {pretty(pitch)}",
            f", as for {SHORT_LENGTH}",
        )
    if isinstance(tile.length, int):
        detail = (
            f"This {VERBS[access.kind]} {name_of(access)} with no mask on an index that can pass {length}, "
            "the length of that axis"
        )
    else:
        detail = f"This {VERBS[access.kind]} past an axis of {name_of(access)} unless {condition}{example}"
    evidence = {"mask": "the same index is tested here", "grid": "the launch rounds it up here"}
    return Fault(
        "out-of-bounds",
        detail,
        TRIAL
        if _is_meant(access, tile) and (tile.shown_by == "mask" or not survey.is_internal)
        else PRECONDITION,
        advice=None if reach.lane else f"Keep the row below {length}.",
        related=[tile.site.note(evidence.get(tile.shown_by, "the last turn of this loop is partial"))],
        fix=_mask(survey, access, tile, reach) or asserted(survey.frame, survey.launch, tile.length, pitch),
        witness=stray_witness(survey, access, sample),
        precondition=condition,
    )


def _mask(survey: Survey, access: Access, tile: Tiling, reach: Reach) -> Fix | None:
    """The author's own test of this index, added to the access."""
    tests = (
        test
        for test, limit in survey.tested_limits
        if limit == (reach.lane, tile.start, tile.length) and len(test.shape or ()) <= len(access.shape or ())
    )
    return (
        None
        if access.window
        else next(filter(None, (masked(survey.launch, access, test.site) for test in tests)), None)
    )

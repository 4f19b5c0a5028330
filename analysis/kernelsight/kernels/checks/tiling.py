"""The lengths that a kernel cuts into tiles, as its masks, its grid and its loops show them."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import Limit, includes, limits_in, linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import LANE_SET
from kernelsight.sizes import Apply, Atom, Dim, Size, exact_quotient, pretty, symbols_of
from kernelsight.sizes.contents import as_element
from kernelsight.sizes.polynomial import from_terms, terms_of
from kernelsight.trials.evaluation import Sample
from kernelsight.witness import Symptom, Witness

USUAL_BLOCK = 64
"""What a trial passes for a block size that has no default."""


class Tiling(NamedTuple):
    """`start + arange(0, block)` runs along an axis of `length`."""

    start: Dim
    block: Dim
    length: Dim
    shown_by: Literal["mask", "grid", "loop"]
    site: Site

    @property
    def pitch(self) -> Dim:
        """No tile is partial if the length is a multiple of this."""
        steps = [step for step in factors(self.start).values() if step != self.block]
        return next((step for step in steps if not isinstance(step, int) or step > 1), self.block)


def tilings(survey: Survey) -> list[Tiling]:
    """Each once, by the strongest evidence for it."""
    found: dict[tuple[Dim, Dim, Dim], Tiling] = {}
    for each in (*_masked(survey), *_rounded_up(survey), *_rounded_to_power(survey)):
        found.setdefault((each.start, each.block, each.length), each)
    # Whoever picks a chunk's size picks one that its own parts divide.
    chunks = {each.pitch for each in found.values() if each.start != 0}
    chunks.update(length for access in survey.accesses for length in access.shape or ())
    return [each for each in found.values() if isinstance(each.length, int) or each.length not in chunks]


def _masked(survey: Survey) -> Iterator[Tiling]:
    limits = [(test.shape, limit, test.site) for test, limit in survey.tested_limits]
    # A block pointer's boundary check is a test that nobody wrote out.
    limits += [(each.shape, limit, each.site) for each in survey.accesses for limit in limits_in(each.mask)]
    for shape, limit, site in limits:
        block = survey.size(survey.ranges(shape, ()).get(limit.lane, 1))
        # The bound of a walk backwards is mixed up with where that starts.
        if block != 1 and not _falls(limit.start):
            start, length = _parts(limit)
            yield Tiling(start, block, length, "mask", site)


def _falls(size: Dim) -> bool:
    return any(factor < 0 for factor in terms_of(size).values())


def _parts(limit: Limit) -> tuple[Dim, Dim]:
    """The start and the length, without the shift that `start + 16 + lane < T` leaves in its bound."""
    terms = terms_of(limit.bound)
    # A tile whose number was loaded starts at a multiple of that, which also went to the bound's side.
    tiles = {
        term: n for term, n in terms.items() if any(map(as_element, term)) and n < 0 and (n < -1 or term[1:])
    }
    start = limit.start - from_terms(tiles)
    shift = min(terms.get((), 0), 0) if start != 0 and len(terms) > 1 else 0
    return start, limit.bound - from_terms(tiles) - shift


def _rounded_up(survey: Survey) -> Iterator[Tiling]:
    for pid, count in zip(survey.execution.program_ids, survey.grid, strict=True):
        if parts := rounded_up(count):
            yield Tiling(pid.size * parts[1], parts[1], parts[0], "grid", survey.launch.site)
    for loop in {loop.counter: loop for each in survey.accesses for loop in each.place.loops}.values():
        if (parts := rounded_up(loop.trips)) and not factors(parts[0]):
            yield Tiling(loop.counter.size * parts[1], parts[1], parts[0], "loop", loop.site)


def _rounded_to_power(survey: Survey) -> Iterator[Tiling]:
    for block in dict.fromkeys(length for access in survey.accesses for length in access.shape or ()):
        if (length := below_power(block)) is not None:
            yield Tiling(0, block, length, "grid", survey.launch.site)


def below_power(block: Dim) -> Dim | None:
    """The length whose next power of two is `block`."""
    atom = block.atom if isinstance(block, Size) else None
    return atom.arguments[0] if isinstance(atom, Apply) and atom.function == "next_power_of_2" else None


def divisibility(length: Dim, pitch: Dim) -> str:
    """The words for a length that leaves no tile partial."""
    kind = "a power of 2" if below_power(pitch) == length else f"a multiple of {pretty(pitch)}"
    return f"{pretty(length)} is {kind}"


def rounded_up(count: Dim) -> tuple[Dim, Dim] | None:
    """The length and the block, if `count` is how many blocks cover a length."""
    atom = count.atom if isinstance(count, Size) else None
    if not isinstance(atom, Apply) or atom.function not in ("cdiv", "floordiv"):
        return None
    length, block = atom.arguments
    if atom.function == "cdiv":
        return length, block
    return (length - block + 1, block) if includes(length, block - 1) else None


def factors(size: Dim) -> dict[Atom, Dim]:
    """What multiplies each index in `size`."""
    parts = linear(size)
    return parts[0] if parts else {}


def lane_strides(access: Access) -> dict[Atom, Dim]:
    return {index: step for index, step in factors(access.offset or 0).items() if index in LANE_SET}


def stride_of(start: Dim, offset: Dim) -> Dim | None:
    """The stride by which `offset` moves with `start`, if it has one for all of it."""
    own = factors(offset)
    strides = {exact_quotient(own.get(index, 0), step) for index, step in factors(start).items()}
    stride = strides.pop() if len(strides) == 1 else None
    return stride if stride is not None and len(terms_of(stride)) == 1 and not _falls(stride) else None


def stray_witness(survey: Survey, access: Access, sample: Sample | None) -> Witness | None:
    name = access.buffer.name if access.buffer else None
    return survey.witness(Symptom("stray access", parameter=name or ""), sample)


def as_for(sample: Sample, *sizes: Dim) -> str:
    """The end of a sentence, such as ", as for T=65"."""
    symbols = sorted({symbol for size in sizes for symbol in symbols_of(size)}, key=attrgetter("serial"))
    values = [f"{symbol.name}={sample[symbol]}" for symbol in symbols if symbol.name and symbol in sample]
    return f", as for {', '.join(values)}" if values else ""

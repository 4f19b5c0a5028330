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
from kernelsight.sizes import Apply, Atom, Dim, Size, exact_quotient, symbols_of
from kernelsight.sizes.polynomial import from_terms, terms_of
from kernelsight.trials.evaluation import Sample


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
    for each in (*_masked(survey), *_rounded_up(survey)):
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
        if block != 1:
            yield Tiling(limit.start, block, length_of(limit), "mask", site)


def length_of(limit: Limit) -> Dim:
    """The bound without the shifts that arithmetic moved to its side: `T` for `start + 16 + lane < T`."""
    if isinstance(limit.bound, int) or limit.start == 0:
        return limit.bound
    positive = {term: n for term, n in limit.bound.terms.items() if term and n > 0}
    is_shifted = all(not term for term, n in limit.bound.terms.items() if n < 0)
    return from_terms(positive) if is_shifted and limit.bound.terms.get((), 0) < 0 else limit.bound


def _rounded_up(survey: Survey) -> Iterator[Tiling]:
    for pid, count in zip(survey.execution.program_ids, survey.grid, strict=True):
        if parts := rounded_up(count):
            yield Tiling(pid.size * parts[1], parts[1], parts[0], "grid", survey.launch.site)
    for loop in {loop.counter: loop for each in survey.accesses for loop in each.place.loops}.values():
        if (parts := rounded_up(loop.trips)) and not factors(parts[0]):
            yield Tiling(loop.counter.size * parts[1], parts[1], parts[0], "loop", loop.site)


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
    return stride if stride is not None and len(terms_of(stride)) == 1 else None


def as_for(sample: Sample, *sizes: Dim) -> str:
    """The end of a sentence, such as ", as for T=65"."""
    symbols = sorted({symbol for size in sizes for symbol in symbols_of(size)}, key=attrgetter("serial"))
    values = [f"{symbol.name}={sample[symbol]}" for symbol in symbols if symbol.name and symbol in sample]
    return f", as for {', '.join(values)}" if values else ""

"""Whether a tile can reach past the bound of its mask, so that it has padding at all."""

from __future__ import annotations

from kernelsight.interpreter.core.conditions import Condition, Truth
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import Limit, limit_of
from kernelsight.kernels.execution import Loop, Place
from kernelsight.kernels.indexing.space import Space
from kernelsight.kernels.lanes import compared, conjuncts, sizes_in
from kernelsight.sizes import Apply, Atom, Dim, Symbol, bounds, mod, pretty, symbols_of
from kernelsight.sizes.polynomial import terms_of
from kernelsight.trials.evaluation import Sample


def padded_limit(survey: Survey, test: Truth, shape: tuple[Dim, ...], place: Place) -> Limit | None:
    """The bound that a test puts on one axis, if a tile can reach past it."""
    limit = limit_of(survey.truth(test))
    loops = survey.place(place).loops
    ranges = survey.ranges(tuple(map(survey.size, shape)), loops)
    if limit is None or limit.lane not in ranges or limit.bound == 0:
        return None
    walking = (loop for loop in loops if loop.counter in symbols_of(limit.start))
    if not isinstance(limit.bound, int) and not all(_runs_up_to(loop, limit) for loop in walking):
        return None
    return limit if _may_be_ragged(survey, limit, ranges[limit.lane], ranges) else None


def _runs_up_to(loop: Loop, limit: Limit) -> bool:
    """A loop that ends at the program's own rows, as in causal attention, pads only for rows past the end."""
    if isinstance(loop.trips, int):
        return all(factor > 0 for term, factor in terms_of(limit.start).items() if loop.counter in term)
    return symbols_of(limit.bound) <= symbols_of(loop.trips)


def end_of(limit: Limit) -> str:
    """The bound in the user's names, unless the start of the tile has been folded into it."""
    return pretty(limit.bound) if len(terms_of(limit.bound)) == 1 else "the end"


def partial_sample(survey: Survey, limit: Limit, shape: tuple[Dim, ...]) -> Sample | None:
    """Sizes at which the last tile is partial."""
    length = survey.size(survey.ranges(shape, ())[limit.lane])
    return survey.sample(compared("ne", mod(limit.bound, length), 0))


def _may_be_ragged(survey: Survey, limit: Limit, length: Dim, ranges: dict[Atom, Dim]) -> bool:
    """With sizes that are not known, a mask implies that it is."""
    last = limit.start + length - 1
    if isinstance(limit.bound, int) and isinstance(length, int):
        indices = {index: count for index, count in ranges.items() if isinstance(index, Symbol)}
        return bool(Space(indices).find(compared("ge", last, limit.bound)).found)
    if survey.facts.is_multiple(limit.bound, length) or _is_constrained(survey, limit.bound):
        return False
    if limit.start == 0:
        slack = limit.bound - length
        return bounds(slack)[0] < 0 and survey.facts.is_nonnegative(slack) is not True
    counts = [ranges.get(symbol, 1) for symbol in symbols_of(limit.start)]
    return not any(_rounds_down(count, limit.bound) for count in (length, *counts))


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


def _rounds_down(count: Dim, bound: Dim) -> bool:
    """Whether it counts only the whole tiles in `bound`. `(n + 63) // 64` rounds up."""
    atoms = (atom for term in terms_of(count) for atom in term)
    quotients = (atom.arguments for atom in atoms if isinstance(atom, Apply) and atom.function == "floordiv")
    return any(
        not symbols_of(dividend).isdisjoint(symbols_of(bound))
        and not (isinstance(divisor, int) and (terms_of(dividend).get((), 0) + 1) % divisor == 0)
        for dividend, divisor in quotients
    )

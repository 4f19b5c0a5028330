"""The samples of sizes at which to ask about a space, and the spaces that they can speak for."""

from __future__ import annotations

from collections.abc import Iterable

from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.indexing.space import Space, is_arithmetic
from kernelsight.kernels.lanes import compared
from kernelsight.sizes import Dim, Kind, Symbol, symbols_of
from kernelsight.tensors.tensor import Tensor, numel
from kernelsight.trials.evaluation import Sample


def is_determined(survey: Survey, spaces: Iterable[Space]) -> bool:
    """Whether the shapes of the launch's tensors and the entry's defaults settle all of these spaces.

    A stride or a length that the caller passes apart has to agree with its tensor, which no sample knows.
    """
    values = map(survey.frame.force, survey.launch.arguments.values())
    sizes = (numel(survey.facts.shape(value.shape)) for value in values if isinstance(value, Tensor))
    lengths = set[Symbol]().union(*(symbols_of(survey.facts.dim(size)) for size in sizes))
    return all(
        all(map(is_arithmetic, space.tests))
        and all(
            symbol.kind is not Kind.UNKNOWN and (symbol in lengths or symbol.default is not None)
            for symbol in space.symbols - space.ranges.keys()
        )
        for space in spaces
    )


def samples_around(survey: Survey, space: Space, total: Dim) -> list[Sample]:
    """The usual ones, one at which a space stops before `total`, and one at which it gets there."""
    reach = space.largest(space.offset) + 1
    short = survey.sample(compared("lt", reach, total), compared("gt", reach, 0))
    found = [short, *survey.samples(), survey.sample(compared("ge", reach, total))]
    return [each for position, each in enumerate(found) if each is not None and each not in found[:position]]

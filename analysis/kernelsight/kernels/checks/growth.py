"""Large calls: a small sample whose sizes are doubled in turn, for as long as the call stays a sane one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property

from kernelsight.interpreter.core.choices import force
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.grid import MOST_ON_LATER_AXES
from kernelsight.sizes import (
    Atom,
    Dim,
    Kind,
    Rest,
    Shape,
    Size,
    Symbol,
    as_symbol,
    pretty,
    substitute,
    symbols_of,
)
from kernelsight.sizes.shapes import RankSymbol
from kernelsight.tensors.conventions import is_sequence_name
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.tensors.tensor import Tensor, numel
from kernelsight.trials.evaluation import Sample, size_at, truth_at
from kernelsight.trials.inputs import tensor_in

LONGEST_DIM = 2**20
LARGEST_TENSOR = 2**35
"""In elements: about what the memory of one GPU holds."""
LARGEST_BLOCK = 2**14
MOST_ROUNDS = 36


class Growth:
    def __init__(self, survey: Survey, wanted: Iterable[Dim]) -> None:
        """Dims that the code never looks at grow only if they are among `wanted`."""
        self.survey = survey
        given = survey.entry.arguments.values() if survey.entry else ()
        values = [*given, *survey.launch.arguments.values()]
        tensors = [tensor for value in values if (tensor := tensor_in(force(value, survey.facts)))]
        self.shapes = [survey.facts.shape(tensor.shape) for tensor in tensors]
        self.counts = {part.numel for shape in self.shapes for part in shape if isinstance(part, Rest)}
        """The numbers of elements in dims that the code does not tell apart."""
        self.elements = list(dict.fromkeys(survey.size(numel(shape)) for shape in self.shapes))
        found = {symbol for size in self.elements for symbol in symbols_of(size) if is_chosen(symbol)}
        numbers = (survey.size(each) for each in survey.launch.arguments.values() if type(each) is Size)
        used = {symbol for size in (*wanted, *survey.grid, *numbers) for symbol in symbols_of(size)}
        found = {symbol for symbol in found if symbol in used or symbol.size not in self.counts}
        found -= {symbol for tensor in tensors for symbol in _unasked_tail(survey, tensor)}
        self.symbols = sorted(found, key=lambda symbol: symbol.serial)

    @cached_property
    def _limits(self) -> list[tuple[Dim, int]]:
        survey = self.survey
        blocks = {survey.size(numel(each.shape)) for each in survey.execution.accesses if each.shape}
        return [
            *[(size, LARGEST_TENSOR) for size in self.elements],
            *[(size, LARGEST_BLOCK) for size in blocks],
            *zip(survey.grid, (2**31 - 1, MOST_ON_LATER_AXES, MOST_ON_LATER_AXES), strict=False),
            *[(each.size, LONGEST_DIM) for each in self.symbols if each.size not in self.counts],
        ]

    def samples(self) -> Iterator[Sample]:
        sample = self.survey.sample() if self.symbols else None
        if sample is None:
            return
        growing = [symbol for symbol in self.symbols if symbol in sample]
        limits = {each: [pair for pair in self._limits if each in symbols_of(pair[0])] for each in growing}
        for _ in range(MOST_ROUNDS):
            before = sample
            for symbol in growing:
                larger = sample | {symbol: 1 << sample[symbol].bit_length()}
                fits = not any(_passes(size, most, sample, larger) for size, most in limits[symbol])
                if fits and self.survey.sampler.admits(larger) and keeps_wishes(self.survey, sample, larger):
                    sample = larger
                    if any((size_at(size, sample) or 0) > 2**31 for size in self.elements):
                        yield sample
            if sample is before:
                return


def keeps_wishes(survey: Survey, before: Sample, after: Sample) -> bool:
    return all(truth_at(wish, after) or not truth_at(wish, before) for wish in survey.wishes)


def _unasked_tail(survey: Survey, tensor: Tensor) -> frozenset[Symbol]:
    """Code that asks for two dims of a tensor, and for no later stride, takes it to have no more."""
    match survey.facts.shape(tensor.shape):
        case (_, _, *_, Rest() as tail) if max(tensor.stride_symbols or (0,)) < tail.front:
            return symbols_of(tail.numel)
    return frozenset()


def _passes(size: Dim, most: int, before: Sample, after: Sample) -> bool:
    return (size_at(size, after) or 0) > max(most, size_at(size, before) or 0)


class Role(Enum):
    """What its place in a shape says about a size."""

    ROWS = auto()  # All the elements or leading dims of a tensor, or the rows of the first matrix.
    BATCH = auto()
    SEQUENCE = auto()
    FEATURES = auto()


def input_dims(survey: Survey) -> dict[Symbol, Role]:
    """The sizes of the entry's tensors, each with its role in the first that has it."""
    roles: dict[Symbol, Role] = {}
    for tensor in map(tensor_in, survey.entry.arguments.values() if survey.entry else ()):
        shape = survey.facts.shape(tensor.shape) if tensor else ()
        for axis, part in enumerate(shape):
            symbol = as_symbol(survey.size(part.numel if isinstance(part, Rest) else part))
            if symbol is None or not is_chosen(symbol) or symbol in roles:
                continue
            if axis == 0 and (isinstance(part, Rest) or not roles):
                is_matrix = len(shape) == 2 and not isinstance(shape[1], Rest)
                roles[symbol] = Role.ROWS if isinstance(part, Rest) or is_matrix else Role.BATCH
            else:
                roles[symbol] = Role.SEQUENCE if is_sequence_name(symbol.name) else Role.FEATURES
    return roles


def is_chosen(symbol: Symbol) -> bool:
    """Whether it is a size that the caller has to choose."""
    is_free = symbol.kind in (Kind.INPUT, Kind.PARAMETER) and symbol.default is None
    return is_free and not isinstance(symbol, RankSymbol | StrideSymbol)


def if_dense(survey: Survey, size: Dim) -> Dim:
    """The size where each tensor of unknown layout is contiguous."""
    size = survey.size(size)
    strides: dict[Atom, Dim] = {}
    for symbol in symbols_of(size):
        inner = _inner(survey, symbol.tensor, symbol.axis) if isinstance(symbol, StrideSymbol) else None
        if inner is not None:
            strides[symbol] = survey.size(numel(inner))
    return substitute(size, strides) if strides else size


def _inner(survey: Survey, tensor: Tensor, axis: int) -> Shape | None:
    shape = survey.facts.shape(tensor.shape)
    if axis == -1:
        return ()
    if axis == 0 and len(shape) > 1:
        return shape[1:]  # Leading dims that the code does not tell apart are taken to be one.
    counted = shape[: axis + 1] if axis >= 0 else shape[axis + 1 :]
    return None if any(isinstance(part, Rest) for part in counted) else shape[axis + 1 :]


def example(sample: Sample, *sizes: Dim) -> str:
    """The values that `sizes` rest on, as "B=2, T=4,096"."""
    symbols = {symbol for size in sizes for symbol in symbols_of(size) if symbol.name and symbol in sample}
    chosen = sorted(filter(is_chosen, symbols), key=lambda symbol: symbol.serial)
    return ", ".join(f"{pretty(symbol.size)}={sample[symbol]}" for symbol in chosen)

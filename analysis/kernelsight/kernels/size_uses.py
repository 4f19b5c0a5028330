"""Which sizes a launch depends on, and which of them its caller decides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kernelsight.interpreter.core.choices import force
from kernelsight.interpreter.core.conditions import Truth
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.indexing.layouts import walked_axes
from kernelsight.kernels.lanes import sizes_in
from kernelsight.sizes import Apply, Dim, Kind, Rest, Size, Symbol, as_symbol, is_dim, symbols_of
from kernelsight.sizes.polynomial import from_terms, terms_of
from kernelsight.sizes.shapes import ElementsSymbol
from kernelsight.tensors.layout import StrideSymbol, dense_strides
from kernelsight.trials.evaluation import compared_sizes


def start_of(offset: Dim) -> Dim:
    """Its terms that the host alone decides."""
    terms = {
        term: factor
        for term, factor in terms_of(offset).items()
        if all(is_chosen(symbol) for atom in term for symbol in atom.symbols)
    }
    return from_terms(terms)


def tied_symbols(conditions: Sequence[Truth]) -> set[Symbol]:
    """The symbols of these. A count of elements that only has to make whole rows is left to the walks."""
    sizes = [size for each in conditions for size in compared_sizes(each)]
    tied = set[Symbol]()
    for size in sizes:
        atom = size.atom if isinstance(size, Size) else None
        count = as_symbol(atom.arguments[0]) if isinstance(atom, Apply) and atom.function == "mod" else None
        tied |= symbols_of(size) - ({count} if isinstance(count, ElementsSymbol) else set())
    return tied


def is_chosen(symbol: Symbol) -> bool:
    return symbol.kind in (Kind.INPUT, Kind.PARAMETER) and not isinstance(symbol, StrideSymbol)


def is_known(size: Dim | None) -> bool:
    """Whether the caller decides it. The host may also work a size out from data."""
    return size is not None and all(symbol.kind is not Kind.UNKNOWN for symbol in symbols_of(size))


def symbols_used(survey: Survey) -> set[Symbol]:
    """Those that the launch would notice a change of."""
    return {
        symbol for size in _sizes_used(survey) for symbol in symbols_of(size) if symbol.kind is not Kind.INDEX
    }


def lengths_walked(survey: Survey) -> Iterator[tuple[Dim, Dim]]:
    """Each length of a dense tensor whose own strides a kernel steps by, with how far it steps."""
    for buffer, access in {each.buffer: each for each in survey.accesses}.items():
        if not (buffer and buffer.tensor and buffer.tensor.contiguous):
            continue
        shape = survey.facts.shape(buffer.tensor.shape)
        sizes = tuple(part.numel if isinstance(part, Rest) else part for part in shape)
        walks = {axis.stride: axis.length for axis in walked_axes(survey, access) if axis.length}
        steps = [survey.size(stride) for stride in dense_strides(sizes)]
        if sizes and isinstance(shape[-1], Rest) and 1 not in walks:
            walks[1] = 1
        if len(steps) > 1 and all(step in walks for step in steps):
            yield from ((size, walks[step]) for size, step in zip(sizes, steps, strict=True))


def _sizes_used(survey: Survey) -> Iterator[Dim]:
    yield from bounding_sizes(survey)
    yield from (access.offset or 0 for access in survey.accesses)


def bounding_sizes(survey: Survey) -> Iterator[Dim]:
    yield from survey.grid
    for name, value in survey.launch.arguments.items():
        # A run-time argument matters where an access uses it. Many a stride is passed and never used.
        if survey.launch.kernel.may_be_constexpr(name) and is_dim(value := force(value, survey.facts)):
            yield survey.size(value)
    for access in survey.accesses:
        yield from (*(access.shape or ()), *sizes_in(access.mask))
        yield from (loop.trips for loop in access.place.loops)

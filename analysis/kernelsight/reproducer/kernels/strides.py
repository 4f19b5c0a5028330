"""Gives shapes to the tensors whose strides a launch leaves open, from how far the kernel walks each axis."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from kernelsight.kernels.indexing.space import Space, symbols_in
from kernelsight.reproducer.kernels.reach import Reach, greatest, last_offset, without_data
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Apply, Atom, Dim, Symbol, as_symbol, product, substitute, symbols_of
from kernelsight.sizes.contents import as_element
from kernelsight.sizes.polynomial import terms_of
from kernelsight.tensors.layout import StrideSymbol


class Strided(NamedTuple):
    shape: tuple[Dim, ...]
    strides: tuple[Dim, ...]


def open_strides(numbers: Mapping[str, Dim]) -> list[Symbol]:
    """Outermost first: a tensor's own by axis, and others in the order of the kernel's parameters."""
    places: dict[Symbol, tuple[int, bool, int]] = {}
    firsts: dict[int, int] = {}
    others = set[Symbol]()
    for at, (name, size) in enumerate(numbers.items()):
        for symbol in symbols_of(size):
            if isinstance(symbol, StrideSymbol):
                places[symbol] = firsts.setdefault(id(symbol.tensor), at), symbol.axis < 0, symbol.axis
            elif "stride" in name.lower() and symbol is as_symbol(size):
                places.setdefault(symbol, (at, False, 0))
            else:
                others.add(symbol)
    return sorted(places.keys() - others, key=places.__getitem__)


def lay_out(
    reach: Reach, strides: Sequence[Symbol], rows: Dim, scenario: Scenario
) -> tuple[dict[str, Strided], dict[Symbol, Dim]]:
    """Tensors whose axes do not overlap, and the value of each stride. Loaded indices stay below `rows`."""
    every = [space for spaces in reach.spaces.values() for space in spaces]
    strides = [stride for stride in strides if all(_only_steps(stride, space) for space in every)]
    axes: dict[str, list[tuple[Dim, Dim]]] = {}
    for name, spaces in reach.spaces.items():
        own = [each for each in strides if any(each in symbols_of(space.offset) for space in spaces)]
        if not own:
            continue
        axes[name] = [(_length(spaces, own, each, reach, rows, scenario), each.size) for each in own]
        if (innermost := _length(spaces, own, None, reach, rows, scenario)) != 1:
            axes[name].append((innermost, 1))
    values: dict[Atom, Dim] = {}
    for stride in reversed(strides):
        # Tensors that share a stride all need room within it.
        inner = [
            [*own, (1, 1)][at + 1]
            for own in axes.values()
            for at, (_, step) in enumerate(own)
            if step == stride.size
        ]
        if inner:
            values[stride] = greatest((length * substitute(step, values) for length, step in inner), scenario)
    tensors = {
        name: Strided(tuple(length for length, _ in own), tuple(substitute(step, values) for _, step in own))
        for name, own in axes.items()
    }
    return tensors, {stride: values[stride] for stride in strides if stride in values}


def _only_steps(stride: Symbol, space: Space) -> bool:
    """Whether it is only a factor in the offset, unlike a convolution's stride or a row's length."""
    bounds = [*map(symbols_of, space.ranges.values()), *map(symbols_in, space.tests)]
    start, once = (substitute(space.offset, {stride: value}) for value in (0, 1))
    return not any(stride in each for each in bounds) and space.offset == start + (once - start) * stride.size


def _length(
    spaces: Sequence[Space],
    strides: Collection[Symbol],
    axis: Symbol | None,
    reach: Reach,
    rows: Dim,
    scenario: Scenario,
) -> Dim:
    """Of the axis with that stride, or with None, of what the kernel takes to be dense."""
    ends: list[Dim] = [1]
    still: dict[Atom, Dim] = dict.fromkeys(strides, 0)
    for space in spaces:
        position = substitute(space.offset, still)
        if axis is not None:
            position = substitute(space.offset, still | {axis: 1}) - position
        walk = space._replace(offset=position)
        last = last_offset(walk, scenario, reach.given)
        if last is None:
            last = last_offset(without_data(walk, reach.given), scenario, reach.given) or 0
            last += rows * _largest_factor(position, reach.given, scenario)
        ends.append(last + 1)
    return greatest(ends, scenario)


def _largest_factor(position: Dim, given: set[Symbol], scenario: Scenario) -> Dim:
    """The most that one step of a loaded index moves the position."""
    factors: list[Dim] = [1]
    for term, count in terms_of(position).items():
        if any(isinstance(atom, Apply) and as_element(atom) for atom in term):
            factors.append(abs(count) * product([a.size for a in term if symbols_of(a.size) <= given]))
    return greatest(factors, scenario)

"""What a kernel takes each tensor of indices to be, which says what contents are valid."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from kernelsight.kernels.block import Buffer
from kernelsight.kernels.execution import Access, Execution
from kernelsight.kernels.lanes import sizes_in
from kernelsight.sizes import Apply, Dim, Size, Symbol
from kernelsight.sizes.alternatives import Cases
from kernelsight.sizes.contents import as_element
from kernelsight.sizes.polynomial import applications_in, cofactor, from_terms, terms_of


class Use(Enum):
    OFFSETS = auto()  # Sorted, from 0 to the length of the axis: neighbours are the ends of a sequence.
    CHUNKS = auto()  # Rows of a sequence of `target` and a tile within it, `stride` long.
    INDICES = auto()  # Each is a position along the axis.
    LENGTHS = auto()  # Each is how far a loop or a mask goes along the axis, or is only tested.


class Role(NamedTuple):
    use: Use
    target: Buffer | None = None
    """The first buffer that it leads into."""
    stride: Dim = 1
    """That of the axis of `target`."""


def roles_in(execution: Execution) -> dict[Buffer, Role]:
    """For each buffer that is only read, and whose elements decide where or whether memory is touched."""
    buffers: dict[Symbol, Buffer] = {
        access.buffer.contents: access.buffer
        for access in execution.accesses
        if access.buffer and access.buffer not in execution.written
    }
    cases = Cases()

    @cache
    def opened(size: Dim) -> Dim:
        return execution.resolved(cases(execution.resolved(size)))

    places: dict[Buffer, dict[Dim, None]] = {}
    walks: dict[Buffer, list[tuple[Buffer | None, Dim]]] = {}
    for access in execution.accesses:
        for atom in (atom for size in _sizes(access) for atom in applications_in(opened(size))):
            if (read := as_element(atom)) and read[0] in buffers:
                places.setdefault(buffers[read[0]], {})[read[1]] = None
        for atom, stride in _strides(opened(access.offset or 0)):
            if (read := as_element(atom)) and read[0] in buffers:
                walks.setdefault(buffers[read[0]], []).append((access.buffer, stride))
    paired = {buffer for buffer, own in places.items() if any(place + 1 in own for place in own)}
    roles = {}
    for buffer in places:
        own = walks.get(buffer, [])
        sequences = next((target for target, _ in own if target in paired and target is not buffer), None)
        if buffer in paired and sequences and all(map(_is_in_rows_of_two, places[buffer])):
            roles[buffer] = Role(Use.CHUNKS, sequences, _tile(execution, buffer, opened))
        elif buffer in paired:
            roles[buffer] = Role(Use.OFFSETS, *own[0]) if own else Role(Use.OFFSETS)
        else:
            roles[buffer] = Role(Use.INDICES, *own[0]) if own else Role(Use.LENGTHS)
    return roles


def _sizes(access: Access) -> tuple[Dim, ...]:
    tests = (*sizes_in(access.mask), *sizes_in(access.place.active))
    return access.offset or 0, *tests, *(loop.trips for loop in access.place.loops)


def _strides(offset: Dim) -> Iterator[tuple[Apply, Dim]]:
    """The elements that move an offset, with their factors."""
    for term, coefficient in terms_of(offset).items():
        for atom in term:
            if isinstance(atom, Apply) and coefficient > 0:
                factor = from_terms({cofactor(term, (atom,)) or (): coefficient})
                if atom.function == "element":
                    yield atom, factor
                elif atom.function in ("select", "min", "max"):
                    for side in atom.arguments[-2:]:
                        yield from _strides(side * factor)


def _is_in_rows_of_two(place: Dim) -> bool:
    return isinstance(place, Size) and all(factor % 2 == 0 for term, factor in place.terms.items() if term)


def _tile(execution: Execution, chunks: Buffer, opened: Callable[[Dim], Dim]) -> Dim:
    """The factor of the second of each row, where a mask compares it with the length of its sequence."""
    for access in execution.accesses:
        for slack in sizes_in(access.mask):
            for atom, factor in _strides(-opened(slack)):
                if (read := as_element(atom)) and read[0] is chunks.contents:
                    return factor
    return 1

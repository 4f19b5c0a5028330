"""The axes of each buffer, from its tensor or from how the kernel walks it, and positions on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from kernelsight.kernels.block import Buffer, Coordinate
from kernelsight.kernels.checks.walks import includes, is_index, limits_in, linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.indexing.footprints import space_of
from kernelsight.kernels.indexing.reindexing import simplified
from kernelsight.kernels.indexing.space import Space
from kernelsight.kernels.lanes import slack_of
from kernelsight.sizes import Apply, Atom, Dim, Size, Symbol, exact_quotient, symbols_of
from kernelsight.sizes.polynomial import from_terms, terms_of

if TYPE_CHECKING:
    from kernelsight.kernels.checks.survey import Survey


class Axis(NamedTuple):
    length: Dim | None
    """None if only the data says how far it is walked."""
    stride: Dim
    is_stated: bool = True
    """By the tensor, a mask, a block pointer or the next stride. If not, it is just how far the walk goes."""


class Layout(NamedTuple):
    axes: tuple[Axis, ...]
    """In the tensor's order, or else outermost first."""
    is_declared: bool
    """Whether the tensor gave it. If not, it is what the kernel takes the tensor to be."""


def layout_of(survey: Survey, buffer: Buffer) -> Layout | None:
    accesses = [access for access in survey.accesses if access.buffer is buffer]
    if accesses and (declared := survey.axes(accesses[0])):
        return Layout(tuple(Axis(length, stride) for length, stride in declared), True)
    return walked_layout(survey, accesses)


def walked_layout(survey: Survey, accesses: Sequence[Access]) -> Layout | None:
    """What some accesses to one buffer take its axes to be."""
    found: dict[Dim, Axis] = {}
    for access in accesses:
        for axis in walked_axes(survey, access):
            known = found.get(axis.stride)
            if known is None or _weight(axis) > _weight(known):
                found[axis.stride] = axis
    axes = sorted(found.values(), key=lambda axis: _magnitude(axis.stride), reverse=True)
    for position, axis in enumerate(axes):
        spans = (exact_quotient(outer.stride, axis.stride) for outer in reversed(axes[:position]))
        span = next((span for span in spans if span is not None), None)
        if span is not None and not axis.is_stated:
            axes[position] = Axis(span, axis.stride)
    return Layout(tuple(axes), False) if accesses else None


def _weight(axis: Axis) -> tuple[bool, bool, int]:
    return axis.is_stated, axis.length is not None, axis.length if isinstance(axis.length, int) else 0


def _magnitude(stride: Dim) -> tuple[int, int]:
    return max(((len(term), abs(n)) for term, n in terms_of(stride).items()), default=(0, 0))


def walked_axes(survey: Survey, access: Access) -> list[Axis]:
    space, axes = space_of(survey, access), []
    rest = space.offset
    for position, length, stride in stated_coordinates(survey, access):
        rest = rest - position * stride
        axes.append(Axis(length if _is_given(length) else None, stride, _is_given(length)))
    space = simplified(space._replace(offset=rest))
    single = {index for index, count in space.ranges.items() if count == 1}
    parts = linear(space.offset)
    for walker, stride in parts[0].items() if parts else ():
        if walker not in single and _is_given(stride):
            axes.append(_axis(space, walker, stride))
    return axes


def _is_given(size: Dim) -> bool:
    """Whether the host knows it."""
    return not any(is_index(symbol) or not symbol.name for symbol in symbols_of(size))


def _axis(space: Space, walker: Atom, stride: Dim) -> Axis:
    for slack in map(slack_of, space.tests):
        if slack is not None and _is_given(bound := slack + walker.size + 1):
            return Axis(bound, stride)
    length = None
    if isinstance(walker, Symbol):
        length = space.ranges.get(walker)
    elif isinstance(walker, Apply) and walker.function != "element":
        length = space.largest(walker.size) + 1
    return Axis(length if length is not None and _is_given(length) else None, stride, False)


def stated_coordinates(survey: Survey, access: Access) -> list[Coordinate]:
    """The axes that a block pointer declares, or that the mask bounds."""
    assert access.offset is not None
    if access.window:
        return [Coordinate(*map(survey.size, step)) for step in access.window]
    steps, rest = [], access.offset
    for limit in limits_in(access.mask):
        parts = linear(rest)
        stride = parts[0].get(limit.lane) if parts else None
        if stride is None:
            continue
        # What the mask subtracts from its bound, as in `lane < T - start`, is part of the position.
        start = from_terms(
            {t: n for t, n in terms_of(limit.start).items() if includes(rest, from_terms({t: n}) * stride)}
        )
        position = start + limit.lane.size
        steps.append(Coordinate(position, limit.bound - (limit.start - start), stride))
        rest = rest - position * stride
    return steps


def positions(survey: Survey, access: Access, layout: Layout) -> list[Dim] | None:
    """The index along each axis, such that the offset is their sum by the strides. None if there is none."""
    assert access.offset is not None
    order = sorted(
        (number for number, axis in enumerate(layout.axes) if axis.stride != 0),
        key=lambda number: (layout.axes[number].length != 1, _magnitude(layout.axes[number].stride)),
        reverse=True,
    )
    found: list[Dim] = [0] * len(layout.axes)
    rest = access.offset
    pieces = [step.position * step.stride for step in stated_coordinates(survey, access)]
    rest = rest - sum(pieces)
    pieces += _sums(rest)
    rest = access.offset - sum(pieces)
    pieces += [from_terms({term: factor}) for term, factor in terms_of(rest).items()]
    for piece in pieces:
        for number in order:
            if (steps := exact_quotient(piece, layout.axes[number].stride)) is not None:
                found[number] = found[number] + steps
                break
        else:
            return None
    return found


def _sums(offset: Dim) -> list[Dim]:
    """Each index with its whole factor, which may be a sum such as `pid * (K + 1)`."""
    parts = linear(offset)
    return [
        walker.size * stride
        for walker, stride in (parts[0].items() if parts else ())
        if isinstance(stride, Size) and len(stride.terms) > 1
    ]

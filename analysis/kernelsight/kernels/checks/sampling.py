"""Trying the corners of an index space whose sizes are all known. A point that fails is a proof."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.kernels.checks.walks import limits_in
from kernelsight.kernels.indexing.evaluation import Point, holds_at, value_at
from kernelsight.kernels.lanes import LANE_SET, sizes_in
from kernelsight.sizes import Atom, Dim, symbols_of

MOST_INDICES = 8


def corners(size: Dim, where: Truth, ranges: Mapping[Atom, Dim]) -> Iterator[tuple[int, Point]]:
    """Values of `size` at the ends of each index's range, at points where `where` surely holds."""
    needed: set[Atom] = set(symbols_of(size)).union(*map(symbols_of, sizes_in(where)))
    for index in reversed(list(ranges)):
        if index in needed or (
            index not in LANE_SET and ranges[index] != 1 and not isinstance(ranges[index], int)
        ):
            needed |= {index, *symbols_of(ranges[index])}
    order = [index for index in ranges if index in needed]
    if needed - set(order) or len(order) > MOST_INDICES or any(count == 0 for count in ranges.values()):
        return
    limits = limits_in(where)

    def extend(point: Point) -> Iterator[Point]:
        if len(point) == len(order):
            yield point
            return
        index = order[len(point)]
        count = value_at(ranges[index], point) or 0
        for limit in limits:
            if limit.lane is index:
                count = min(count, value_at(limit.bound - limit.start, point) or 0)
        # The last program is often masked away, so the one before it is tried too.
        tried = (count - 1, 0) if index in LANE_SET else (count - 1, count - 2, 0)
        for value in dict.fromkeys(tried):
            if 0 <= value < count:
                yield from extend({**point, index: value})

    for point in extend({}):
        if holds_at(where, point) and (value := value_at(size, point)) is not None:
            yield value, point

"""A size that is one of two, by a test that could not be decided."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf

from kernelsight.sizes.arithmetic import select, substitute
from kernelsight.sizes.bounds import bounds
from kernelsight.sizes.polynomial import Atom, Dim, Kind, Symbol, symbols_of


class Either(Symbol):
    """An unknown like any other, except to those who go through the cases."""

    __slots__ = ("otherwise", "test", "then")

    def __init__(self, test: Hashable, then: Dim, otherwise: Dim) -> None:
        super().__init__(None, Kind.UNKNOWN)
        self.test, self.then, self.otherwise = test, then, otherwise


class Side(Symbol):
    """Which way a test went: 0 if it held, and -1 if not."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(None, Kind.UNKNOWN, -1, 0)


def one_of(test: Hashable | None, then: Dim, otherwise: Dim) -> Dim:
    """With no `test`, nothing but their bounds is kept."""
    symbol = Symbol(None, Kind.UNKNOWN) if test is None else Either(test, then, otherwise)
    lows, highs = zip(bounds(then), bounds(otherwise), strict=True)
    low, high = min(lows), max(highs)
    symbol.low, symbol.high = None if low == -inf else int(low), None if high == inf else int(high)
    return symbol.size


class Cases:
    """Writes out each `Either` as a choice. Those of one test go the same way."""

    def __init__(self) -> None:
        self._sides: dict[Hashable, Side] = {}
        self._choices: dict[Atom, Dim] = {}

    def __call__(self, size: Dim) -> Dim:
        for symbol in symbols_of(size):
            if isinstance(symbol, Either) and symbol not in self._choices:
                side = self._sides.setdefault(symbol.test, Side())
                self._choices[symbol] = select(side.size, self(symbol.then), self(symbol.otherwise))
        return substitute(size, self._choices)

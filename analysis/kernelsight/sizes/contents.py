"""Integers that are read from memory: `offsets[i]` is one atom, whoever reads it and however often."""

from __future__ import annotations

from collections.abc import Sequence

from kernelsight.sizes.polynomial import Apply, Atom, Dim, Kind, Symbol, apply, as_symbol


class Contents(Symbol):
    """All the elements of an array of integers. Its bounds are those of each element."""

    __slots__ = ("label", "values")

    def __init__(self, label: str | None, values: Sequence[int] | None = None) -> None:
        super().__init__(None, Kind.UNKNOWN)
        self.label = label
        self.values = values
        if values:
            self.low, self.high = min(values), max(values)


def element(contents: Dim, offset: Dim) -> Dim:
    array = as_symbol(contents)
    values = array.values if isinstance(array, Contents) else None
    if values is not None and isinstance(offset, int) and 0 <= offset < len(values):
        return values[offset]
    return apply("element", contents, offset)


def as_element(atom: Atom | None) -> tuple[Contents, Dim] | None:
    """The array that an atom was read from, and at which offset."""
    if isinstance(atom, Apply) and atom.function == "element":
        array = as_symbol(atom.arguments[0])
        if isinstance(array, Contents):
            return array, atom.arguments[1]
    return None


def stand_in(atom: Apply) -> Symbol:
    """A plain unknown for an element, the same one each time."""
    symbol: Symbol = atom.derived.setdefault("stand-in", Symbol(None, Kind.UNKNOWN))
    return symbol

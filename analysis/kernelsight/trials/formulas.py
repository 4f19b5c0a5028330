"""Lengths that remember how they were worked out, so that one completed call stands for many."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.sizes import Apply, Atom, Dim, Symbol
from kernelsight.trials.shapes import Shapes


class Traced(int):
    """A number at one sample, with the Python expression that gives it at any."""

    formula: str

    def __new__(cls, value: int, formula: str) -> Traced:
        traced = super().__new__(cls, value)
        traced.formula = formula
        return traced

    def __add__(self, other: int) -> int:
        return Traced(int(self) + int(other), f"({self.formula} + {formula_of(other)})") if other else self

    def __mul__(self, other: int) -> int:
        if formula_of(other) == "1":
            return self
        return Traced(int(self) * int(other), f"({self.formula} * {formula_of(other)})")

    def __floordiv__(self, other: int) -> int:
        return Traced(int(self) // int(other), f"({self.formula} // {formula_of(other)})")

    def __rfloordiv__(self, other: int) -> int:
        return Traced(other // int(self), f"({other} // {self.formula})")

    def __sub__(self, other: int) -> int:
        return self + -other

    def __neg__(self) -> int:
        return Traced(-int(self), f"(-{self.formula})")

    __radd__ = __add__
    __rmul__ = __mul__


def formula_of(number: int) -> str:
    return number.formula if isinstance(number, Traced) else str(number)


def written(size: Dim, sample: Mapping[Symbol, int], unknown: int | None = None) -> str | None:
    """`unknown` stands for what is read from memory or missing from `sample`. Without it, that gives None."""

    def of_atom(atom: Atom) -> str | None:
        if isinstance(atom, Apply) and atom.function != "element":
            return _joined(", ", [written(each, sample, unknown) for each in atom.arguments], atom.function)
        value = sample.get(atom, unknown) if isinstance(atom, Symbol) else unknown
        return None if value is None else formula_of(value)

    if isinstance(size, int):
        return str(size)
    if size.atom:
        return of_atom(size.atom)
    terms = [_joined(" * ", [str(factor), *map(of_atom, term)]) for term, factor in size.terms.items()]
    return _joined(" + ", terms)


def written_test(truth: Truth, write: Callable[[Dim], str | None]) -> str | None:
    """None for a question that sizes do not settle."""
    if isinstance(truth, bool):
        return str(truth)
    text = None
    match truth.key:
        case ("all", left, right):
            sides = [written_test(left, write), written_test(right, write)]
            text = _joined(" and ", [side or "True" for side in sides] if truth.holds else sides)
        case (("zero" | "nonnegative") as kind, size):
            text = _joined(" == " if kind == "zero" else " >= ", [write(size), "0"])
    return text if truth.holds or text is None else f"(not {text})"


def _joined(separator: str, parts: list[str | None], function: str = "") -> str | None:
    return None if None in parts else f"{function}({separator.join(filter(None, parts))})"


class TracedShapes(Shapes):
    """Its lengths are formulas in the `Traced` values of its sample."""

    def at(self, size: Dim) -> int:
        value = int(super().at(size))
        formula = written(self.facts.dim(size), self.sample)
        return Traced(value, formula) if formula and formula != str(value) else value

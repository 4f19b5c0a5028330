"""Sizes and conditions at one assignment of their symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.sizes import Apply, Atom, Dim, Symbol
from kernelsight.sizes.arithmetic import FUNCTIONS

Sample: TypeAlias = dict[Symbol, int]


def size_at(size: Dim, sample: Mapping[Symbol, int]) -> int | None:
    """None if `size` has a symbol that `sample` lacks, or divides by zero."""
    if isinstance(size, int):
        return size
    total = 0
    for term, coefficient in size.terms.items():
        for atom in term:
            factor = _atom_at(atom, sample)
            if factor is None:
                return None
            coefficient *= factor
        total += coefficient
    return total


def _atom_at(atom: Atom, sample: Mapping[Symbol, int]) -> int | None:
    if isinstance(atom, Symbol):
        return sample.get(atom)
    assert isinstance(atom, Apply)
    arguments = [size_at(argument, sample) for argument in atom.arguments]
    if None in arguments or (atom.function in ("floordiv", "mod") and arguments[1] == 0):
        return None
    result = FUNCTIONS[atom.function](*[int(each or 0) for each in arguments])
    return result if isinstance(result, int) else None


def truth_at(truth: Truth, sample: Mapping[Symbol, int]) -> bool | None:
    """None for a question that sizes do not settle."""
    if isinstance(truth, bool):
        return truth
    answer: bool | None = None
    match truth.key:
        case ("all", left, right):
            answers = truth_at(left, sample), truth_at(right, sample)
            answer = False if False in answers else None if None in answers else True
        case (("zero" | "nonnegative") as kind, size):
            value = size_at(size, sample)
            answer = None if value is None else value == 0 if kind == "zero" else value >= 0
    return None if answer is None else answer == truth.holds


def compared_sizes(truth: Truth) -> Iterator[Dim]:
    """The sizes that a condition compares with zero."""
    match () if isinstance(truth, bool) else truth.key:
        case ("all", left, right):
            yield from compared_sizes(left)
            yield from compared_sizes(right)
        case ("zero" | "nonnegative", size):
            yield size

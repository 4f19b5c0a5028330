"""The value of a size or a test at one point."""

from __future__ import annotations

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.sizes import Apply, Atom, Dim
from kernelsight.sizes.arithmetic import FUNCTIONS

Point = dict[Atom, int]


def value_at(size: Dim, point: Point) -> int | None:
    """None if `size` has a symbol that `point` lacks."""
    if isinstance(size, int):
        return size
    total = 0
    for term, coefficient in size.terms.items():
        for atom in term:
            factor = _atom_at(atom, point)
            if factor is None:
                return None
            coefficient *= factor
        total += coefficient
    return total


def _atom_at(atom: Atom, point: Point) -> int | None:
    if not isinstance(atom, Apply):
        return point.get(atom)
    if atom.function == "element":
        offset = value_at(atom.arguments[1], point)
        held = None if offset is None else FUNCTIONS["element"](atom.arguments[0], offset)
        return held if isinstance(held, int) else None
    if atom.function == "select":
        slack = value_at(atom.arguments[0], point)
        return None if slack is None else value_at(atom.arguments[1 if slack >= 0 else 2], point)
    arguments = [value_at(argument, point) for argument in atom.arguments]
    result = None if None in arguments else FUNCTIONS[atom.function](*arguments)
    return result if isinstance(result, int) else None


def holds_at(truth: Truth, point: Point) -> bool | None:
    if isinstance(truth, bool):
        return truth
    answer: bool | None = None
    match truth.key:
        case ("all", left, right):
            answers = holds_at(left, point), holds_at(right, point)
            answer = False if False in answers else None if None in answers else True
        case (("zero" | "nonnegative") as kind, size):
            value = value_at(size, point)
            answer = None if value is None else value == 0 if kind == "zero" else value >= 0
    return None if answer is None else answer == truth.holds

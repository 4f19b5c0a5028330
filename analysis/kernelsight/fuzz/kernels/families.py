"""The valid calls of a launcher, as plain data: formulas in a few free sizes, and what those must meet."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Literal, TypeAlias

from kernelsight.witness import Input

Formula: TypeAlias = str
"""A Python expression in `n[0]`, `n[1]` and so on. It holds none of the user's text."""
Sizes: TypeAlias = tuple[int, ...]

_FUNCTIONS: Mapping[str, object] = {
    "__builtins__": {"min": min, "max": max},
    "floordiv": lambda a, b: a // b,
    "cdiv": lambda a, b: -(-a // b),
    "mod": lambda a, b: a % b,
    "next_power_of_2": lambda a: 1 << (a - 1).bit_length() if a > 0 else 0,
    "pow": lambda a, b: a ** min(max(b, 0), 64),
    "select": lambda slack, then, otherwise: then if slack >= 0 else otherwise,
}


@cache
def _compiled(formula: Formula) -> CodeType:
    return compile(formula, "<formula>", "eval")


def value_of(formula: Formula, sizes: Sizes) -> int:
    """Raises `ZeroDivisionError` for sizes at which it has none."""
    return int(eval(_compiled(formula), {**_FUNCTIONS, "n": sizes}))


@dataclass(frozen=True, slots=True)
class Number:
    formula: Formula


@dataclass(frozen=True, slots=True)
class TensorForm:
    shape: tuple[Formula, ...]
    dtypes: tuple[str, ...]
    holds: Literal["values", "indices", "offsets", "lengths"] = "values"
    limit: Formula = "1"
    """Indices lie below it, lengths reach it, and offsets end at it."""
    spare: int | None = None
    """An index that stands for no position; or 0, where a sequence may be empty."""
    is_written: bool = False
    is_dense: bool = False
    """The launcher asserts that it is contiguous."""
    is_guessed: bool = False
    """The host does not state its shape."""


Form: TypeAlias = "TensorForm | Number | Input"
Forms: TypeAlias = "tuple[tuple[str, Form], ...]"


@dataclass(frozen=True, slots=True)
class Family:
    """The calls of an entry under one setting of its options."""

    path: Path
    entry: str
    arguments: Forms
    constructor: Forms | None
    samples: tuple[Sizes, ...]
    """Sizes that are known to be valid, the most awkward first."""
    free: tuple[int, ...] = ()
    """Which of the sizes show in the arguments."""
    looped: tuple[int, ...] = ()
    """Those of them that decide how often a kernel's loop runs."""
    constraints: tuple[Formula, ...] = ()
    work: Formula = "1"
    """About how many loads and stores the interpreter carries out."""
    numbers: tuple[tuple[str, float], ...] = ()
    """The positive float defaults that `arguments` leave in place."""
    is_differentiable: bool = False
    takes_views: bool = True
    """False for a step whose callers decide the layout."""

    @property
    def tensors(self) -> dict[str, TensorForm]:
        return {name: form for name, form in self.arguments if isinstance(form, TensorForm)}

    def admits(self, sizes: Sizes) -> bool:
        try:
            lengths = (length for form in self.tensors.values() for length in form.shape)
            return all(value_of(each, sizes) for each in self.constraints) and all(
                value_of(each, sizes) > 0 for each in lengths
            )
        except ZeroDivisionError:
            return False

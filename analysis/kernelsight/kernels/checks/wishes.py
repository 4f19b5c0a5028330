"""What a launch needs of its sizes though nothing states it. A sample meets these wherever it can."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.conditions import Condition
from kernelsight.sizes import Dim, Kind, Rest, Size, as_symbol, mod, next_power_of_2, symbols_of
from kernelsight.sizes.polynomial import applications_in
from kernelsight.tensors.conventions import is_sequence_name
from kernelsight.tensors.tensor import numel
from kernelsight.trials.inputs import tensor_in
from kernelsight.trials.meanings import holds_boundaries

if TYPE_CHECKING:
    from kernelsight.kernels.checks.survey import Survey

LEAST_DOT_LENGTH = 16


def wishes_of(survey: Survey) -> list[Condition]:
    wishes = [each for each in map(survey.truth, survey.execution.asserted) if isinstance(each, Condition)]
    wishes += [Condition(("zero", size)) for size in _zeros(survey) if isinstance(size, Size)]
    shapes = (side.shape or () for each in survey.execution.products for side in (each.left, each.right))
    lengths = {survey.size(length): None for shape in shapes for length in shape[-2:]}
    wishes += [Condition(("nonnegative", n - LEAST_DOT_LENGTH)) for n in lengths if isinstance(n, Size)]
    for each in survey.execution.products:
        left, right = each.left.shape or (), each.right.shape or ()
        if left and len(right) > 1 and isinstance(gap := survey.size(left[-1] - right[-2]), Size):
            wishes.append(Condition(("zero", gap)))
    return list(dict.fromkeys(wishes))


def batches_of_one(survey: Survey) -> Iterator[Condition]:
    """More than a wish: packed sequences come in no other way."""
    tensors = {
        name: tensor_in(each) for name, each in (survey.entry.arguments if survey.entry else {}).items()
    }
    if any(holds_boundaries(name) and tensor for name, tensor in tensors.items()):
        for tensor in filter(None, tensors.values()):
            match survey.facts.shape(tensor.shape):
                case (Size() as batch, Size() as length, *_) if symbol := as_symbol(length):
                    if is_sequence_name(symbol.name):
                        yield Condition(("zero", batch - 1))


def _zeros(survey: Survey) -> Iterator[Dim]:
    given = survey.entry.arguments if survey.entry else {}
    for name, value in given.items():
        if holds_boundaries(name) and (boundaries := tensor_in(value)):
            first, *others = survey.facts.shape(boundaries.shape) or (3,)
            yield (first.numel if isinstance(first, Rest) else first) - 3
            yield numel(tuple(others)) - 1
    passed = [survey.size(value) for value in survey.launch.arguments.values() if isinstance(value, Size)]
    for size in dict.fromkeys((*passed, *[access.offset or 0 for access in survey.accesses])):
        for atom in applications_in(size):
            # Heads come in whole groups.
            parts = [as_symbol(each) for each in atom.arguments]
            if atom.function == "floordiv" and all(each and each.kind is not Kind.INDEX for each in parts):
                yield mod(*atom.arguments)
    for length in map(survey.size, survey.execution.lengths):
        if all(symbol.kind is not Kind.UNKNOWN for symbol in symbols_of(length)):
            yield next_power_of_2(length) - length

"""The tensors of a launch whose layout the caller chooses, and what the launcher has tested of it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.block import Buffer
from kernelsight.kernels.checks.survey import Survey
from kernelsight.sizes import Rest, Size
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.guards import guard_of
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.tensors.tensor import Storage, Tensor, tensor_behind
from kernelsight.trials.inputs import tensor_in


class Given(NamedTuple):
    name: str
    """The parameter that it is, or is a view of."""
    buffer: Buffer
    tensor: Tensor
    """As the kernel gets it."""
    has_unit_stride: bool
    """Whether the launcher has tested the stride of its last axis."""
    is_gradient: bool


def given_views(survey: Survey) -> Iterator[Given]:
    entry = survey.entry
    if entry is None or not all(map(_has_readable_decorators, host_functions(survey))):
        return
    gradients = dict(entry.gradients)
    values = gradients | entry.arguments if is_public(survey) else gradients
    names = {tensor.storage: name for name, value in values.items() if (tensor := tensor_in(value))}
    for buffer in filter(None, survey.by_buffer):
        passed = narrow(survey.launch.arguments.get(buffer.name or ""), survey.facts)
        for tensor, tests in _options(passed, ()):
            if tensor.contiguous is not None or (name := names.get(tensor.storage)) is None:
                continue
            axes = _tested_axes(survey, tensor.storage, tests)
            if axes is not None and all(is_last(survey, each) for each in axes):
                yield Given(name, buffer, buffer.tensor or tensor, bool(axes), name in gradients)
                break


def host_functions(survey: Survey) -> list[Function]:
    """From the one that launches out to the one that is being read."""
    return [each.function for each in survey.frame.stack() if isinstance(each.function, Function)]


def is_last(survey: Survey, stride: StrideSymbol) -> bool:
    shape = survey.facts.shape(stride.tensor.shape)
    return stride.axis == -1 or (stride.axis == len(shape) - 1 and not any(type(p) is Rest for p in shape))


def _has_readable_decorators(function: Function) -> bool:
    guard = guard_of(function)
    return (guard.dense | guard.untouched).issuperset(function.signature.parameters)


def _options(value: Val, tests: tuple[Condition, ...]) -> Iterator[tuple[Tensor, tuple[Condition, ...]]]:
    if type(value) is Choice:
        yield from _options(value.then, (*tests, value.condition))
        yield from _options(value.otherwise, (*tests, value.condition))
    elif isinstance(value, Tensor | Opaque):
        yield (value if isinstance(value, Tensor) else tensor_behind(value)), tests


def _tested_axes(survey: Survey, storage: Storage, tests: Iterable[Condition]) -> list[StrideSymbol] | None:
    """The strides that the path to the launch has tested. None if it has asked `is_contiguous`."""
    facts = survey.facts
    parts: list[object] = [*facts.nonnegative, *facts.equal.values(), *[atom.size for atom in facts.equal]]
    parts += [*facts.known, *tests]
    strides = []
    while parts:
        match part := parts.pop():
            case ("question", "contiguous", Tensor() as tensor):
                if tensor.storage is storage:
                    return None
            case tuple():
                parts += part
            case Condition():
                parts.append(part.key)
            case Size():
                strides += [each for each in part.symbols if isinstance(each, StrideSymbol)]
    return [each for each in strides if each.tensor.storage is storage]


def is_public(survey: Survey) -> bool:
    """A helper is judged as its callers use it, when they are read."""
    assert survey.entry
    module, (top, *inner) = survey.entry.function.module, survey.entry.name.split(".")
    if any(name.startswith("_") for name in (top, *inner)):
        return False
    if top in (module.exported or ()):
        return True
    index = survey.frame.run.program.index
    for package in (index.resolve(module, "", level) for level in (1, 2)):
        if package and package.exported is not None:
            return top in package.exported or (bool(inner) and not _is_used(module, top))
    return not _is_used(module, top)


@per_module
def _is_used(module: Module, name: str) -> bool:
    """Whether a definition of the file mentions this name."""
    return name in _names_used(module)


@per_module
def _names_used(module: Module) -> frozenset[str]:
    nodes = (node for each in module.definitions.values() for node in ast.walk(each))
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name))

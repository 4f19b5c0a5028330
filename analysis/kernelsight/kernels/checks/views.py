"""A tensor of the caller's that may be a strided view, which the kernel walks as if it were dense."""

from __future__ import annotations

import ast
from typing import NamedTuple

from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.kernels import limit_repairs
from kernelsight.kernels.block import Buffer
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import LANE_SET
from kernelsight.sizes import PRECONDITION, TRIAL, Dim, Kind, Rest, Size, symbols_of
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.guards import guard_of
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.tensors.tensor import Storage, tensor_behind
from kernelsight.trials.inputs import Change, tensor_in
from kernelsight.witness import Symptom, Witness

RULE = "wrong-stride"


class Assumed(NamedTuple):
    """What a kernel takes for granted about the layout of one parameter."""

    weight: int
    """The larger, the likelier that a caller's view breaks it."""
    buffer: Buffer
    access: Access
    detail: str
    condition: str
    has_gaps_in_rows: bool
    """The view that shows it skips elements of its last axis, rather than the ends of its rows."""


def check(survey: Survey) -> None:
    entry, site = survey.entry, survey.launch.site
    if entry is None or not _is_public(survey):
        return
    span = site.span
    first, last = entry.function.node.lineno, entry.function.node.end_lineno or 0
    earlier = (each for each in survey.frame.run.diagnostics if each.rule == RULE and each.precondition)
    if any(each.span != span and first <= each.span.line <= last for each in earlier):
        return
    found = [each for buffer in survey.by_buffer if buffer and (each := _assumed(survey, buffer))]
    if not found:
        return
    worst = max(found, key=lambda each: each.weight)
    name = survey.parameter_behind(worst.buffer) or ""
    fault = Fault(
        RULE,
        worst.detail,
        (TRIAL if worst.weight >= 3 else PRECONDITION, *worst.access.assumes),
        related=[worst.access.site.note(f"`{worst.buffer.name}` is walked here")],
        fix=limit_repairs.made_contiguous(entry.function.site, name)
        if _is_only_read(survey, worst)
        else None,
        witness=_witness(survey, worst, name),
        precondition=worst.condition,
    )
    survey.report(fault, site)


@per_module
def _mentions(module: Module, name: str) -> bool:
    """Whether a definition of the file uses this name."""
    return name in _names_in_functions(module)


@per_module
def _names_in_functions(module: Module) -> frozenset[str]:
    definitions = module.definitions.values()
    return frozenset(node.id for each in definitions for node in ast.walk(each) if isinstance(node, ast.Name))


def _is_public(survey: Survey) -> bool:
    """A helper is judged as its callers use it, when they are read."""
    assert survey.entry
    module, (top, *inner) = survey.entry.function.module, survey.entry.name.split(".")
    if survey.entry.backward:
        return True
    if any(name.startswith("_") for name in (top, *inner)):
        return False
    if top in (module.exported or ()):
        return True
    index = survey.frame.run.program.index
    for package in (index.resolve(module, "", level) for level in (1, 2)):
        if package and package.exported is not None:
            return top in package.exported or (bool(inner) and not _mentions(module, top))
    return not _mentions(module, top)


def _assumed(survey: Survey, buffer: Buffer) -> Assumed | None:
    assert survey.entry
    name = survey.parameter_behind(buffer)
    passed = survey.frame.force(survey.launch.arguments.get(buffer.name or ""))
    tensor = buffer.tensor or (tensor_behind(passed) if isinstance(passed, Opaque) else None)
    given = tensor_in(survey.entry.arguments[name]) if name else None
    if not name or not tensor or not given or given.storage is not tensor.storage:
        return None
    if tensor.contiguous is not None or given.contiguous is not None:
        return None
    if name not in guard_of(survey.entry.function).untouched or _is_asked_for_density(survey, tensor.storage):
        return None
    shape, stated = survey.facts.shape(tensor.shape), _stated_strides(survey, tensor.storage)
    is_vector = len(shape) == 1 and not isinstance(shape[0], Rest)
    if is_vector or not shape:
        return None
    last_axes = (-1, len(shape) - 1 if not any(isinstance(part, Rest) for part in shape) else -1)
    counts = {symbol for part in shape if isinstance(part, Rest) for symbol in symbols_of(part.numel)}
    is_flattened = any(counts & symbols_of(length) for length in survey.grid)
    for access in survey.accesses:
        parts = linear(access.offset or 0) if access.buffer is buffer and access.is_reached else None
        if parts is None or access.by_descriptor:
            continue
        steps = list(parts[0].values())
        if any(each.kind is Kind.UNKNOWN for step in steps for each in symbols_of(step)):
            continue
        strides = [each for each in symbols_of(access.offset or 0) if isinstance(each, StrideSymbol)]
        own = [each for each in strides if each.tensor.storage is tensor.storage]
        has_rows = any(isinstance(step, Size) for step in steps)
        if not (has_rows or is_flattened or sum(not isinstance(part, Rest) for part in shape) > 1):
            continue  # Nothing shows that it is more than a vector, which is seldom a view.
        if strides and not own and not stated - set(last_axes):
            other = strides[0].tensor.name or "the other"
            named = f"`{other}`" if strides[0].tensor.name else "another tensor"
            detail = f"`{name}` is walked with a stride of {named}, which is wrong unless their layouts agree"
            return Assumed(2, buffer, access, detail, f"{name} is laid out like {other}", not stated)
        if not strides and not stated - set(last_axes) and (not stated or (has_rows and len(shape) > 1)):
            detail = f"`{name}` is walked as if it were contiguous, but it may be a view with gaps"
            return Assumed(1, buffer, access, detail, f"{name} is contiguous", not stated)
        is_unit = any(atom in LANE_SET and step == 1 for atom, step in parts[0].items())
        if own and not stated and is_unit and all(each.axis not in last_axes for each in own):
            detail = f"`{name}` is walked as if its last stride were 1, but nothing makes it so"
            return Assumed(0, buffer, access, detail, f"{name}.stride(-1) is 1", True)
    return None


def _is_asked_for_density(survey: Survey, storage: Storage) -> bool:
    questions = (
        key for key in survey.facts.known if type(key) is tuple and key[:2] == ("question", "contiguous")
    )
    return any(key[2].storage is storage for key in questions)


def _stated_strides(survey: Survey, storage: Storage) -> set[int]:
    """The axes whose stride the path to the launch has tested."""
    facts = survey.facts
    sizes: list[Dim] = [*facts.nonnegative, *facts.equal.values(), *[atom.size for atom in facts.equal]]
    keys = [key for key in facts.known if type(key) is tuple]
    while keys:
        for part in keys.pop():
            if isinstance(part, Size):
                sizes.append(part)
            elif isinstance(part, Condition):
                keys.append(part.key)
    symbols = {symbol for size in sizes for symbol in symbols_of(size)}
    return {
        each.axis for each in symbols if isinstance(each, StrideSymbol) and each.tensor.storage is storage
    }


def _is_only_read(survey: Survey, assumed: Assumed) -> bool:
    """A copy would not get what the kernel writes."""
    return all(access.kind == "load" for access in survey.by_buffer[assumed.buffer])


def _witness(survey: Survey, assumed: Assumed, name: str) -> Witness | None:
    symptom = Symptom("layout", parameter=assumed.buffer.name or "")
    change = Change(strided=True) if assumed.has_gaps_in_rows else Change(padded=True)
    return survey.witness(symptom, changes={assumed.buffer: change})

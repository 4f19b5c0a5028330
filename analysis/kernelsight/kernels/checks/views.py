"""A tensor of the caller's that may be a strided view, which the kernel walks as if it were dense."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels import limit_repairs
from kernelsight.kernels.checks.given_layouts import Given, given_views, host_functions, is_last
from kernelsight.kernels.checks.survey import Survey, name_of
from kernelsight.kernels.checks.walks import linear
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import LANE_SET
from kernelsight.sizes import PRECONDITION, TRIAL, Atom, Dim, Kind, Rest, Size, symbols_of
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.trials.inputs import Change
from kernelsight.witness import Symptom

RULE = "wrong-stride"


class Expects(IntEnum):
    """What a kernel takes for granted. The later ones are likelier to be broken by a real caller."""

    UNIT_STRIDE = 1
    NO_GAPS = 2
    DENSE = 3
    DENSE_GRADIENT = 4
    SHARED_STRIDE = 5


class Reliance(NamedTuple):
    kind: Expects
    given: Given
    access: Access
    detail: str
    condition: str


def check(survey: Survey) -> None:
    views = list(given_views(survey))
    if not views or _is_reported_elsewhere(survey):
        return
    found = [each for given in views for each in _reliances(survey, given)]
    if not found:
        return
    kind, given, access, detail, condition = max(found, key=lambda each: each.kind)
    # A copy would not get what the kernel writes.
    is_only_read = all(each.kind == "load" for each in survey.by_buffer[given.buffer])
    has_gaps_between_rows = given.has_unit_stride or access.buffer is not given.buffer
    change = Change(padded=True) if has_gaps_between_rows else Change(strided=True)
    symptom = Symptom("layout", parameter=given.buffer.name or "")
    definition = host_functions(survey)[-1].site
    fault = Fault(
        RULE,
        detail,
        (TRIAL if kind >= Expects.DENSE_GRADIENT else PRECONDITION, *access.assumes),
        related=[access.site.note(f"{name_of(access)} is walked here")],
        fix=limit_repairs.made_contiguous(definition, given.name) if is_only_read else None,
        witness=survey.witness(symptom, changes={} if given.is_gradient else {given.buffer: change}),
        precondition=condition,
    )
    survey.report(fault, survey.launch.site)


def _is_reported_elsewhere(survey: Survey) -> bool:
    """One guard mends all the launches of a function."""
    span, node = survey.launch.site.span, host_functions(survey)[-1].node
    lines = range(node.lineno, (node.end_lineno or 0) + 1)
    earlier = (each for each in survey.frame.run.diagnostics if each.rule == RULE and each.span != span)
    spans = (place for each in earlier for place in (each.span, *[note.span for note in each.related[1:]]))
    return any(place.line in lines and place.path == span.path for place in spans)


def _walks(survey: Survey) -> Iterator[tuple[Access, dict[Atom, Dim], list[StrideSymbol]]]:
    """Each access whose steps are known, with them and the strides of tensors that they are made of."""
    for access in survey.accesses:
        parts = linear(access.offset or 0) if access.is_reached and not access.by_descriptor else None
        if parts and not any(s.kind is Kind.UNKNOWN for step in parts[0].values() for s in symbols_of(step)):
            strides = [each for each in symbols_of(access.offset or 0) if isinstance(each, StrideSymbol)]
            yield access, parts[0], sorted(strides, key=lambda each: each.serial)


def _reliances(survey: Survey, given: Given) -> Iterator[Reliance]:
    name, shape = given.name, survey.facts.shape(given.tensor.shape)
    dims = sum(not isinstance(part, Rest) for part in shape)
    if dims == len(shape) < 2:
        return
    counts = {symbol for part in shape if isinstance(part, Rest) for symbol in symbols_of(part.numel)}
    is_flattened = any(counts & symbols_of(length) for length in survey.grid)
    for access, steps, strides in _walks(survey):
        own = [each for each in strides if each.tensor.storage is given.tensor.storage]
        has_rows = any(isinstance(step, Size) for step in steps.values())
        is_unit = any(atom in LANE_SET and step == 1 for atom, step in steps.items())
        if access.buffer is not given.buffer:
            output = access.buffer.tensor if access.buffer else None
            borrows = own == strides and any(not is_last(survey, each) for each in own)
            if borrows and output and output.storage.blank and not given.is_gradient:
                detail = (
                    f"{name_of(access)} is allocated with no gaps, but is walked with a stride of `{name}`"
                )
                detail += ", which may be a view that has them"
                yield Reliance(Expects.NO_GAPS, given, access, detail, f"{name} has no gaps between rows")
        elif not (has_rows or is_flattened or dims > 1):
            continue  # Nothing shows that it is more than a vector, which is seldom a view.
        elif strides and not own:
            other = f"`{strides[0].tensor.name}`" if strides[0].tensor.name else "another tensor"
            detail = f"`{name}` is walked with a stride of {other}, but nothing makes their layouts agree"
            yield Reliance(Expects.SHARED_STRIDE, given, access, detail, f"{name} is laid out like {other}")
        elif not strides and (not given.has_unit_stride or len(shape) > 1):
            how = (
                "autograd may give it expanded or strided"
                if given.is_gradient
                else "it may be a strided view"
            )
            detail = f"`{name}` is walked as if it were contiguous, but {how}"
            kind = Expects.DENSE_GRADIENT if given.is_gradient else Expects.DENSE
            yield Reliance(kind, given, access, detail, f"{name} is contiguous")
        elif own and is_unit and not given.has_unit_stride and not any(is_last(survey, s) for s in own):
            detail = f"`{name}` is walked as if its last stride were 1, but nothing makes it so"
            yield Reliance(Expects.UNIT_STRIDE, given, access, detail, f"{name}.stride(-1) is 1")

"""What the checks on numbers share: the graph of a launch, and reports with a witness."""

from __future__ import annotations

from collections.abc import Iterable

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.block import Buffer
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.dataflow import Source, Step
from kernelsight.kernels.numbers.graph import step_of
from kernelsight.sizes import Assumption, Grade, grade
from kernelsight.trials.evaluation import Sample
from kernelsight.trials.inputs import Change
from kernelsight.witness import Symptom, SymptomKind, Witness


def source_of(step: Step) -> Source:
    assert step.source
    return step.source


def _assumed(step: Step) -> tuple[Assumption, ...]:
    """What its path takes for granted, but for which of several functions the callee's name stands."""
    source = source_of(step)
    inner = step_of(step.operands[0]) if source.assumes and step.operands else None
    is_nested = inner and inner.source and inner.source.site.node in getattr(source.site.node, "args", ())
    return source_of(inner).assumes if inner and is_nested else source.assumes


def reached(steps: Iterable[Step]) -> list[Step]:
    """Those on a path of which enough is known for a finding to rest on it."""
    return [step for step in steps if step.source and grade(_assumed(step)) is not Grade.SILENT]


def report(survey: Survey, fault: Fault, step: Step) -> None:
    fault.assumes += _assumed(step)
    survey.report(fault, source_of(step).site)


def witness(
    survey: Survey,
    kind: SymptomKind,
    buffers: Iterable[Buffer],
    change: Change,
    sample: Sample | None = None,
) -> Witness | None:
    changes = dict.fromkeys(buffers, change)
    first = next(iter(changes), None)
    return survey.witness(Symptom(kind, parameter=(first and first.name) or ""), sample, changes)

"""Faults that compile cleanly and give wrong numbers. Each is reported only on evidence from a launch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernelsight.interpreter.core.frame import Frame
from kernelsight.kernels.checks import (
    bounds,
    coverage,
    devices,
    empty_rows,
    exponents,
    halves,
    launch_limits,
    layout,
    lengths,
    masks,
    offsets,
    overflow,
    padded,
    races,
    recompiling,
    retuning,
    stuck,
    undefined,
    unwritten,
    views,
)
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.numbers.graph import Graph

if TYPE_CHECKING:
    from kernelsight.kernels.launch import Launch


def find_silent_faults(frame: Frame, launch: Launch) -> None:
    survey = Survey(frame, launch)
    retuning.check(survey)
    recompiling.check(survey)
    padded.check(survey)
    graph = Graph(survey.execution.steps)
    for numbers in (undefined, exponents, empty_rows, halves):
        numbers.check(survey, graph)
    for limit in (overflow, launch_limits, lengths, devices):
        limit.check(survey)
    # Each of these can bring on the later ones, and the cause is the better report.
    # They also argue from what the kernel does not do, which takes all of it.
    if launch.is_cut_short:
        views.check(survey)
        bounds.check(survey)
    elif not any(cause.check(survey) for cause in (stuck, masks, offsets, coverage, layout)):
        views.check(survey)
        races.check(survey)
        unwritten.check(survey)
        bounds.check(survey)

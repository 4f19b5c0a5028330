"""A softmax whose row can be wholly masked before it has seen a score, which gives -inf - -inf."""

from __future__ import annotations

import math

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block
from kernelsight.kernels.checks.numbers import reached, report, source_of, witness
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.checks.walks import linear
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.lanes import LANES, compared, conjuncts, rewritten, slack_of
from kernelsight.kernels.numbers.graph import (
    EXPONENTIALS,
    MOVES,
    Graph,
    before,
    buffers_behind,
    choices,
    number_in,
    step_of,
)
from kernelsight.kernels.numbers.spread import arrivals, reduced_axis
from kernelsight.sizes import PRECONDITION, TRIAL, Atom, Dim, substitute
from kernelsight.trials.evaluation import Sample
from kernelsight.trials.inputs import Change
from kernelsight.witness import Contents

_KEEPS_MINUS_INFINITY = {"add", "mul", "truediv", "cast", "merge"}
_LOGIC = MOVES | {"and_", "ne", "eq", "gt"}
_ADVICE = "Replace a maximum of -inf before it is subtracted: `tl.where(m == -float('inf'), 0.0, m)`."


def check(survey: Survey, graph: Graph) -> None:
    for step in reached(graph.named("max")):
        scores = step.argument(0, "input")
        masks = _masks_of(scores)
        if not masks or not scores.shape or not _is_subtracted(graph, step):
            continue
        detail = "so that its maximum is -inf, and -inf - -inf is NaN"
        for mask in masks:
            if (sample := _empty_first_tile(survey, step, mask.mask)) is not None:
                detail = f"The window can leave out all of a row's first tile, {detail}"
                found = witness(survey, "not finite", (), Change(), sample)
                report(survey, Fault("nan-or-inf", detail, TRIAL, advice=_ADVICE, witness=found), step)
                break
            if buffers := buffers_behind(mask, _LOGIC):
                fault = Fault(
                    "nan-or-inf",
                    f"`{buffers[0].name}` can mask all of a row's first tile, {detail}",
                    PRECONDITION,
                    advice=_ADVICE,
                    witness=witness(survey, "not finite", buffers, Change(contents=Contents("zero"))),
                    precondition=f"`{buffers[0].name}` leaves a score in the first tile of each row",
                )
                report(survey, fault, step)
                break


def _masks_of(scores: Val) -> list[Block]:
    """The conditions outside which the scores are -inf."""
    selections = (
        choices(step) for step in before(scores, _KEEPS_MINUS_INFINITY | {"where"}) if step.name == "where"
    )
    return [mask for mask, _, other in selections if type(mask) is Block and number_in(other) == -math.inf]


def _is_subtracted(graph: Graph, maximum: Step) -> bool:
    """Whether it, or a running maximum that starts at -inf, shifts an exponent as it is."""
    shifts = [maximum.result]
    for user, operand in graph.after(maximum.result, {"mul", "cast"}):
        if user.name == "maximum":
            running = (step_of(each, "carried") for each in user.operands if each is not operand)
            if any(each and number_in(each.operands[0]) == -math.inf for each in running):
                shifts.append(user.result)
    return any(
        user.name in EXPONENTIALS and any(arrivals(graph, user.result, False))
        for shift in shifts
        for difference, operand in graph.after(shift, MOVES)
        if difference.name == "sub" and difference.operands[1] is operand
        for user, _ in graph.after(difference.result, {"mul", "cast"})
    )


def _empty_first_tile(survey: Survey, step: Step, mask: Truth) -> Sample | None:
    """Sizes at which a lower bound on the keys lies past the first tile, for the last row of some program."""
    shape = tuple(map(survey.size, step.argument(0, "input").shape))
    axis, place = reduced_axis(step), survey.place(source_of(step).place)
    keys = LANES[0 if axis is None else len(shape) - 1 - axis]
    ranges = survey.ranges(shape, ())
    corner: dict[Atom, Dim] = {index: count - 1 for index, count in ranges.items()}
    corner |= {loop.counter: 0 for loop in place.loops}
    for part in conjuncts(survey.truth(mask)):
        slack = slack_of(part)
        factors = None if slack is None else linear(slack)
        if slack is None or factors is None or factors[0].get(keys) != 1:
            continue
        runs = [compared("gt", substitute(loop.trips, corner), 0) for loop in place.loops]
        is_active = rewritten(place.active, lambda size: substitute(size, corner))
        sample = survey.sample(compared("lt", substitute(slack, corner), 0), is_active, *runs)
        if sample is not None:
            return sample
    return None

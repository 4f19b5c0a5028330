"""The lanes of a masked load that has no `other`, where they reach a result."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.block import Block
from kernelsight.kernels.checks.numbers import (
    reached,
    report,
    source_of,
    witness,
)
from kernelsight.kernels.checks.ragged import end_of, padded_limit, partial_sample
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.numbers import repairs
from kernelsight.kernels.numbers.graph import Graph, before
from kernelsight.kernels.numbers.spread import Arrival, arrivals
from kernelsight.sizes import PRECONDITION, TRIAL
from kernelsight.trials.inputs import Change

_NEUTRAL = {
    "max": '-float("inf")',
    "argmax": '-float("inf")',
    "min": 'float("inf")',
    "argmin": 'float("inf")',
}


def check(survey: Survey, graph: Graph) -> None:
    """One finding for a launch, since an author who leaves out `other` does so throughout."""
    loads = (step for step in reached(graph.named("load")) if _leaves_lanes_undefined(step))
    for step in loads:
        if fault := _fault(survey, graph, step):
            report(survey, fault, step)
            return


def _leaves_lanes_undefined(step: Step) -> bool:
    return step.argument(1, "mask") is not None and step.argument(2, "other") is None


def _fault(survey: Survey, graph: Graph, step: Step) -> Fault | None:
    block: Block = step.result
    if not block.shape or not block.access or not block.access.buffer:
        return None
    for test in block.padding:
        found = arrivals(graph, block, test, is_finite=True)
        # A plain copy of such lanes is a store that lacks its mask, and is reported as that.
        arrival = next((each for each in found if each.was_reduced or each.step.name != "store"), None)
        if arrival and (limit := padded_limit(survey, test, block.shape, source_of(step).place)):
            bound, user = end_of(limit), arrival.step
            fate = (
                "what is reduced from them is stored"
                if user.name == "store"
                else f"the {user.name} counts them"
            )
            sample = partial_sample(survey, limit, block.shape)
            return Fault(
                "padding-in-reduction",
                f"With no `other`, the lanes past {bound} are undefined, and {fate}",
                TRIAL if user.name == "store" else PRECONDITION,
                advice=f"Pass `other={_fill(arrival)}`.",
                related=[source_of(user).site.note("they are used here")],
                fix=repairs.with_other(source_of(step).site, _fill(arrival)),
                witness=witness(survey, "padding", [block.access.buffer], Change(), sample),
                precondition=f"the masked lanes of `{block.access.buffer.name}` read as zero",
            )
    return None


def _fill(arrival: Arrival) -> str:
    is_plain = all(
        step.name in ("load", "cast") for step in before(arrival.step.argument(0, "input"), {"cast"})
    )
    return _NEUTRAL.get(arrival.step.name, "0.0") if is_plain else "0.0"

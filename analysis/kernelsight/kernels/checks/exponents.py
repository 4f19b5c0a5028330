"""Finite input that gives NaN or inf through an exponential that overflows."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block
from kernelsight.kernels.checks.numbers import (
    reached,
    report,
    source_of,
    witness,
)
from kernelsight.kernels.checks.ragged import padded_limit, partial_sample
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.lanes import LANES, compared, conjuncts
from kernelsight.kernels.numbers import repairs
from kernelsight.kernels.numbers.graph import (
    ARITHMETIC,
    CLAMPS,
    EXPONENTIALS,
    JOINS,
    MOVES,
    Graph,
    before,
    buffers_behind,
    choices,
    number_in,
    step_of,
    unscaled,
)
from kernelsight.kernels.numbers.signs import Signs, signs_of
from kernelsight.kernels.numbers.spread import arrivals, is_triangle, moved
from kernelsight.sizes import PRECONDITION, TRIAL
from kernelsight.trials.inputs import Change
from kernelsight.witness import Contents

RULE = "nan-or-inf"
_LINEAR = ARITHMETIC | MOVES | {"merge", "cumsum"}
_FALLING, _LARGE = Change(contents=Contents("very negative")), Change(contents=Contents("large"))
_SELECT = "Select with `tl.where(mask, ..., 0.0)`, which drops an inf."


def check(survey: Survey, graph: Graph) -> None:
    for step in reached(graph.named(*EXPONENTIALS)):
        exponent = step.argument(0, "x")
        if type(step.result) is Block and _is_unbounded(exponent):
            causes = (_in_masked_lanes, _in_padding, _in_log, _in_quotient)
            if fault := next(filter(None, (cause(survey, graph, step) for cause in causes)), None):
                report(survey, fault, step)


def _is_unbounded(exponent: Val) -> bool:
    """Whether it comes from the data, with no clamp, selection or shift by a maximum to hold it down."""
    names = {step.name for step in before(exponent, _LINEAR | JOINS)}
    is_held = not names.isdisjoint(CLAMPS | {"where", "max", "min"})
    return not is_held and not names.isdisjoint({"load", "dot"}) and Signs.POSITIVE in signs_of(exponent)


def _difference(step: Step) -> tuple[Block, Block] | None:
    inner = step_of(unscaled(step.argument(0, "x")), "sub")
    if inner is None or not all(type(each) is Block and each.step for each in inner.operands):
        return None
    return inner.operands[0], inner.operands[1]


def _is_one_series(left: Block, right: Block) -> bool:
    """Whether both are places in one running total, whose differences are as often large as small."""
    buffers = buffers_behind(left, _LINEAR)
    return len(buffers) == 1 and buffers == buffers_behind(right, _LINEAR)


def _in_masked_lanes(survey: Survey, graph: Graph, step: Step) -> Fault | None:
    if not (pair := _difference(step)):
        return None
    buffers = buffers_behind(pair[0], _LINEAR | {"dot"})
    for product, operand in graph.after(step.result, {"mul", "cast", "merge"}):
        if product.name != "mul":
            continue
        side = int(product.operands[0] is operand)
        for test, is_plain in _zeroed(product.operands[side]):
            if is_triangle(survey.truth(test)) and any(arrivals(graph, product.result, test)):
                is_series = _is_one_series(*pair)
                return Fault(
                    RULE,
                    "This exponential can overflow in the lanes that are then multiplied by zero, "
                    "as for an exponent of 100, and inf * 0 is NaN",
                    TRIAL if is_plain or is_series else PRECONDITION,
                    advice=_SELECT,
                    related=[source_of(product).site.note("it meets the zeros here")],
                    fix=repairs.selected(source_of(product).site, side) if is_plain else None,
                    witness=witness(survey, "not finite", buffers, _FALLING if is_series else _LARGE),
                    precondition="the exponent stays below 88 in masked lanes too",
                )
    is_square = unscaled(pair[0]) is unscaled(pair[1]) and pair[0].shape != pair[1].shape
    triangle = compared("ge", LANES[1].size, LANES[0].size)
    if is_square and len(step.result.shape or ()) == 2 and any(arrivals(graph, step.result, triangle)):
        return Fault(
            RULE,
            "Each exponent here is the negative of another, and no `tl.where` drops the half that overflows "
            "once two of the values are 89 apart",
            TRIAL,
            advice=_SELECT,
            witness=witness(survey, "not finite", buffers, _FALLING),
        )
    return None


def _zeroed(value: Val, depth: int = 6) -> Iterator[tuple[Truth, bool]]:
    """The tests of indices outside which a factor is zero, and whether it is nothing but that mask."""
    if type(value) is not Block or not depth:
        return
    if value.holds is not None:
        yield from ((part, True) for part in conjuncts(value.holds))
    elif step := step_of(value, "where"):
        condition, chosen, other = choices(step)
        if number_in(other) == 0:
            yield from ((test, number_in(chosen) == 1) for test, _ in _zeroed(condition, depth - 1))
    elif step := step_of(value, "rearranged"):
        inner, axes = step.operands
        yield from ((moved(test, inner, axes), plain) for test, plain in _zeroed(inner, depth - 1))
    elif step := step_of(value, "cast", "mul"):
        for operand in step.operands:
            yield from ((test, plain and step.name == "cast") for test, plain in _zeroed(operand, depth - 1))


def _in_padding(survey: Survey, graph: Graph, step: Step) -> Fault | None:
    """`exp(g - g_first)` for a falling series, where the rows of `g` past the end are zero."""
    pair, shape = _difference(step), step.result.shape
    if not pair or not shape or not _is_one_series(*pair):
        return None
    for test, value in pair[0].padding.items():
        if value != 0 or not math.isnan(step.result.padding.get(test, 0.0)):
            continue
        limit = padded_limit(survey, test, shape, source_of(step).place)
        mixing = (
            each.step for each in arrivals(graph, step.result, test) if each.step.name in ("dot", "sum")
        )
        if limit and (user := next(mixing, None)):
            buffers = buffers_behind(pair[0], _LINEAR)
            return Fault(
                RULE,
                f"Past the end, `{buffers[0].name}` is padded with 0, so this exponential overflows where "
                f"the value taken from it is below -88, and the {user.name} spreads the NaN",
                TRIAL,
                advice=_SELECT,
                related=[source_of(user).site.note("the padding is summed here")],
                witness=witness(
                    survey, "not finite", buffers, _FALLING, partial_sample(survey, limit, shape)
                ),
            )
    return None


def _of_large_input(survey: Survey, step: Step, detail: str, advice: str) -> Fault:
    exponent = step.argument(0, "x")
    change = _FALLING if step_of(unscaled(exponent), "neg") else _LARGE
    found = witness(survey, "not finite", buffers_behind(exponent, _LINEAR | {"dot"}), change)
    return Fault(RULE, detail, TRIAL, advice=advice, witness=found)


def _is_unguarded(graph: Graph, step: Step) -> bool:
    """No run-time test is around it, and nothing replaces its result on the way."""
    is_tested = any(_asks_of_data(part) for part in conjuncts(source_of(step).place.active))
    return not is_tested and any(arrivals(graph, step.result, False))


def _asks_of_data(truth: Truth) -> bool:
    return not isinstance(truth, bool) and truth.key[0] not in ("zero", "nonnegative")


def _in_log(survey: Survey, graph: Graph, step: Step) -> Fault | None:
    for user, operand in graph.after(step.result, {"add", "cast", "merge"}):
        adds_one = any(
            each.name == "add" and 1 in map(number_in, each.operands) for each in before(operand, MOVES)
        )
        is_softplus = user.name == "log1p" or (user.name in ("log", "log2", "fast_logf") and adds_one)
        if is_softplus and _is_unguarded(graph, user):
            detail = "`log(1 + exp(x))` is inf for x above 88, where it should be x"
            return _of_large_input(survey, step, detail, "Use `tl.where(x < 20, ..., x)`.")
    return None


def _in_quotient(survey: Survey, graph: Graph, step: Step) -> Fault | None:
    """`e / (1 + e)`, and the tangent that is written in the same way."""
    sides = {"add", "sub", "mul", "cast"}
    for user, _ in graph.after(step.result, sides):
        if user.name != "truediv" or step not in before(user.operands[1], sides):
            continue
        above = (each for each in before(user.operands[0], sides) if each.name == step.name)
        written = ast.dump(source_of(step).site.node)
        if any(ast.dump(source_of(each).site.node) == written for each in above) and _is_unguarded(
            graph, user
        ):
            detail = "This exponential is inf for an exponent above 88, and the quotient is then inf / inf"
            return _of_large_input(survey, step, detail, "Write the quotient with `tl.sigmoid`.")
    return None

"""Block lengths that follow a size of the caller's, and the sizes for which Triton refuses them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.checks.given_layouts import host_functions, is_public
from kernelsight.kernels.checks.growth import Role, example, input_dims
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.lanes import compared
from kernelsight.kernels.shapes import MOST_ELEMENTS
from kernelsight.kernels.triton.forks import like_upstream
from kernelsight.kernels.triton.versions import gpu_of
from kernelsight.sizes import PRECONDITION, TRIAL, Apply, Dim, Size, Symbol, pretty, symbols_of
from kernelsight.trials.evaluation import Sample, size_at
from kernelsight.witness import Symptom, Witness

_UNEVEN = (48, 96, 24, 80, 192, 384, 12, 6, 3, 33)
"""Sizes that are no power of two. The first ones meet the usual tests of divisibility."""
_UNDER_EVERY_DOT = 4
"""An inner length that no release takes for float32 or a narrower type."""


def check(survey: Survey) -> None:
    if survey.entry is not None and not like_upstream(survey.frame):
        for fault, site in _faults(survey):
            survey.report(fault, site)
            return


def _faults(survey: Survey) -> Iterator[tuple[Fault, Site]]:
    dims = input_dims(survey)
    for written, (site, _, assumes) in survey.execution.lengths.items():
        length = survey.size(written)
        followed = [symbol for symbol in dims if symbol in symbols_of(length)]
        if not followed or not all(each in dims or each.default is not None for each in symbols_of(length)):
            continue
        fault = _uneven(survey, length, followed)
        fault = fault or _too_large(survey, length, [each for each in followed if dims[each] is Role.ROWS])
        leading = [each for each in followed if dims[each] in (Role.ROWS, Role.BATCH)]
        if fault := fault or _empty(survey, length, leading):
            fault.assumes += assumes
            fault.related = tuple(survey.execution.sources(written))
            yield fault, site
    for dot in survey.execution.products if gpu_of(survey.frame).capability else ():
        depth = survey.size(dot.left.shape[-1]) if dot.left.shape else 0
        if fault := _too_short(survey, depth, [symbol for symbol in dims if symbol in symbols_of(depth)]):
            yield fault, dot.site


def _with(survey: Survey, symbol: Symbol, value: int) -> Sample | None:
    """A call in which `symbol` has this value."""
    sample = survey.sampler.sample(compared("eq", symbol.size, value), near={symbol: value})
    return sample if sample and sample.get(symbol) == value else None


def _witness(survey: Survey, sample: Sample) -> Witness | None:
    return survey.witness(Symptom("raises"), sample)


def _uneven(survey: Survey, length: Dim, followed: list[Symbol]) -> Fault | None:
    if (
        isinstance(length, Size)
        and isinstance(length.atom, Apply)
        and length.atom.function == "next_power_of_2"
    ):
        return None
    base = survey.sample()
    for symbol in followed if base else ():
        for value in _UNEVEN:
            if _is_power_of_two(size_at(length, {**(base or {}), symbol: value})):
                continue
            sample = _with(survey, symbol, value)
            if sample is None or _is_power_of_two(found := size_at(length, sample)):
                continue
            # A mask on that size is of no use unless the size may fall short of a block.
            is_masked = any(limit.bound == symbol.size for _, limit in survey.tested_limits)
            return Fault(
                "block-not-power-of-two",
                f"A block needs a power-of-two length, but this one follows {pretty(symbol.size)}, "
                f"and is {found} for {example(sample, length)}",
                TRIAL
                if is_masked and found == value and is_public(survey) and not survey.is_internal
                else PRECONDITION,
                witness=_witness(survey, sample),
                precondition=f"{pretty(length)} is a power of two",
            )
    return None


def _is_power_of_two(length: int | None) -> bool:
    return length is None or length & (length - 1) == 0


def _too_large(survey: Survey, length: Dim, rows: list[Symbol]) -> Fault | None:
    for symbol in rows:
        sample = _with(survey, symbol, 2 * MOST_ELEMENTS)
        if sample and (size_at(length, sample) or 0) > MOST_ELEMENTS:
            return Fault(
                "block-too-large",
                f"One block holds all of {pretty(symbol.size)}, and passes {MOST_ELEMENTS:,} elements "
                f"for {example(sample, length)}",
                PRECONDITION,
                advice="Cap the block's length, and loop or launch more programs.",
                witness=_witness(survey, sample),
                precondition=f"{pretty(length)} is at most {MOST_ELEMENTS:,}",
            )
    return None


def _empty(survey: Survey, length: Dim, leading: list[Symbol]) -> Fault | None:
    """An empty grid launches nothing, but the kernel is compiled first, and a block cannot be empty."""
    base = survey.sample() if leading else None
    for symbol in leading if base and not _asks_if_empty(survey) else ():
        sample = {**(base or {}), symbol: 0}
        is_launched = all(size_at(each, sample) is not None for each in survey.grid)
        if size_at(length, sample) == 0 and is_launched and survey.sampler.admits(sample):
            return Fault(
                "block-not-power-of-two",
                f"This block's length follows {pretty(symbol.size)}, and is 0 for an empty tensor",
                PRECONDITION,
                advice="Return early when there is nothing to do, or give the length a floor.",
                witness=_witness(survey, sample),
                precondition=f"{pretty(symbol.size)} is not 0",
            )
    return None


def _asks_if_empty(survey: Survey) -> bool:
    """Sizes are taken to be positive, so such a test leaves no fact behind, and only its syntax shows it."""
    nodes = (node for function in host_functions(survey) for node in ast.walk(function.node))
    tests = (node.test for node in nodes if isinstance(node, ast.If | ast.Assert))
    return any(map(_may_test_for_zero, tests))


def _may_test_for_zero(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left=left, comparators=others):
            return any(isinstance(each, ast.Constant) and each.value in (0, 1) for each in (left, *others))
        case ast.BoolOp(values=values):
            return any(map(_may_test_for_zero, values))
    return True


def _too_short(survey: Survey, depth: Dim, followed: list[Symbol]) -> Fault | None:
    for symbol in followed:
        sample = _with(survey, symbol, _UNDER_EVERY_DOT)
        if sample and (found := size_at(depth, sample)) is not None and found <= _UNDER_EVERY_DOT:
            return Fault(
                "dot-too-small",
                f"The inner length of tl.dot follows {pretty(symbol.size)}, and is only {found} "
                f"for {example(sample, depth)}",
                PRECONDITION,
                advice="Give the block a floor, as in `max(16, ...)`.",
                witness=_witness(survey, sample),
                precondition=f"{pretty(depth)} is at least 16",
            )
    return None

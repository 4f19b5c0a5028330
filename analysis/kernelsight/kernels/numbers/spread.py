"""Where the lanes that hold a bad value end up, unless a `tl.where` or a store's mask drops them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelsight.interpreter.core.conditions import Condition, Truth
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.lanes import LANE_SET, LANES, conjuncts, sizes_in, slack_of
from kernelsight.kernels.numbers.graph import ARITHMETIC, CLAMPS, FUNCTIONS, JOINS, Graph, choices
from kernelsight.sizes import Kind, Symbol, symbols_of
from kernelsight.sizes.polynomial import terms_of

REDUCTIONS = frozenset({"sum", "max", "min", "argmax", "argmin"})
_ELEMENTWISE = ARITHMETIC | FUNCTIONS | JOINS | {"cast", "div_rn"}


class Arrival(NamedTuple):
    """A reduction or a dot that mixes bad lanes with good ones, or a store that writes them."""

    step: Step
    was_reduced: bool
    """Whether they are by now whole rows that a reduction along another axis has summed up."""


def lanes_in(truth: Truth) -> frozenset[Symbol]:
    return LANE_SET & frozenset().union(*map(symbols_of, sizes_in(truth)))


def is_triangle(test: Truth) -> bool:
    """Whether it compares two positions, as a causal mask does, and not a position with a length."""
    slack = slack_of(test)
    if slack is None or not lanes_in(test):
        return False
    steps = {
        factor
        for term, factor in terms_of(slack).items()
        if len(term) == 1 and isinstance(term[0], Symbol) and term[0].kind is Kind.INDEX
    }
    return {1, -1} <= steps


def moved(truth: Truth, block: Block, axes: Sequence[int | None]) -> Truth:
    """A statement about the lanes of a block, once its axes are in the order `axes`."""
    return block.having(block.shape, holds=truth).rearranged(axes).mask


def reduced_axis(step: Step) -> int | None:
    """Counted from the left. None where all axes are reduced, or it is not known which."""
    block, axis = step.argument(0, "input"), step.argument(1, "axis")
    return axis % len(block.shape) if type(axis) is int and type(block) is Block and block.shape else None


def arrivals(graph: Graph, start: Block, good: Truth, *, is_finite: bool = False) -> Iterator[Arrival]:
    """Follow the lanes of `start` where `good` fails, which for False are all.

    A clamp mends an infinite value, and a factor of zero a finite one.
    """
    pending = [(start, good, False)]
    seen = {id(start)}
    while pending:
        block, test, was_reduced = pending.pop()
        lanes = lanes_in(test)
        for step in graph.users(block):
            following: Truth | None = None
            if is_finite and step.name == "mul" and _meets_zero(step, block, test):
                continue
            if step.name in _ELEMENTWISE or (is_finite and step.name in CLAMPS):
                following = test
            elif step.name == "rearranged":
                following = moved(test, block, step.operands[1])
            elif step.name == "where":
                following = None if _may_drop(choices(step)[0], lanes) else test
            elif step.name == "dot":
                operands = step.argument(0, "input"), step.argument(1, "other")
                if any(block is each and lane in lanes for each, lane in zip(operands, LANES, strict=False)):
                    yield Arrival(step, was_reduced)
                else:
                    following = test
            elif step.name in REDUCTIONS and block.shape and type(step.result) is Block:
                axis, rank = reduced_axis(step), len(block.shape)
                if step.result.shape == () or (axis is not None and LANES[rank - 1 - axis] in lanes):
                    yield Arrival(step, was_reduced)
                elif axis is not None and step.result.shape is not None:
                    kept = [each for each in range(rank) if each != axis or len(step.result.shape) == rank]
                    following = moved(test, block, kept)
            elif step.name in ("store", "atomic_add") and _writes(step, block, test):
                yield Arrival(step, was_reduced)
            if following is not None and type(step.result) is Block and id(step.result) not in seen:
                seen.add(id(step.result))
                pending.append((step.result, following, was_reduced or step.name in REDUCTIONS))


def _meets_zero(step: Step, block: Block, test: Truth) -> bool:
    others = (each for each in step.operands if type(each) is Block and each is not block)
    return any(
        each.padding.get(test) == 0 or _is_mask(each) for each in others if isinstance(test, Condition)
    )


def _is_mask(block: Block) -> bool:
    while block.step and block.step.name in ("cast", "rearranged") and block.step.operands:
        block = block.step.operands[0]
        if type(block) is not Block:
            return False
    return block.dtype.category == "bool"


def _may_drop(mask: Val, lanes: frozenset[Symbol]) -> bool:
    if type(mask) is not Block or mask.holds is None or not lanes:
        return True
    return any(
        lanes <= lanes_in(part) or not any(True for _ in sizes_in(part)) for part in conjuncts(mask.holds)
    )


def _writes(step: Step, block: Block, test: Truth) -> bool:
    if block is not step.argument(1, "value" if step.name == "store" else "val"):
        return False
    lanes = lanes_in(test)
    if not lanes or is_triangle(test):
        return True
    mask = step.argument(2, "mask")
    return not step.argument(3, "boundary_check") and (mask is None or not _may_drop(mask, lanes))

"""Operations that move elements about without changing them."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, as_block
from kernelsight.kernels.execution import execution_of
from kernelsight.kernels.shapes import (
    axis_of,
    broadcast,
    constant_shape,
    listed,
    shapes_differ,
    shown,
    surely_differ,
)
from kernelsight.kernels.triton.language.registry import tl
from kernelsight.kernels.types import type_name
from kernelsight.sizes import Gap, pretty, product


def _spread(given: tuple[Val, ...]) -> Val:
    """`f(x, 2, 4)` and `f(x, (2, 4))` mean the same."""
    if any(isinstance(each, Gap) for each in given):
        raise Undecided
    return given[0] if len(given) == 1 else given


@tl("reshape", "view")
def reshape(frame: Frame, input: Val, *dims: Val, shape: Val = None, can_reorder: Val = False) -> Block:
    block = as_block(input)
    wanted = constant_shape(frame, _spread(dims) if dims else shape, "tl.reshape")
    if wanted is not None and block.shape is not None:
        have, need = product(block.shape), product(wanted)
        if surely_differ(frame, have, need):
            counts = [pretty(frame.facts.dim(count)) for count in (have, need)]
            raise Fault(
                "block-reshape-mismatch",
                f"{shown(frame, block.shape).capitalize()} has {counts[0]} elements, "
                f"but {shown(frame, wanted)} has {counts[1]}",
                related=execution_of(frame).sources(*block.shape, *wanted),
            )
        axes = iter([axis for axis, length in enumerate(block.shape) if length != 1])
        if [n for n in wanted if n != 1] == [n for n in block.shape if n != 1] and can_reorder is False:
            return block.rearranged([None if length == 1 else next(axes) for length in wanted])
    return block.having(wanted)


@tl("ravel")
def ravel(frame: Frame, x: Val, can_reorder: Val = False) -> Block:
    block = as_block(x)
    return block.having(None if block.shape is None else (product(block.shape),))


@tl("trans")
def transpose(frame: Frame, input: Val, *dims: Val) -> Block:
    block = as_block(input)
    if dims:
        return permute(frame, block, *dims)
    if block.shape is None or block.source:
        return block.having(None)
    rank = len(block.shape)
    if rank < 2:
        raise Fault("block-axis", f"tl.trans needs two axes, but its operand is {shown(frame, block.shape)}")
    return block.rearranged([*range(rank - 2), rank - 1, rank - 2])


@tl("permute")
def permute(frame: Frame, input: Val, *dims: Val) -> Block:
    block, order = as_block(input), listed(frame, _spread(dims))
    if block.shape is None or not all(type(axis) is int for axis in order):
        return block.having(None)
    if sorted(order) != list(range(len(block.shape))):
        raise Fault("block-axis", f"{order} is not an order of the axes of {shown(frame, block.shape)}")
    return block.rearranged(order)


@tl("expand_dims")
def expand_dims(frame: Frame, input: Val, axis: Val) -> Block:
    block, added = as_block(input), listed(frame, axis)
    if block.shape is None:
        return block.having(None)
    axes: list[int | None] = list(range(len(block.shape)))
    positions = sorted(axis_of(frame, each, block.shape, "tl.expand_dims", len(added)) for each in added)
    if len(set(positions)) < len(positions):
        raise Fault("block-axis", f"tl.expand_dims is given the same axis twice, in {added}")
    for position in positions:
        axes.insert(position, None)
    return block.rearranged(axes)


@tl("unsqueeze")
def unsqueeze(frame: Frame, x: Val, dim: Val) -> Block:
    return expand_dims(frame, x, dim)


@tl("squeeze")
def squeeze(frame: Frame, x: Val, dim: Val) -> Block:
    block = as_block(x)
    if block.shape is None:
        return block.having(None)
    position = axis_of(frame, dim, block.shape, "tl.squeeze")
    if isinstance(length := frame.facts.dim(block.shape[position]), int) and length != 1:
        detail = (
            f"tl.squeeze removes an axis of length 1, but axis {dim} of {shown(frame, block.shape)} is longer"
        )
        raise Fault("block-reshape-mismatch", detail)
    return block.having(block.shape[:position] + block.shape[position + 1 :])


@tl("broadcast_to")
def broadcast_to(frame: Frame, input: Val, *dims: Val, shape: Val = None) -> Block:
    block = as_block(input)
    wanted = constant_shape(frame, _spread(dims) if dims else shape, "tl.broadcast_to")
    if wanted is not None and block.shape:
        if len(wanted) != len(block.shape):
            detail = f"{shown(frame, block.shape)} has another number of axes than {shown(frame, wanted)}"
            raise Fault("block-shape-mismatch", detail, advice="tl.broadcast_to adds none: use `None`.")
        if shapes_differ(frame, broadcast(frame, block.shape, wanted), wanted):
            detail = f"{shown(frame, block.shape)} cannot be repeated to fill {shown(frame, wanted)}"
            raise Fault("block-shape-mismatch", detail)
    return block.having(wanted, block.index, block.holds)


@tl("broadcast")
def broadcast_pair(frame: Frame, input: Val, other: Val) -> tuple[Block, ...]:
    blocks = as_block(input), as_block(other)
    shape = broadcast(frame, blocks[0].shape, blocks[1].shape)
    return tuple([block.having(shape, block.index, block.holds) for block in blocks])


def _check_same_type(frame: Frame, left: Block, right: Block) -> None:
    first, second = left.dtype.resolved(frame), right.dtype.resolved(frame)
    # The compiler's integers have no sign.
    if {first.category, second.category} == {"int", "uint"} and first.bits == second.bits:
        return
    execution, types = execution_of(frame), (left.dtype.resolved(frame), right.dtype.resolved(frame))
    if execution.differ(*types):
        detail = (
            f"Blocks that are put together need one type, but these are {' and '.join(map(type_name, types))}"
        )
        raise Fault("block-dtype", detail, advice="Convert one of them.", related=execution.sources(*types))


@tl("join")
def join(frame: Frame, a: Val, b: Val) -> Block:
    left, right = as_block(a), as_block(b)
    shape = broadcast(frame, left.shape, right.shape)
    _check_same_type(frame, left, right)
    return left.having(None if shape is None else (*shape, 2))


@tl("interleave")
def interleave(frame: Frame, a: Val, b: Val) -> Block:
    joined = join(frame, a, b)
    shape = joined.shape
    return joined.having((*shape[:-2], 2 * shape[-2]) if shape and len(shape) > 1 else shape)


@tl("split")
def split(frame: Frame, a: Val) -> tuple[Block, Block]:
    block = as_block(a)
    last = frame.facts.dim(block.shape[-1]) if block.shape else None
    if block.shape and isinstance(last, int) and last != 2:
        detail = f"tl.split needs a last axis of length 2, but the block is {shown(frame, block.shape)}"
        raise Fault("block-reshape-mismatch", detail, advice="Reshape it so that it ends in 2.")
    shape = block.shape[:-1] if block.shape else None
    return block.having(shape), block.having(shape)


@tl("cat")
def concatenate(frame: Frame, input: Val, other: Val, can_reorder: Val = False, dim: Val = 0) -> Block:
    left, right = as_block(input), as_block(other)
    if left.shape is None or right.shape is None or left.source or right.source:
        return left.having(None)
    if not left.shape or len(left.shape) != len(right.shape):
        given = f"{shown(frame, left.shape)} and {shown(frame, right.shape)}"
        detail = f"tl.cat needs two blocks with as many axes, but it is given {given}"
        raise Fault("block-shape-mismatch", detail, advice="Add the missing axes with `None`.")
    _check_same_type(frame, left, right)
    axis = axis_of(frame, dim, left.shape, "tl.cat")
    return left.having((*left.shape[:axis], left.shape[axis] + right.shape[axis], *left.shape[axis + 1 :]))

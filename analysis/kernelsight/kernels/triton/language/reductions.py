"""Reductions, scans and sorts: operations along one axis of a block."""

from __future__ import annotations

from collections.abc import Callable

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import as_dim
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, Dims, as_block, is_data
from kernelsight.kernels.execution import Reduction, count_arithmetic, execution_of
from kernelsight.kernels.lanes import LANES
from kernelsight.kernels.padding import NEUTRAL, after_sum
from kernelsight.kernels.shapes import axis_of, check_power_of_two, constant_size, shapes_differ, shown
from kernelsight.kernels.triton.language.registry import as_dtype, tl
from kernelsight.kernels.triton.operators import by_release
from kernelsight.kernels.triton.versions import is_since
from kernelsight.kernels.types import BFLOAT16, UINT32
from kernelsight.sizes import Dim, fresh
from kernelsight.tensors.dtypes import FLOAT32, INT32, DType

_BY_RESULT = {2.0: "min", 3.0: "max", 5.0: "sum", 6.0: "product"}


def _reduced_shape(frame: Frame, name: str, block: Block, axis: Val, keep_dims: Val) -> Dims | None:
    if type(axis) is float or is_data(frame, axis):
        advice = f"To compare two values, use `tl.{name}imum`." if name in ("max", "min") else None
        raise Fault("block-axis", f"The axis of tl.{name} must be a constant integer", advice=advice)
    count_arithmetic(frame, name, block)
    if block.padding and name in NEUTRAL:
        _note_padding(frame, name, block, axis)
    if axis is None and keep_dims is False:
        return ()
    shape = block.shape
    if (
        shape is None
        or block.source
        or type(keep_dims) is not bool
        or not (axis is None or type(axis) is int)
    ):
        return None
    if axis is None:
        return (1,) * len(shape)
    position = axis_of(frame, axis, shape, f"tl.{name}")
    return (*shape[:position], *(1,) * keep_dims, *shape[position + 1 :])


def _note_padding(frame: Frame, name: str, block: Block, axis: Val) -> None:
    if not block.shape or frame.run.is_silent:
        return
    execution, rank = execution_of(frame), len(block.shape)
    lanes = LANES[:rank] if axis is None else LANES[rank - 1 - axis % rank :][:1] if type(axis) is int else ()
    execution.reductions += [
        Reduction(name, lanes, block.shape, test, value, block.is_loaded, execution.place, frame.site)
        for test, value in block.padding.items()
    ]


def _result(shape: Dims | None, dtype: DType) -> Block:
    return Block(shape, dtype, fresh() if shape == () and dtype.category in ("int", "uint") else None)


def _summed_type(frame: Frame, dtype: DType) -> DType:
    if dtype.known and dtype.category != "float" and dtype.bits < 32:
        return INT32 if dtype.category == "int" else UINT32
    # Releases differ on whether bfloat16 is summed as it is.
    if dtype is BFLOAT16:
        return by_release(frame, DType(None, "float"), dtype)
    return dtype if dtype.known else DType(None, "float" if dtype.category == "float" else None)


def _compared_type(dtype: DType) -> DType:
    if not dtype.known:
        return DType(None, dtype.category if dtype.category == "float" else None)
    return dtype if dtype.bits >= 32 else FLOAT32 if dtype.category == "float" else INT32


@tl("sum")
def total(frame: Frame, input: Val, axis: Val = None, keep_dims: Val = False, dtype: Val = None) -> Block:
    block = as_block(input)
    element = _summed_type(frame, block.dtype.resolved(frame)) if dtype is None else as_dtype(frame, dtype)
    result = _result(_reduced_shape(frame, "sum", block, axis, keep_dims), element)
    if block.padding and block.shape and result.shape and keep_dims is False:
        result.padding = after_sum(block, axis % len(block.shape))
    return result


def _extreme(name: str) -> None:
    def extreme(
        frame: Frame,
        input: Val,
        axis: Val = None,
        return_indices: Val = False,
        return_indices_tie_break_left: Val = True,
        keep_dims: Val = False,
    ) -> Block | tuple[Block, Block]:
        block = as_block(input)
        shape = _reduced_shape(frame, name, block, axis, keep_dims)
        if return_indices is False:
            return _result(shape, _compared_type(block.dtype.resolved(frame)))
        if return_indices is not True:
            raise Undecided
        own = block.dtype.resolved(frame)
        return _result(shape, by_release(frame, FLOAT32 if own is BFLOAT16 else own, own)), _result(
            shape, INT32
        )

    def position(
        frame: Frame, input: Val, axis: Val, tie_break_left: Val = True, keep_dims: Val = False
    ) -> Block:
        return _result(_reduced_shape(frame, f"arg{name}", as_block(input), axis, keep_dims), INT32)

    tl(name)(extreme)
    tl(f"arg{name}")(position)


_extreme("max")
_extreme("min")


@tl("xor_sum", "reduce_or")
def bitwise(frame: Frame, input: Val, axis: Val = None, keep_dims: Val = False) -> Block:
    block = as_block(input)
    if block.dtype.category == "float":
        raise Fault("block-dtype", "A bitwise reduction needs integers, but its operand is a float")
    return _result(_reduced_shape(frame, "xor_sum", block, axis, keep_dims), block.dtype)


def _on_each(input: Val, action: Callable[[Block], Block]) -> Block | tuple[Block, ...]:
    return (
        tuple([action(as_block(each)) for each in input]) if type(input) is tuple else _on_one(input, action)
    )


def _on_one(input: Val, action: Callable[[Block], Block]) -> Block:
    if type(input) is not Block:
        raise Undecided
    return action(input)


@tl("reduce")
def custom(frame: Frame, input: Val, axis: Val, combine_fn: Val, keep_dims: Val = False) -> Val:
    _note_call(frame, combine_fn)
    if type(input) is Block and input.padding and (name := _recognised(frame, combine_fn, input)):
        _note_padding(frame, name, input, axis)
    return _on_each(input, lambda b: _result(_reduced_shape(frame, "reduce", b, axis, keep_dims), b.dtype))


def _recognised(frame: Frame, combine: Val, block: Block) -> str | None:
    """Which reduction a combining function is, going by what it makes of two paddings."""
    execution, node = execution_of(frame), frame.node
    test = next(iter(block.padding))
    left, right = Block((), block.dtype), Block((), block.dtype)
    left.padding, right.padding = {test: 2.0}, {test: 3.0}
    counts, execution.counts = execution.counts, False
    try:
        result = frame.force(call_with(frame, combine, left, right))
    finally:
        execution.counts, frame.node = counts, node
    return _BY_RESULT.get(result.padding.get(test, 0.0)) if type(result) is Block else None


def _note_call(frame: Frame, function: Val) -> None:
    if frame.run.on_call:
        frame.run.on_call(frame, function)


def _along(frame: Frame, name: str, block: Block, axis: Val, dtype: DType) -> Block:
    count_arithmetic(frame, name, block)
    if block.shape is not None and not block.source and type(axis) is int:
        axis_of(frame, axis, block.shape, f"tl.{name}")
    return Block(block.shape, dtype)


@tl("associative_scan")
def custom_scan(frame: Frame, input: Val, axis: Val, combine_fn: Val, reverse: Val = False) -> Val:
    _note_call(frame, combine_fn)
    return _on_each(input, lambda block: _along(frame, "associative_scan", block, axis, block.dtype))


def _scan(name: str) -> None:
    def rule(frame: Frame, input: Val, axis: Val = 0, reverse: Val = False, dtype: Val = None) -> Block:
        block = as_block(input)
        own = block.dtype.resolved(frame)
        narrow = DType(None, "float" if own.category == "float" else None)
        element = own if own.bits >= 32 else by_release(frame, narrow, _summed_type(frame, own))
        return _along(frame, name, block, axis, element if dtype is None else as_dtype(frame, dtype))

    tl(name)(rule)


_scan("cumsum")
_scan("cumprod")


@tl("softmax")
def softmax(
    frame: Frame, x: Val, dim: Val = None, keep_dims: Val = False, ieee_rounding: Val = False
) -> Block:
    block = as_block(x)
    own = block.dtype.resolved(frame)
    # The maximum that it subtracts is at least 32 bits wide.
    dtype = _compared_type(own) if own.category == "float" else DType(None, "float")
    if block.padding and len(block.shape or ()) == 1:
        _note_padding(frame, "softmax", block, None)
    return _along(frame, "softmax", block, dim, dtype)


@tl("sort")
def reordered(frame: Frame, x: Val, dim: Val = None, descending: Val = False) -> Block:
    block = as_block(x)
    if type(descending) is bool:
        _note_padding(frame, "descending sort" if descending else "sort", block, -1)
    return _along(
        frame, "sort", block, dim, _sorted_type(frame, block, block.shape[-1] if block.shape else 1)
    )


@tl("flip", "bitonic_merge")
def rearranged(frame: Frame, x: Val, dim: Val = None, descending: Val = False) -> Block:
    block = as_block(x)
    return _along(frame, "sort", block, dim, block.dtype)


def _sorted_type(frame: Frame, block: Block, length: Dim) -> DType:
    """An axis that ends up with one element goes through `tl.max`, which widens."""
    own = block.dtype.resolved(frame)
    return by_release(frame, own, _compared_type(own)) if frame.facts.dim(length) == 1 else own


@tl("topk")
def top(frame: Frame, x: Val, k: Val, dim: Val = None, descending: Val = True) -> Block:
    block, count = as_block(x), constant_size(frame, k, "tl.topk")
    check_power_of_two(frame, count, "tl.topk")
    count_arithmetic(frame, "topk", block)
    own = block.dtype.resolved(frame)
    keeps_all = block.shape and block.shape[-1] == count != 1
    dtype = own if keeps_all or own.bits >= 32 else DType(None, "float" if own.category == "float" else None)
    return Block((*block.shape[:-1], count) if block.shape and count != 1 else None, dtype)


@tl("histogram")
def histogram(frame: Frame, input: Val, num_bins: Val, mask: Val = None) -> Block:
    dtype = as_block(input).dtype.resolved(frame)
    if dtype.category == "float" or (dtype.known and dtype.bits != 32 and is_since(frame, (3, 9))):
        detail = "tl.histogram needs 32-bit integers, but its input has another type"
        raise Fault("block-dtype", detail, advice="Convert it with `.to(tl.int32)`.")
    bins = as_dim(num_bins)
    return Block(None if bins is None else (bins,), INT32)


@tl("gather")
def gather(frame: Frame, src: Val, index: Val, axis: Val) -> Block:
    source = as_block(src)
    if source.shape and type(axis) is int:
        axis_of(frame, axis, source.shape, "tl.gather")
    positions = as_block(index)
    if positions.dtype.category == "float":
        raise Fault("block-dtype", "tl.gather needs integer indices, but these are floats")
    if source.shape and positions.shape and type(axis) is int:
        position = axis % len(source.shape)
        others = [shape[:position] + shape[position + 1 :] for shape in (source.shape, positions.shape)]
        if len(source.shape) != len(positions.shape) or shapes_differ(frame, *others):
            shapes = shown(frame, source.shape), shown(frame, positions.shape)
            detail = f"tl.gather reads {shapes[0]} at indices of shape {shapes[1]}"
            raise Fault("block-shape-mismatch", detail, advice=f"The two may differ along axis {axis} only.")
    return Block(positions.shape, source.dtype)

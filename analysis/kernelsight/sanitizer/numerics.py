"""Arithmetic that Triton's interpreter lacks or gets wrong: bfloat16, float8 and libdevice."""

from collections.abc import Callable
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from kernelsight.sanitizer.watching import REPLACED, Inconclusive, Patches

# The interpreter keeps these as their bits, in unsigned integers.
_AS_BITS = {"bf16": torch.bfloat16, "fp8e4nv": torch.float8_e4m3fn, "fp8e5": torch.float8_e5m2}
_IN_TORCH = {
    "rint": "round",
    "nearbyint": "round",
    "llrint": "round",
    "divide": "div",
    "rcp": "reciprocal",
    "finitef": "isfinite",
    "isfinited": "isfinite",
}
ARITHMETIC = SimpleNamespace(is_wide=False)
"""While it is wide, floats of every type are held as long doubles."""


def numbers_of(handle: Any) -> np.ndarray:
    if (dtype := _AS_BITS.get(handle.dtype.scalar.name)) is None or handle.data.dtype.kind == "f":
        return np.asarray(handle.data)
    return np.asarray(torch.from_numpy(np.array(handle.data)).view(dtype).float().numpy())


def handle_of(numbers: Any, dtype: tl.dtype) -> Any:
    stored = interpreter._get_np_dtype(dtype)
    if (narrow := _AS_BITS.get(dtype.name)) is None or ARITHMETIC.is_wide:
        return interpreter.TensorHandle(np.asarray(numbers).astype(stored), dtype)
    REPLACED[f"{dtype.name} arithmetic, by float32 that is then rounded"] = None
    rounded = torch.from_numpy(np.array(numbers, np.float32)).to(narrow)
    return interpreter.TensorHandle(rounded.view(getattr(torch, stored.name)).numpy(), dtype)


def mend_arithmetic(patches: Patches) -> None:
    builder = interpreter.interpreter_builder
    for name in ("binary_op", "unary_op", "ternary_op", "create_fma", "create_dot"):
        patches.wrap(builder, name, _in_float32)
    for name in ("cast_impl", "create_fp_to_fp"):
        patches.set(builder, name, lambda source, to, *_: handle_of(numbers_of(source), to.scalar))
    patches.wrap(interpreter.ReduceScanOpInterface, "apply", _reduce_in_float32)
    patches.wrap(interpreter.ReduceOps, "generic_reduce", _reduce_bits)
    patches.wrap(builder, "create_atomic_rmw", _add_atomically)


def _reduce_bits(lane_by_lane: Callable[..., Any], reduction: Any, blocks: Any) -> Any:
    """`tl.sort` and `tl.flip` are made of these, and would take minutes."""
    if reduction.combine_fn is not tl.standard._xor_combine:
        return lane_by_lane(reduction, blocks)
    bits = np.bitwise_xor.reduce(blocks[0].handle.data, reduction.axis, keepdims=reduction.keep_dims)
    return reduction.to_tensor(bits, blocks[0].dtype)


def _in_float32(operation: Callable[..., Any], *args: Any) -> Any:
    handles = [arg for arg in args if isinstance(arg, interpreter.TensorHandle)]
    narrow = {id(handle) for handle in handles if handle.dtype.scalar.name in _AS_BITS}
    result = operation(*(handle_of(numbers_of(a), tl.float32) if id(a) in narrow else a for a in args))
    if result.data.dtype == bool:  # The interpreter gives a comparison the type of its operands.
        return interpreter.TensorHandle(result.data, tl.int1)
    return handle_of(result.data, handles[-1].dtype.scalar) if id(handles[-1]) in narrow else result


def _reduce_in_float32(apply: Callable[..., Any], reduction: object, block: Any) -> Any:
    if isinstance(block, tuple) or block.dtype.name not in _AS_BITS:
        return apply(reduction, block)
    return apply(reduction, block.to(tl.float32)).to(block.dtype)


def _add_atomically(
    atomic: Callable[..., Any], op: object, pointers: Any, values: Any, mask: Any, *rest: object
) -> Any:
    if values.dtype.scalar.name not in _AS_BITS:
        return atomic(op, pointers, values, mask, *rest)
    memory, old = interpreter._interpreter, np.zeros_like(values.data)
    for lane in map(tuple, np.argwhere(mask.data)):
        address, on = np.array([pointers.data[lane]]), np.array([True])
        held = memory.load(address, on, np.array([old[lane]]), old.dtype)
        total = numbers_of(interpreter.TensorHandle(held, values.dtype)) + numbers_of(values)[lane]
        memory.store(address, handle_of(total, values.dtype.scalar).data, on)
        old[lane] = held[0]
    return interpreter.TensorHandle(old, values.dtype)


def libdevice_function(name: str) -> Callable[..., tl.tensor]:
    plain = name[5:-1] if name.startswith("fast_") else name.removesuffix("_rn")

    def call(*args: object) -> tl.tensor:
        function = getattr(torch, _IN_TORCH.get(plain, plain), None)
        if plain == "round":
            function = lambda x: torch.trunc(x + torch.copysign(torch.tensor(0.5), x))  # noqa: E731
        if function is None:
            raise Inconclusive(f"nothing stands in for libdevice's {name}")
        REPLACED[f"libdevice's {name}, by torch's"] = None
        blocks = [interpreter.interpreter_semantic.to_tensor(arg) for arg in args]
        like = reduce(lambda a, b: tl.broadcast(a, b)[0], blocks)
        arrays = [numbers_of(block.handle) for block in blocks]
        arrays = [np.array(a, float if a.dtype == np.longdouble else a.dtype) for a in arrays]
        numbers = function(*map(torch.from_numpy, arrays)).numpy()
        dtype = tl.int1 if numbers.dtype == bool else tl.int64 if plain == "llrint" else like.dtype
        return tl.tensor(handle_of(numbers, dtype), tl.block_type(dtype, like.shape) if like.shape else dtype)

    return call

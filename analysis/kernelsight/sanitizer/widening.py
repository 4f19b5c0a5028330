"""Runs a kernel's arithmetic in long doubles, to learn whether a result is finite in mathematics."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from kernelsight.sanitizer.numerics import ARITHMETIC, handle_of, numbers_of
from kernelsight.sanitizer.watching import Patches


def _recoded(value: Any) -> Any:
    """A block of floats, held as the arithmetic now holds them."""
    if isinstance(value, interpreter.TensorHandle) and value.dtype.scalar.is_floating():
        return handle_of(numbers_of(value), value.dtype.scalar)
    return value


def widen_arithmetic(patches: Patches, masked_gap: float) -> None:
    """Memory keeps its types. `masked_gap` is taken as the difference of two minus infinities."""

    def stored_type(real: Callable[..., Any], dtype: Any) -> Any:
        is_float = isinstance(dtype, tl.dtype) and dtype.scalar.is_floating()
        return np.dtype(np.longdouble) if is_float and ARITHMETIC.is_wide else real(dtype)

    def on_real_bits(real: Callable[..., Any], *args: object, **named: object) -> Any:
        with Patches() as narrowed:
            narrowed.set(ARITHMETIC, "is_wide", False)
            result = real(*map(_recoded, args), **named)
        return _recoded(result)

    def subtract(real: Callable[..., Any], a: Any, b: Any) -> Any:
        result = real(a, b)
        are_masked = (numbers_of(a) == -np.inf) & (numbers_of(b) == -np.inf)
        return handle_of(np.where(are_masked, masked_gap, numbers_of(result)), result.dtype.scalar)

    builder = interpreter.interpreter_builder
    patches.set(ARITHMETIC, "is_wide", True)
    patches.set(interpreter, "_validate_np_data_size", lambda data, dtype: True)
    patches.wrap(interpreter, "_get_np_dtype", stored_type)
    for name in ("masked_load", "masked_store", "atomic_rmw", "atomic_cas", "bitcast"):
        patches.wrap(builder, f"create_{name}", on_real_bits)
    patches.wrap(builder, "create_splat", lambda real, *args: real(*map(_recoded, args)))
    patches.wrap(builder, "create_fsub", subtract)

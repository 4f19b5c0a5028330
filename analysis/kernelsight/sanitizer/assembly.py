"""Inline PTX that computes one float32 from others, which Triton's interpreter cannot run."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import triton.language as tl

from kernelsight.sanitizer.numerics import handle_of, numbers_of
from kernelsight.sanitizer.watching import REPLACED, Inconclusive

_INSTRUCTIONS: dict[str, Callable[..., Any]] = {
    "mov": lambda a: a,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "fma": lambda a, b, c: a * b + c,
    "neg": np.negative,
    "abs": np.abs,
    "min": np.fmin,
    "max": np.fmax,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "selp": lambda a, b, test: np.where(test, a, b),
    "setp.lt": np.less,
    "setp.le": np.less_equal,
    "setp.gt": np.greater,
    "setp.ge": np.greater_equal,
    "setp.eq": np.equal,
}
_INSTRUCTION = re.compile(r"(?:@(!?)(\w+)\s+)?([\w.]+?)(?:\.(?:approx|ftz|rn|full))*\.f32\s+(.+)", re.DOTALL)
_DECIMAL = re.compile(r"-?\d+\.\d*(e[-+]?\d+)?")


def _evaluated(asm: str, inputs: list[np.ndarray]) -> np.ndarray | None:
    """What `$0` holds at the end, or None if the text has anything that is not known here."""
    registers: dict[str, Any] = {f"${number}": each for number, each in enumerate(inputs, 1)}
    for text in (each.strip("{} \t\n") for each in asm.split(";")):
        if not text or text.startswith(".reg"):
            continue
        if not (parts := _INSTRUCTION.fullmatch(text)) or parts[3] not in _INSTRUCTIONS:
            return None
        target, *names = (name.strip() for name in parts[4].split(","))
        operands = [np.float32(name) if _DECIMAL.fullmatch(name) else registers.get(name) for name in names]
        if any(operand is None for operand in operands):
            return None
        value = _INSTRUCTIONS[parts[3]](*operands)
        if parts[2]:
            value = np.where(registers[parts[2]] != bool(parts[1]), value, registers.get(target, 0))
        registers[target] = value
    return registers.get("$0")


def inline_assembly(
    needs_values: bool, /, asm: str, constraints: str, args: Any, dtype: Any, *_: object, **__: object
) -> tl.tensor:
    """Where only addresses and launches are watched, any floats stand in for what it cannot compute."""
    dtype = tl.core._unwrap_if_constexpr(dtype)
    if not (isinstance(dtype, tl.dtype) and dtype.is_floating() and args):
        raise Inconclusive("the interpreter cannot run this inline assembly")
    like, numbers = reduce(lambda a, b: tl.broadcast(a, b)[0], args), None
    if dtype.is_fp32() and all(each.dtype.is_fp32() for each in args):
        numbers = _evaluated(tl.core._unwrap_if_constexpr(asm), [numbers_of(each.handle) for each in args])
    if numbers is not None:
        REPLACED["inline assembly, by NumPy's arithmetic"] = None
    elif needs_values:
        raise Inconclusive("the interpreter cannot run this inline assembly")
    else:
        REPLACED["inline assembly, by arbitrary numbers"] = None
        numbers = np.random.default_rng(0).random(like.handle.data.shape)
    handle = handle_of(np.broadcast_to(numbers, like.handle.data.shape), dtype)
    return tl.tensor(handle, tl.block_type(dtype, like.shape) if like.shape else dtype)

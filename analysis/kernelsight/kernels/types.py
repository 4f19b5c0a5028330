"""Triton's element and pointer types, and how two of them combine."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite

from kernelsight.interpreter.core.conditions import unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Native, Val, Value
from kernelsight.tensors.dtypes import BOOL, DTYPES, FLOAT32, INT32, INT64, DType

FLOAT16, BFLOAT16, FLOAT64, UINT32 = (DTYPES[name] for name in ("float16", "bfloat16", "float64", "uint32"))

WIDE_FLOAT_ONLY = (
    "exp",
    "exp2",
    "log",
    "log2",
    "cos",
    "sin",
    "sqrt",
    "rsqrt",
    "erf",
    "floor",
    "ceil",
    "sigmoid",
)
"""The functions of `triton.language` that take only float32 and float64."""

_SHARED_NAMES = [name for name in DTYPES if not name.startswith(("float8", "complex", "bool"))]
TL_DTYPES: dict[str, DType] = {
    **{name: DTYPES[name] for name in _SHARED_NAMES},
    "int1": BOOL,
    "float8e4nv": DTYPES["float8_e4m3fn"],
    "float8e4b8": DTYPES["float8_e4m3fnuz"],
    "float8e5": DTYPES["float8_e5m2"],
    "float8e5b16": DTYPES["float8_e5m2fnuz"],
    "float8e4b15": DType("float8e4b15", "float", 8),
}
_TL_NAMES = {dtype: name for name, dtype in TL_DTYPES.items()}
LIBRARY.constants |= {f"triton.language.{name}": dtype for name, dtype in TL_DTYPES.items()}

_RANK_OF_KIND = {"bool": 0, "uint": 1, "int": 1, "float": 2, "complex": 3}
_QUESTIONS: dict[str, Callable[[DType], bool]] = {
    "is_floating": lambda dtype: dtype.category == "float",
    "is_int": lambda dtype: dtype.category != "float",
    "is_int_signed": lambda dtype: dtype.category == "int",
    "is_int_unsigned": lambda dtype: dtype.category in ("uint", "bool"),
    "is_bool": lambda dtype: dtype is BOOL,
    "is_fp8": lambda dtype: dtype.category == "float" and dtype.bits == 8,
    "is_fp16": lambda dtype: dtype is FLOAT16,
    "is_bf16": lambda dtype: dtype is BFLOAT16,
    "is_fp32": lambda dtype: dtype is FLOAT32,
    "is_fp64": lambda dtype: dtype is FLOAT64,
}


class PointerType(Value):
    __slots__ = ("element", "is_pointer")
    inexact = True

    def __init__(self, element: DType, is_pointer: bool = True) -> None:
        self.element = element
        self.is_pointer = is_pointer
        """False for the type of an argument that may as well be a number."""

    def attribute(self, frame: Frame, name: str) -> Val:
        return {"element_ty": self.element, "scalar": self}.get(name, NotImplemented)

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        return unknown_truth() if operator in ("eq", "ne") else NotImplemented


def type_name(dtype: DType) -> str:
    """The name that `triton.language` has for a known type."""
    return _TL_NAMES.get(dtype) or dtype.name or "?"


def type_attribute(dtype: DType, name: str) -> Val:
    if name in ("scalar", "element_ty"):
        return dtype
    if name == "primitive_bitwidth":
        return dtype.bits or 8 * dtype.itemsize
    if name == "itemsize":
        return dtype.itemsize
    if name in _QUESTIONS:
        answer = _QUESTIONS[name](dtype) if dtype.known else unknown_truth(name, dtype)
        return Native(lambda frame, arguments: answer)
    return NotImplemented


def integer_type(value: int) -> DType:
    if -(2**31) <= value < 2**31:
        return INT32
    return UINT32 if 0 < value < 2**32 else INT64 if value < 2**63 else DTYPES["uint64"]


def argument_type(value: int | float) -> DType:
    """The type of a number that a launch passes. Unlike a literal, it is never uint32 or float64."""
    if isinstance(value, float):
        return FLOAT32
    dtype = integer_type(value)
    return INT64 if dtype is UINT32 else dtype


def float_type(value: float) -> DType:
    fits = value == 0 or not isfinite(value) or 2.0**-126 <= abs(value) <= (2 - 2.0**-23) * 2.0**127
    return FLOAT32 if fits else FLOAT64


def value_range(dtype: DType) -> range:
    """The values of a known integer type."""
    return (
        range(-(2 ** (dtype.bits - 1)), 2 ** (dtype.bits - 1))
        if dtype.category == "int"
        else range(2**dtype.bits)
    )


def absorbs(dtype: DType, literal: DType) -> bool:
    """Whether a Python number of type `literal` takes on `dtype` when the two meet."""
    if dtype.category == "float":
        return True
    if dtype.category is None:
        # Data of unknown type is seldom bool, and then whole numbers leave it as it is.
        return literal.category in ("int", "bool")
    return literal.category is not None and _RANK_OF_KIND[literal.category] <= _RANK_OF_KIND[dtype.category]


def promoted(left: DType, right: DType, divides: bool = False) -> DType:
    """The type in which an operation on two blocks is carried out."""
    pair = (left, right)
    if FLOAT64 in pair or FLOAT32 in pair:
        return FLOAT64 if FLOAT64 in pair else FLOAT32
    floating = "float" in (left.category, right.category)
    if not left.known or not right.known:
        return left if left is right and not divides else DType(None, "float" if floating else None)
    if not floating:
        return _promoted_integers(left, right)
    if divides:
        return FLOAT32
    if left is right:
        return left
    if FLOAT16 in pair:
        return FLOAT16
    if BFLOAT16 in pair:
        return FLOAT32
    return FLOAT16 if left.category == right.category else DType(None, "float")


def _promoted_integers(left: DType, right: DType) -> DType:
    if (left.category == "int") == (right.category == "int"):
        return left if left.bits > right.bits else right
    signed, unsigned = (left, right) if left.category == "int" else (right, left)
    return unsigned if unsigned.bits >= signed.bits else signed

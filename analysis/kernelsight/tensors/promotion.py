"""The element type of a result, as `torch.result_type` gives it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Assumed, Assumption, Size
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import BOOL, DTYPES, FLOAT32, INT64, DType
from kernelsight.tensors.tensor import Tensor

_LEVELS = {"bool": 0, "uint": 1, "int": 1, "float": 2, "complex": 3}
_SCALARS = {bool: BOOL, int: INT64, Size: INT64}
FLOATING = _LEVELS["float"]
_UNCONVERTED = Assumption(Assumed.TYPICAL, "that no caller changes their types")


def level(dtype: DType) -> int:
    """bool < integer < float < complex. A type of unknown kind is taken for a float."""
    return _LEVELS[dtype.category or "float"]


def is_integral(dtype: DType) -> bool:
    return level(dtype) < FLOATING


def scalar_dtype(frame: Frame, value: Val) -> DType | None:
    if type(value) is float:
        return default_dtype(frame)
    if type(value) is complex:
        return as_complex(default_dtype(frame))
    return _SCALARS.get(type(value))


def floating(dtype: DType) -> DType:
    return FLOAT32 if is_integral(dtype) else dtype


def accumulating(dtype: DType) -> DType:
    return INT64 if is_integral(dtype) else dtype


def real(dtype: DType) -> DType:
    return DTYPES[f"float{dtype.bits // 2}"] if dtype.category == "complex" and dtype.known else dtype


def as_complex(dtype: DType) -> DType:
    if not dtype.known:
        return DType(None, "complex")
    if dtype.name == "bfloat16":
        return DTYPES["complex64"]
    return (
        dtype
        if dtype.category == "complex"
        else DTYPES.get(f"complex{2 * dtype.bits}", DType(None, "complex"))
    )


def promote(left: DType, right: DType) -> DType:
    if left is right:
        return left
    low, high = (right, left) if level(right) < level(left) else (left, right)
    if level(low) < level(high):
        if level(high) > FLOATING == level(low) and low.known and high.known:
            return (
                high
                if high.bits >= 2 * low.bits and low.name != "bfloat16"
                else _wider(high, as_complex(_wider(low, FLOAT32)))
            )
        return high
    if not left.known or not right.known:
        if not left.known and not right.known:
            return left
        known = left if left.known else right
        return known if known.bits >= FLOAT32.bits else DType(None, known.category)
    if left.category != right.category:
        unsigned, signed = (left, right) if left.category == "uint" else (right, left)
        return signed if signed.bits > unsigned.bits else DTYPES[f"int{min(2 * unsigned.bits, 64)}"]
    return FLOAT32 if left.bits == right.bits else _wider(left, right)


def _wider(left: DType, right: DType) -> DType:
    return left if left.bits >= right.bits else right


def _over(stronger: DType | None, weaker: DType | None) -> DType | None:
    """A 0-D tensor or a number decides the type only if it is of a higher kind."""
    if stronger is None or weaker is None:
        return stronger or weaker
    if level(weaker) <= level(stronger):
        return stronger
    return as_complex(stronger) if level(stronger) == FLOATING else weaker


def result_type(frame: Frame, operands: Sequence[Val]) -> DType:
    """Operands are tensors and numbers. Anything else is a number of unknown kind."""
    groups: tuple[list[DType], list[DType], list[DType]] = ([], [], [])
    uncertain = False
    for operand in operands:
        if isinstance(operand, Tensor):
            groups[not frame.facts.expand(operand.shape)].append(operand.dtype.resolved(frame))
        elif dtype := scalar_dtype(frame, operand):
            groups[2].append(dtype)
        else:
            uncertain = True
    dimensioned, zero_dim, numbers = (reduce(promote, group) if group else None for group in groups)
    result = _over(dimensioned, _over(zero_dim, numbers))
    return DType(None) if result is None or (uncertain and is_integral(result)) else result


def same_dtype(frame: Frame, what: str, left: Tensor, right: Tensor) -> DType:
    """The type of a product or convolution, whose operands torch does not promote."""
    one, other = left.dtype.resolved(frame), right.dtype.resolved(frame)
    if one is other:
        return one
    for whole, fractional in ((one, other), (other, one)):
        if whole.known and is_integral(whole) and not fractional.known and fractional.category == "float":
            detail = f"{what} needs operands of one type, but gets {whole.name} and a floating-point type"
            raise Fault("dtype-mismatch", detail, _UNCONVERTED)
    if not one.known or not other.known:
        return other if other.known and not right.is_parameter else one
    detail = f"{what} needs operands of one type, but gets {one.name} and {other.name}"
    if level(one) != level(other) or level(one) != FLOATING:
        raise Fault("dtype-mismatch", detail)
    has_default_weights = (left.is_parameter and one is FLOAT32) or (right.is_parameter and other is FLOAT32)
    if 64 in (one.bits, other.bits) or not has_default_weights:
        raise Fault("dtype-mismatch", detail, _UNCONVERTED)
    # A model's weights may have been converted where we cannot see.
    return other if left.is_parameter else one


def require_alike(frame: Frame, what: str, left: Tensor, right: Val, *, doubles_only: bool = False) -> None:
    """For operands of one type, where both types are known. Some kernels mix any floats but float64."""
    if isinstance(right, Tensor) and 0 not in (*left.shape, *right.shape):
        dtypes = left.dtype.resolved(frame), right.dtype.resolved(frame)
        if all(each.known for each in dtypes) and (
            not doubles_only or any(d.name == "float64" for d in dtypes)
        ):
            same_dtype(frame, what, left, right)

"""Operations on each element alone: arithmetic, comparisons, selection and activations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.library import LIBRARY, External
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.sizes import Kind, Rest
from kernelsight.tensors.axes import ranked
from kernelsight.tensors.broadcasting import broadcast, broadcast_into
from kernelsight.tensors.calls import Call
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import BOOL, FLOAT32, INT64, DType
from kernelsight.tensors.layout import laid_out_like
from kernelsight.tensors.outer_products import warn_of_outer_product
from kernelsight.tensors.promotion import (
    as_complex,
    floating,
    is_integral,
    level,
    real,
    result_type,
    scalar_dtype,
)
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel, tensor_behind

Typing = Callable[[DType], DType]


def _operand(call: Call, value: Val) -> Val:
    """A tensor or a number. An unknown that may be either counts as a tensor of any rank, 0 included."""
    if isinstance(value, Opaque):
        is_number = (
            value.scalar
            or value.kind is Kind.PARAMETER
            or (value.used_as_size and _sizes_a_tensor(call, value))
        )
        return value if is_number else tensor_behind(value)
    if isinstance(value, Condition):
        return True
    return value if scalar_dtype(call.frame, value) or isinstance(value, External) else call.tensor(value)


def _sizes_a_tensor(call: Call, value: Opaque) -> bool:
    return call.first is not None and call.frame.facts.dim(value.size) in call.shape(call.first)


def pointwise(
    call: Call, values: Sequence[Val], typing: Typing, flops: int = 1, typed: slice = slice(None)
) -> Tensor:
    """Broadcast `values`. Those in `typed` are promoted, and `typing` gives the result's type from that."""
    frame = call.frame
    operands = [_operand(call, value) for value in values]
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    if not tensors:
        tensors = [call.tensor(values[0])]
        operands[0] = tensors[0]
    promoted = result_type(frame, operands[typed])
    dtype = typing(promoted)
    if dtype is FLOAT32 and is_integral(promoted):
        dtype = default_dtype(frame)
    call.expected = dtype
    if result := call.target:
        for tensor in tensors:
            broadcast_into(frame, tensor.shape, result.shape, f"{call.name} in place")
        own = result.dtype.resolved(frame)
        if dtype.known and own.known and level(dtype) > level(own):
            raise Fault(
                "dtype-mismatch",
                f"{call.name} gives {dtype.name}, which cannot be stored in place in {own.name}",
            )
        shape = call.shape(result)
    else:
        shape = broadcast(frame, *(tensor.shape for tensor in tensors), what=call.name)
        if call.name in ("sub", "neg") and any(each.dtype is BOOL for each in tensors):
            raise Fault("dtype-mismatch", f"{call.name} cannot take a bool tensor: invert a mask with `~`")
        for other in tensors[1:]:
            warn_of_outer_product(frame, call.name, tensors[0], other)
        result = laid_out_like(frame.facts, shape, dtype, tensors)
        result.axis_was_added = any(tensor.axis_was_added for tensor in tensors)
    is_arithmetic = not all(is_integral(tensor.dtype) for tensor in (*tensors, result))
    call.record(tensors, (result,), flops=numel(shape) * flops if is_arithmetic else 0)
    return result


def _same(dtype: DType) -> DType:
    return dtype


def _boolean(dtype: DType) -> DType:
    return BOOL


def _bitwise(dtype: DType) -> DType:
    if dtype.known and not is_integral(dtype):
        raise Fault(
            "dtype-mismatch", f"a bitwise operation needs integers or booleans, but gets {dtype.name}"
        )
    return dtype


def _unary(names: str, typing: Typing, flops: int = 1) -> None:
    @operation(names, in_place=True)
    def rule(call: Call, input: Val, *_: Val, **options: Val) -> Tensor:
        tensor = call.tensor(input)
        if options.get("inplace") is True:
            call.target = tensor
        return pointwise(call, (tensor,), typing, flops)


def _binary(names: str, typing: Typing) -> None:
    @operation(names, in_place=True)
    def rule(call: Call, input: Val, other: Val, *, alpha: Val = 1) -> Tensor:
        return pointwise(call, (input, other), typing, 1 if alpha == 1 else 2)


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


_unary(
    """exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh sigmoid logit erf erfc erfinv lgamma
    digamma sinc i0 deg2rad rad2deg F.sigmoid F.tanh""",
    floating,
)
_unary(
    _prefixed(
        "torch.special.", "expit logit erf erfc erfcx erfinv expm1 exp2 log1p gammaln digamma psi entr"
    ),
    floating,
)
_unary(_prefixed("torch.special.", "i0 i0e i1 i1e ndtr ndtri log_ndtr sinc"), floating)
_unary("neg negative Tensor.__neg__ sign sgn floor ceil round trunc fix frac nan_to_num conj_physical", _same)
_unary("relu torch.selu torch.celu torch.rrelu torch.threshold hardshrink bernoulli torch.poisson", _same)
_unary(_prefixed("F.", "relu relu6 elu selu celu leaky_relu rrelu gelu silu mish softplus"), _same)
_unary("F.softsign F.tanhshrink", floating)
_unary(
    _prefixed("F.", "hardtanh hardswish hardsigmoid hardshrink softshrink logsigmoid threshold"),
    _same,
)
_unary("square", lambda dtype: INT64 if dtype is BOOL else dtype)
_unary("abs absolute Tensor.__abs__", real)
_unary("angle", lambda dtype: floating(real(dtype)))
_unary("isnan isinf isfinite isneginf isposinf isreal signbit logical_not", _boolean, 0)
_unary("bitwise_not Tensor.__invert__", _bitwise, 0)

_binary(
    "add sub subtract mul multiply torch.rsub remainder fmod floor_divide maximum minimum fmax fmin", _same
)
_binary("gcd lcm nextafter heaviside", _same)
_binary("true_divide atan2 arctan2 hypot copysign logaddexp logaddexp2 xlogy ldexp igamma igammac", floating)
_binary("torch.special.xlogy torch.special.xlog1py torch.special.zeta", floating)
_binary("eq ne lt le gt ge not_equal less less_equal greater greater_equal", _boolean)
_binary("logical_and logical_or logical_xor", _boolean)
_binary("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", _bitwise)
_binary("torch.complex torch.polar", as_complex)


@operation("div divide", in_place=True)
def divide(call: Call, input: Val, other: Val, *, rounding_mode: Val = None) -> Tensor:
    return pointwise(call, (input, other), floating if rounding_mode is None else _same)


@operation("pow", in_place=True)
def power(call: Call, input: Val, exponent: Val) -> Tensor:
    return pointwise(call, (input, exponent), _same)


@operation("isclose")
def is_close(call: Call, input: Val, other: Val, *_: Val, **options: Val) -> Tensor:
    return pointwise(call, (input, other), _boolean)


@operation("clamp clip clamp_min clamp_max", in_place=True)
def clamp(call: Call, input: Val, min: Val = None, max: Val = None) -> Tensor:
    limits = [
        Opaque(scalar=True) if isinstance(each, Opaque) else each for each in (min, max) if each is not None
    ]
    return pointwise(call, (call.tensor(input), *limits), _same)


@operation("lerp", in_place=True)
def interpolate(call: Call, input: Val, end: Val, weight: Val) -> Tensor:
    return pointwise(call, (input, end, weight), _same, 3)


@operation("addcmul addcdiv", in_place=True)
def add_combined(call: Call, input: Val, tensor1: Val, tensor2: Val, *, value: Val = 1) -> Tensor:
    return pointwise(call, (input, tensor1, tensor2), _same, 2)


def _check_mask(call: Call, mask: Tensor, accepts_bytes: bool = False) -> None:
    dtype = mask.dtype.resolved(call.frame)
    if dtype.known and dtype is not BOOL and not (accepts_bytes and dtype.name == "uint8"):
        raise Fault("dtype-mismatch", f"{call.name} needs a boolean mask, but gets {dtype.name}")


@operation("torch.where")
def where(call: Call, condition: Val, input: Val = None, other: Val = None) -> Val:
    mask = call.tensor(condition)
    if input is None and other is None:
        return mask.attribute(call.frame, "nonzero").call(call.frame, Arguments([], {"as_tuple": True}))
    _check_mask(call, mask, accepts_bytes=True)
    return pointwise(call, (mask, input, other), _same, typed=slice(1, None))


@operation("Tensor.where")
def where_method(call: Call, input: Val, condition: Val, other: Val) -> Val:
    return where(call, condition, input, other)


@operation("masked_fill", in_place=True)
def masked_fill(call: Call, input: Val, mask: Val, value: Val) -> Tensor:
    tensor, chosen = call.tensor(input), call.tensor(mask)
    _check_mask(call, chosen)
    if isinstance(value, Tensor) and ranked(call.shape(value)):
        raise Fault(
            "rank-mismatch", f"masked_fill needs a number or a 0-D tensor, but gets {call.show(value)}"
        )
    shape = call.shape(tensor)
    if call.target:
        broadcast_into(call.frame, chosen.shape, shape, call.name)
    elif not any(isinstance(part, Rest) for part in (*shape, *call.shape(chosen))) or 1 in shape:
        shape = broadcast(call.frame, shape, chosen.shape, what=call.name)
    else:
        # A mask that adds dims to what it masks is too rare to give up the shape for.
        broadcast(call.frame, shape, chosen.shape, what=call.name)
    return call.result(
        shape, tensor.dtype, tensor, chosen, flops=0 if is_integral(tensor.dtype) else numel(shape)
    )


_SPELLED = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
_SPELLED |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
_SPELLED |= {"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"}
_SPELLED |= {name: name for name in ("add", "sub", "mul", "pow")}
for _operator, _name in _SPELLED.items():
    LIBRARY.rules[f"torch.Tensor.__{_operator}__"] = LIBRARY.rules[f"torch.{_name}"]
    LIBRARY.rules[f"torch.Tensor.__i{_operator}__"] = LIBRARY.rules[f"torch.{_name}_"]
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    LIBRARY.rules[f"torch.Tensor.__{_name}__"] = LIBRARY.rules[f"torch.{_name}"]

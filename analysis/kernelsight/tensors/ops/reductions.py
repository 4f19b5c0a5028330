"""Reductions, which remove dims, and scans and normalisations, which run along one."""

from __future__ import annotations

from kernelsight.interpreter.core.conditions import Truth, unknown_truth
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Rest, Shape, fresh, maximum
from kernelsight.tensors.axes import UnknownShape, all_dims, replaced, size_at
from kernelsight.tensors.calls import Call
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import BOOL, INT64, DType
from kernelsight.tensors.fields import Fields
from kernelsight.tensors.ops.elementwise import pointwise
from kernelsight.tensors.promotion import accumulating, is_integral, real
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

SOFTMAX_FLOPS = 5
"""For each element: the maximum, a subtraction, the exponential, the sum and a division."""


def reduced_shape(call: Call, tensor: Tensor, dim: Val, keepdim: Val) -> Shape:
    dims = () if dim is None else call.items(dim)
    try:
        if type(keepdim) not in (bool, int):
            raise UnknownShape
        if not dims:
            return (1,) * len(all_dims(call.frame, tensor.shape)) if keepdim else ()
        shape, indices = call.axes(tensor, dims)
    except UnknownShape:
        return (Rest(),)
    if len(set(indices)) < len(indices):
        raise Fault("dim-out-of-range", f"{call.name} names a dim of {call.show(tensor)} twice")
    return tuple(1 if i in indices else size for i, size in enumerate(shape) if keepdim or i not in indices)


def reduce(
    call: Call, tensor: Tensor, dim: Val, keepdim: Val, *dtypes: DType, flops: int = 1
) -> list[Tensor]:
    """One result for each of `dtypes`."""
    shape = reduced_shape(call, tensor, dim, keepdim)
    results = [
        Tensor(shape, dtype, contiguous=tensor.contiguous or len(shape) < 2 or None) for dtype in dtypes
    ]
    for result in results:
        # A choice among classes or actions is not meant to meet every label or reward.
        result.axis_was_added = bool(keepdim) and call.name not in ("argmax", "argmin", "max")
    call.record((tensor,), results, flops=0 if is_integral(tensor.dtype) else flops * numel(tensor.shape))
    return results


def needs_floats(call: Call, dtype: DType) -> DType:
    if dtype.known and is_integral(dtype):
        raise Fault("dtype-mismatch", f"{call.name} needs a floating-point tensor, but gets {dtype.name}")
    return dtype


def _own(call: Call, tensor: Tensor) -> DType:
    return tensor.dtype.resolved(call.frame)


@operation("sum nansum prod")
def total(call: Call, input: Val, dim: Val = None, keepdim: Val = False, *, dtype: Val = None) -> Tensor:
    tensor = call.tensor(input)
    return reduce(call, tensor, dim, keepdim, call.dtype(dtype, accumulating(_own(call, tensor))))[0]


@operation("mean nanmean")
def mean(call: Call, input: Val, dim: Val = None, keepdim: Val = False, *, dtype: Val = None) -> Tensor:
    tensor = call.tensor(input)
    return reduce(call, tensor, dim, keepdim, needs_floats(call, call.dtype(dtype, _own(call, tensor))))[0]


@operation("std var torch.std_mean torch.var_mean")
def spread(
    call: Call,
    input: Val,
    dim: Val = None,
    unbiased: Val = True,
    keepdim: Val = False,
    *,
    correction: Val = 1,
) -> Val:
    tensor = call.tensor(input)
    dtype = needs_floats(call, _own(call, tensor))
    dtypes = (real(dtype), dtype) if call.name.endswith("mean") else (real(dtype),)
    results = reduce(call, tensor, None if type(dim) is bool else dim, keepdim, *dtypes, flops=4)
    return tuple(results) if len(results) > 1 else results[0]


@operation("amax amin logsumexp torch.special.logsumexp all any argmax argmin count_nonzero")
def simple(call: Call, input: Val, dim: Val = None, keepdim: Val = False) -> Tensor:
    tensor = call.tensor(input)
    dtype = _own(call, tensor)
    if call.name in ("all", "any"):
        dtype = dtype if dtype.name == "uint8" else BOOL
        if dim is not None and not call.items(dim):
            return call.result(tensor.shape, dtype, tensor)
    elif call.name == "logsumexp":
        return reduce(
            call, tensor, dim, keepdim, default_dtype(call.frame) if is_integral(dtype) else dtype, flops=4
        )[0]
    elif call.name not in ("amax", "amin"):
        dtype = INT64
    return reduce(call, tensor, dim, keepdim, dtype)[0]


@operation("aminmax")
def both_extremes(call: Call, input: Val, *, dim: Val = None, keepdim: Val = False) -> Fields:
    tensor = call.tensor(input)
    low, high = reduce(call, tensor, dim, keepdim, tensor.dtype, tensor.dtype, flops=2)
    return Fields(min=low, max=high)


@operation("max min median nanmedian")
def extreme(call: Call, input: Val, dim: Val = None, keepdim: Val = False, *, other: Val = None) -> Val:
    tensor = call.tensor(input)
    if isinstance(dim, Tensor) or other is not None:
        return pointwise(call, (tensor, other or dim), lambda dtype: dtype)
    if dim is None:
        return reduce(call, tensor, None, False, tensor.dtype)[0]
    if isinstance(dim, Opaque) and not dim.scalar:
        raise Undecided
    return with_indices(call, tensor, dim, keepdim)


@operation("mode")
def with_indices(call: Call, input: Val, dim: Val = -1, keepdim: Val = False) -> Fields:
    tensor = call.tensor(input)
    values, indices = reduce(call, tensor, dim, keepdim, tensor.dtype, INT64)
    return Fields(values=values, indices=indices)


@operation("kthvalue")
def kth_value(call: Call, input: Val, k: Val, dim: Val = -1, keepdim: Val = False) -> Fields:
    return with_indices(call, input, dim, keepdim)


@operation("quantile nanquantile")
def quantile(
    call: Call, input: Val, q: Val, dim: Val = None, keepdim: Val = False, *, interpolation: Val = None
) -> Tensor:
    tensor = call.tensor(input)
    if not isinstance(q, Tensor | float | int):
        raise UnknownShape
    levels = call.shape(q) if isinstance(q, Tensor) else ()
    result = call.result((*levels, *reduced_shape(call, tensor, dim, keepdim)), tensor.dtype, tensor)
    result.contiguous = None
    return result


@operation("norm")
def norm(
    call: Call, input: Val, p: Val = 2, dim: Val = None, keepdim: Val = False, *, dtype: Val = None
) -> Tensor:
    tensor = call.tensor(input)
    own = real(needs_floats(call, call.dtype(dtype, _own(call, tensor))))
    return reduce(call, tensor, dim, keepdim, own, flops=2)[0]


@operation("torch.linalg.norm torch.linalg.vector_norm")
def vector_norm(
    call: Call, input: Val, ord: Val = 2, dim: Val = None, keepdim: Val = False, *, dtype: Val = None
) -> Tensor:
    return norm(call, input, ord, dim, keepdim, dtype=dtype)


@operation("torch.linalg.matrix_norm")
def matrix_norm(
    call: Call, input: Val, ord: Val = 2, dim: Val = (-2, -1), keepdim: Val = False, *, dtype: Val = None
) -> Tensor:
    return norm(call, input, ord, dim, keepdim, dtype=dtype)


@operation("equal allclose is_nonzero")
def verdict(call: Call, input: Val, *others: Val, **_: Val) -> Truth:
    call.record((call.tensor(input), *(other for other in others if isinstance(other, Tensor))), ())
    return unknown_truth()


def _along(call: Call, tensor: Tensor, dim: Val, dtype: DType, flops: int) -> Tensor:
    call.check_axes(tensor, dim)
    shape = call.shape(tensor)
    result = call.result(shape, dtype, tensor, flops=0 if is_integral(dtype) else flops * numel(shape))
    result.axis_was_added = tensor.axis_was_added
    return result


@operation("cumsum cumprod logcumsumexp", in_place=True)
def scan(call: Call, input: Val, dim: Val, *, dtype: Val = None) -> Tensor:
    tensor = call.tensor(input)
    return _along(call, tensor, dim, call.dtype(dtype, accumulating(_own(call, tensor))), 1)


@operation("cummax cummin")
def running_extreme(call: Call, input: Val, dim: Val) -> Fields:
    tensor = call.tensor(input)
    return Fields(values=_along(call, tensor, dim, tensor.dtype, 1), indices=Tensor(tensor.shape, INT64))


@operation("softmax log_softmax torch.special.softmax torch.special.log_softmax")
def softmax(call: Call, input: Val, dim: Val, dtype: Val = None) -> Tensor:
    tensor = call.tensor(input)
    return _along(call, tensor, dim, needs_floats(call, call.dtype(dtype, _own(call, tensor))), SOFTMAX_FLOPS)


@operation("F.softmax F.log_softmax F.softmin")
def functional_softmax(
    call: Call, input: Val, dim: Val = None, _stacklevel: Val = 3, dtype: Val = None
) -> Tensor:
    return softmax(call, input, dim, dtype)


@operation("F.gumbel_softmax")
def gumbel_softmax(
    call: Call, logits: Val, tau: Val = 1, hard: Val = False, eps: Val = 0, dim: Val = -1
) -> Tensor:
    return softmax(call, logits, dim)


@operation("diff")
def difference(
    call: Call, input: Val, n: Val = 1, dim: Val = -1, prepend: Val = None, append: Val = None
) -> Tensor:
    tensor = call.tensor(input)
    shape, index = call.axis(tensor, dim)
    size = size_at(shape, index) - call.size(n)
    for extra in (prepend, append) if n != 0 else ():
        if extra is not None:
            known = isinstance(extra, Tensor) and not has_gap(call.shape(extra))
            size = size + (size_at(*call.axis(extra, dim)) if known else fresh(low=0))
    shape = replaced(shape, index, maximum(size, 0) if isinstance(size, int) else size)
    return call.result(shape, tensor.dtype, tensor, flops=0 if is_integral(tensor.dtype) else numel(shape))

"""Sorting, counting and otherwise rearranging elements."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Rest, Shape, at_defaults, fresh, pretty
from kernelsight.tensors.agreement import at_defaults_here, is_vague, with_defaults
from kernelsight.tensors.axes import UnknownShape, all_dims, replaced, size_at
from kernelsight.tensors.calls import Call
from kernelsight.tensors.dtypes import INT64, DType
from kernelsight.tensors.fields import Fields
from kernelsight.tensors.ops.views import diagonal_length
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel


def _with_places(call: Call, tensor: Tensor, shape: Shape) -> Fields:
    values, indices = (
        Tensor(shape, dtype, contiguous=tensor.contiguous or None) for dtype in (tensor.dtype, INT64)
    )
    call.record((tensor,), (values, indices))
    return Fields(values=values, indices=indices)


@operation("sort msort argsort")
def sort(call: Call, input: Val, dim: Val = -1, descending: Val = False, stable: Val = False) -> Val:
    tensor = call.tensor(input)
    call.check_axes(tensor, dim)
    both = _with_places(call, tensor, tensor.shape)
    return both if call.name == "sort" else both.fields["values" if call.name == "msort" else "indices"]


@operation("topk")
def top(call: Call, input: Val, k: Val, dim: Val = -1, largest: Val = True, sorted: Val = True) -> Fields:
    tensor, count = call.tensor(input), call.size(k)
    try:
        shape, index = call.axis(tensor, dim)
    except UnknownShape:
        return _with_places(call, tensor, (Rest(),))
    size = size_at(shape, index)
    excess = count - size
    if isinstance(usual := at_defaults(excess), int) and usual > 0 and not is_vague(size) and size != -1:
        detail = f"topk takes {pretty(count)} of only {pretty(size)} elements"
        if isinstance(excess, int):
            raise Fault("index-out-of-range", detail)
        if at_defaults_here(call.frame):
            raise Fault("index-out-of-range", detail, with_defaults(excess))
    return _with_places(call, tensor, shape and replaced(shape, index, count))


@operation("flip fliplr flipud roll tril triu renorm", in_place=True)
@operation("torch.fft.fftshift torch.fft.ifftshift")
def same_shape(call: Call, input: Val, *given: Val, **options: Val) -> Tensor:
    tensor = call.tensor(input)
    if call.name in ("tril", "triu"):
        call.last(tensor, 2)
    elif call.name in ("flip", "roll"):
        dims = given[call.name == "roll" :] or (options.get("dims"),)
        call.check_axes(tensor, *(each for value in dims for each in call.items(value)))
    result = call.target or Tensor(call.shape(tensor), tensor.dtype, contiguous=tensor.contiguous or None)
    result.axis_was_added = tensor.axis_was_added
    call.record((tensor,), (result,))
    return result


@operation("rot90")
def rotate(call: Call, input: Val, k: Val = 1, dims: Val = (0, 1)) -> Tensor:
    tensor = call.tensor(input)
    shape, axes = call.axes(tensor, call.items(dims))
    if type(k) is not int or len(axes) != 2:
        raise UnknownShape
    swapped = dict(zip(axes, reversed(axes), strict=True)) if k % 2 else {}
    result = Tensor(tuple(shape[swapped.get(i, i)] for i in range(len(shape))), tensor.dtype, contiguous=None)
    call.record((tensor,), (result,))
    return result


@operation("unique unique_consecutive")
def unique(
    call: Call,
    input: Val,
    *,
    return_inverse: Val = False,
    return_counts: Val = False,
    dim: Val = None,
    **_: Val,
) -> Val:
    tensor, count = call.tensor(input), fresh(low=0)
    if type(return_inverse) is not bool or type(return_counts) is not bool:
        raise Undecided
    values: Shape = (count,)
    inverse = tensor.shape
    if dim is not None:
        shape, index = call.axis(tensor, dim) if not has_gap(call.shape(tensor)) else ((), 0)
        values, inverse = (
            (replaced(shape, index, count), (shape[index],)) if shape else ((Rest(),), (Rest(),))
        )
    results = [Tensor(values, tensor.dtype, contiguous=dim is None or None)]
    results += [Tensor(inverse, INT64)] * return_inverse + [Tensor((count,), INT64)] * return_counts
    call.record((tensor,), results)
    return tuple(results) if len(results) > 1 else results[0]


@operation("bincount")
def bin_count(call: Call, input: Val, weights: Val = None, minlength: Val = 0) -> Tensor:
    dtype = INT64 if weights is None else DType(None, "float")
    return call.result((fresh(low=0),), dtype, call.tensor(input), call.optional(weights))


@operation("histc")
def histogram(call: Call, input: Val, bins: Val = 100, min: Val = 0, max: Val = 0) -> Tensor:
    tensor = call.tensor(input)
    return call.result((call.size(bins),), tensor.dtype, tensor)


@operation("diag diagflat")
def diag(call: Call, input: Val, diagonal: Val = 0) -> Tensor:
    tensor, offset = call.tensor(input), call.size(diagonal)
    dims = all_dims(call.frame, tensor.shape)
    if call.name == "diag" and len(dims) != 1:
        rows, columns = call.exactly(tensor, 2)
        return call.result((diagonal_length(rows, columns, offset),), tensor.dtype, tensor)
    side = numel(dims) + (abs(offset) if isinstance(offset, int) else fresh(low=0))
    return call.result((side, side), tensor.dtype, tensor)


@operation("diag_embed")
def embed_diagonal(call: Call, input: Val, offset: Val = 0, dim1: Val = -2, dim2: Val = -1) -> Tensor:
    tensor = call.tensor(input)
    if (dim1, dim2) != (-2, -1) or type(offset) is not int:
        raise UnknownShape
    batch, (size,) = call.last(tensor, 1)
    return call.result((*batch, size + abs(offset), size + abs(offset)), tensor.dtype, tensor)

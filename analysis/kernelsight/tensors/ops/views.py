"""Views that reorder, repeat or step over a tensor's elements by changing its strides."""

from __future__ import annotations

from collections.abc import Sequence

from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Kind, Rest, Shape, floordiv, fresh, maximum, minimum, pretty, show_shape
from kernelsight.tensors.agreement import agree, kinds_in
from kernelsight.tensors.axes import UnknownShape, all_dims, ranked, replaced, size_at
from kernelsight.tensors.broadcasting import broadcast, broadcast_into
from kernelsight.tensors.calls import Call
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.layout import strides_of, view_of
from kernelsight.tensors.ops.conversion import become, forgetting_on_failure
from kernelsight.tensors.promotion import as_complex, real
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor


def permuted(call: Call, tensor: Tensor, shape: Shape, order: Sequence[int]) -> Tensor:
    strides = strides_of(tensor, call.frame.facts)
    view = view_of(tensor, tuple(shape[i] for i in order), strides and tuple(strides[i] for i in order))
    return become(call, tensor, view) if call.target else view


@operation("transpose swapaxes swapdims", in_place=True, free=True)
def transpose(call: Call, input: Val, dim0: Val, dim1: Val) -> Tensor:
    tensor = call.tensor(input)
    if (dim0, dim1) in ((1, 2), (2, 1)) and _is_split_into_heads(call.shape(tensor)):
        call.exactly(tensor, 4)
    with forgetting_on_failure(call):
        shape, (one, other) = call.axes(tensor, (dim0, dim1))
    order = [other if i == one else one if i == other else i for i in range(len(shape))]
    return permuted(call, tensor, shape, order)


def _is_split_into_heads(shape: Shape) -> bool:
    """`[*input, heads, width]`, in sizes of the model's own. Dims 1 and 2 are then tokens and heads."""
    if len(shape) != 3 or not isinstance(shape[0], Rest) or shape[0].kind is not Kind.INPUT:
        return False
    return all(not isinstance(part, Rest) and kinds_in(part) == {Kind.PARAMETER} for part in shape[1:])


@operation("adjoint", free=True)
def adjoint(call: Call, input: Val) -> Tensor:
    return transpose(call, input, -2, -1) if call.shape(call.tensor(input)) else input


@operation("t Tensor.__reversed_dims__", in_place=True, free=True)
def reverse_dims(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    shape = call.shape(tensor)
    if has_gap(shape) and len(shape) <= 3:
        # Nobody transposes a vector, and `.T` on more than a matrix is deprecated.
        shape = call.exactly(tensor, 2)
    elif call.name == "t" and len(shape) > 2:
        raise Fault("rank-mismatch", f"t needs at most 2 dims, but gets {call.show(tensor)}")
    return permuted(call, tensor, all_dims(call.frame, shape), range(len(shape))[::-1])


@operation("permute", free=True)
def permute(call: Call, input: Val, *order: Val, dims: Val = None) -> Tensor:
    tensor = call.tensor(input)
    if isinstance(order[0] if len(order) == 1 else dims, Opaque):
        raise UnknownShape
    given = call.sizes(*order) if dims is None else call.sizes(dims)
    if has_gap(given):
        raise UnknownShape
    call.exactly(tensor, len(given))
    if not all(type(each) is int for each in given):
        return view_of(tensor, tuple(fresh(low=1) for _ in given), None)
    shape, indices = call.axes(tensor, given)
    if len(set(indices)) < len(indices):
        raise Fault("dim-out-of-range", f"permute names a dim twice in {show_shape(given)}")
    return permuted(call, tensor, shape, indices)


@operation("movedim moveaxis", free=True)
def move_dims(call: Call, input: Val, source: Val, destination: Val) -> Tensor:
    tensor = call.tensor(input)
    sources, destinations = call.items(source), call.items(destination)
    shape, indices = call.axes(tensor, (*sources, *destinations))
    moved = dict(zip(indices[len(sources) :], indices, strict=False))
    if len(sources) != len(destinations) or len(set(moved.values())) != len(sources):
        raise Undecided
    others = (index for index in range(len(shape)) if index not in moved.values())
    return permuted(
        call, tensor, shape, [moved[i] if i in moved else next(others) for i in range(len(shape))]
    )


def expanded(call: Call, tensor: Tensor, wanted: Shape) -> Tensor:
    shape = call.shape(tensor)
    trailing = next((n for n, part in enumerate(reversed(wanted)) if isinstance(part, Rest)), len(wanted))
    if has_gap(shape) and -1 in wanted and trailing == len(wanted):
        reach = len(wanted) - wanted.index(-1)
        shape = call.exactly(tensor, reach) if reach == len(wanted) else sum(call.last(tensor, reach), ())
    result = list(wanted)
    for back, size in enumerate(reversed(wanted), 1):
        if size == -1:
            if back > len(shape) and not has_gap(wanted):
                raise Fault(
                    "broadcast-mismatch", f"expand cannot keep dim {-back}, which {show_shape(shape)} lacks"
                )
            known = back <= trailing and not has_gap(shape[-back:])
            result[-back] = shape[-back] if known else fresh(low=1)
    target = tuple(result)
    broadcast_into(call.frame, shape, target, call.name)
    if target == shape:
        return tensor
    strides = strides_of(tensor, call.frame.facts)
    if strides is None or has_gap(target):
        return view_of(tensor, target, None)
    added = len(target) - len(shape)
    pairs = list(zip(shape, target[added:], strides, strict=True))
    if any(size not in (1, new) for size, new, _ in pairs):
        return view_of(tensor, target, None)
    return view_of(
        tensor, target, (*[0] * added, *(stride if size == new else 0 for size, new, stride in pairs))
    )


@operation("Tensor.expand broadcast_to", free=True)
def expand(call: Call, input: Val, *sizes: Val, size: Val = None) -> Tensor:
    return expanded(call, call.tensor(input), call.sizes(*sizes) if size is None else call.sizes(size))


@operation("Tensor.expand_as", free=True)
def expand_as(call: Call, input: Val, other: Val) -> Tensor:
    return expanded(call, call.tensor(input), call.shape(call.tensor(other)))


@operation("torch.broadcast_tensors")
def broadcast_tensors(call: Call, *given: Val) -> tuple[Tensor, ...]:
    tensors = [call.tensor(value) for value in given]
    shape = broadcast(call.frame, (), *(tensor.shape for tensor in tensors), what=call.name)
    return tuple(view_of(tensor, shape, None) for tensor in tensors)


@operation("torch.broadcast_shapes")
def broadcast_shapes(call: Call, *shapes: Val) -> Shape:
    return broadcast(call.frame, (), *map(call.sizes, shapes), what=call.name)


@operation("torch.meshgrid")
def meshgrid(call: Call, *given: Val, indexing: Val = "ij") -> tuple[Tensor, ...]:
    values = call.items(given[0]) if len(given) == 1 else given
    if indexing not in ("ij", "xy", None) or not all(isinstance(value, Tensor) for value in values):
        raise Undecided
    sizes = [call.exactly(value, 1)[0] if call.shape(value) else 1 for value in values]
    if indexing == "xy":
        sizes[:2] = sizes[1::-1]
    return tuple(view_of(value, tuple(sizes), None) for value in values)


@operation("as_strided", free=True)
def as_strided(call: Call, input: Val, size: Val, stride: Val, storage_offset: Val = None) -> Tensor:
    if isinstance(size, Opaque):
        return view_of(call.tensor(input), (Rest(),), None)
    shape, strides = call.sizes(size), ranked(call.sizes(stride))
    fits = strides is not None and not has_gap(shape) and len(strides) == len(shape)
    return view_of(call.tensor(input), shape, strides if fits else None)


@operation("Tensor.unfold", free=True)
def unfold(call: Call, input: Val, dimension: Val, size: Val, step: Val) -> Tensor:
    tensor = call.tensor(input)
    shape, index = call.axis(tensor, dimension)
    whole, window, hop = size_at(shape, index), call.size(size), call.size(step)
    if isinstance(excess := window - whole, int) and excess > 0:
        raise Fault(
            "index-out-of-range", f"unfold takes windows of {pretty(window)} from {pretty(whole)} elements"
        )
    if not shape:
        return view_of(tensor, (window,), None)
    if strides := strides_of(tensor, call.frame.facts):
        strides = (*strides[:index], strides[index] * hop, *strides[index + 1 :], strides[index])
    return view_of(tensor, (*replaced(shape, index, floordiv(whole - window, hop) + 1), window), strides)


def diagonal_length(rows: Dim, columns: Dim, offset: Dim) -> Dim:
    if not isinstance(offset, int):
        return fresh(low=0)
    length = minimum(rows + min(offset, 0), columns - max(offset, 0))
    return maximum(length, 0) if isinstance(length, int) else length


@operation("diagonal", free=True)
def diagonal(call: Call, input: Val, offset: Val = 0, dim1: Val = 0, dim2: Val = 1) -> Tensor:
    tensor = call.tensor(input)
    shape, (one, other) = call.axes(tensor, (dim1, dim2))
    if one == other:
        raise Fault("dim-out-of-range", f"diagonal names dim {one} of {call.show(tensor)} twice")
    length = diagonal_length(size_at(shape, one), size_at(shape, other), call.size(offset))
    kept = [index for index in range(len(shape)) if index not in (one, other)]
    if strides := strides_of(tensor, call.frame.facts):
        strides = (*(strides[index] for index in kept), strides[one] + strides[other])
    return view_of(tensor, (*(shape[index] for index in kept), length), strides)


@operation("torch.linalg.diagonal", free=True)
def last_diagonal(call: Call, input: Val, *, offset: Val = 0, dim1: Val = -2, dim2: Val = -1) -> Tensor:
    return diagonal(call, input, offset, dim1, dim2)


@operation("torch.real torch.imag Tensor.__part__", free=True)
def complex_part(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    dtype = real(tensor.dtype) if tensor.dtype.known else DType(None, "float")
    return Tensor(tensor.shape, dtype, contiguous=None, storage=tensor.storage)


@operation("torch.view_as_real", free=True)
def view_as_real(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    dtype = real(tensor.dtype) if tensor.dtype.known else DType(None, "float")
    return Tensor((*tensor.shape, 2), dtype, contiguous=tensor.contiguous or None, storage=tensor.storage)


@operation("torch.view_as_complex", free=True)
def view_as_complex(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    batch, (last,) = call.last(tensor, 1)
    agree(
        call.frame, last, 2, "reshape-mismatch", f"view_as_complex needs pairs, but gets {call.show(tensor)}"
    )
    return Tensor(
        batch, as_complex(tensor.dtype), contiguous=tensor.contiguous or None, storage=tensor.storage
    )

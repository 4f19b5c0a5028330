"""New tensors: factories, ranges, literals and random numbers."""

from __future__ import annotations

from math import ceil, isfinite

from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.unknowns import Opaque, as_dim
from kernelsight.interpreter.core.values import Repeat, Val
from kernelsight.interpreter.objects.sequences import length
from kernelsight.sizes import Dim, Gap, Kind, Rest, Shape, Size, cdiv, fresh, is_dim
from kernelsight.tensors.axes import ranked
from kernelsight.tensors.blanks import Blank
from kernelsight.tensors.broadcasting import broadcast
from kernelsight.tensors.calls import Call, is_one_size, is_sequence
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import INT64, TYPED_CLASSES, DType
from kernelsight.tensors.foreign.numpy_sizes import Array, element_type
from kernelsight.tensors.layout import in_format, is_row_major, laid_out_like
from kernelsight.tensors.promotion import promote, scalar_dtype
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor

MOST_TRIANGLE_ROWS = 16_384


def _made(call: Call, tensor: Tensor) -> Tensor:
    if call.frame.function and ("empty" in call.name or "zeros" in call.name):
        tensor.storage.blank = Blank(call.frame, call.frame.site, is_empty="empty" in call.name)
    call.record((), (tensor,), moved=0 if "empty" in call.name else None)
    return tensor


def _shape(call: Call, sizes: tuple[Val, ...], size: Val) -> Shape:
    if not sizes and size is None:
        raise Undecided
    return call.sizes(*sizes) if size is None else call.sizes(size)


def _type_of(call: Call, value: Val) -> DType:
    return value.dtype if isinstance(value, Tensor) else scalar_dtype(call.frame, value) or DType(None)


@operation("torch.empty torch.zeros torch.ones torch.rand torch.randn")
def filled(call: Call, *sizes: Val, size: Val = None, dtype: Val = None, **options: Val) -> Tensor:
    shape, own = _shape(call, sizes, size), call.dtype(dtype, default_dtype(call.frame))
    layout = options.get("memory_format")
    return _made(call, Tensor(shape, own) if layout is None else in_format(shape, own, layout))


@operation("Tensor.new_empty Tensor.new_zeros Tensor.new_ones")
def new_filled(call: Call, input: Val, *sizes: Val, size: Val = None, dtype: Val = None, **_: Val) -> Tensor:
    return _made(call, Tensor(_shape(call, sizes, size), call.dtype(dtype, call.tensor(input).dtype)))


@operation("torch.full")
def full(call: Call, size: Val, fill_value: Val, *, dtype: Val = None, **_: Val) -> Tensor:
    own = DType(None) if isinstance(fill_value, Tensor) else _type_of(call, fill_value)
    return _made(call, Tensor(call.sizes(size), call.dtype(dtype, own)))


@operation("Tensor.new_full")
def new_full(call: Call, input: Val, size: Val, fill_value: Val, *, dtype: Val = None, **_: Val) -> Tensor:
    return new_filled(call, input, size, dtype=dtype)


@operation("torch.empty_like torch.zeros_like torch.ones_like torch.rand_like torch.randn_like")
@operation("torch.full_like torch.randint_like")
def like(
    call: Call, input: Val, *_: Val, dtype: Val = None, memory_format: Val = None, **rest: Val
) -> Tensor:
    model = call.tensor(input)
    shape, own = call.shape(model), call.dtype(dtype, model.dtype)
    layout = getattr(memory_format, "name", None) if memory_format is not None else "torch.preserve_format"
    if layout == "torch.preserve_format":
        return _made(call, laid_out_like(call.frame.facts, shape, own, (model,)))
    return _made(call, Tensor(shape, own, contiguous=layout == "torch.contiguous_format" or None))


@operation("torch.empty_strided")
def empty_strided(call: Call, size: Val, stride: Val, *, dtype: Val = None, **_: Val) -> Tensor:
    shape, strides = ranked(call.sizes(size)), ranked(call.sizes(stride))
    tensor = Tensor(call.sizes(size), call.dtype(dtype, default_dtype(call.frame)), contiguous=None)
    if shape is not None and strides is not None and len(shape) == len(strides):
        tensor.strides, tensor.contiguous = strides, is_row_major(shape, strides)
    return _made(call, tensor)


@operation("Tensor.new_empty_strided")
def new_empty_strided(
    call: Call, input: Val, size: Val, stride: Val, *, dtype: Val = None, **_: Val
) -> Tensor:
    return empty_strided(call, size, stride, dtype=call.dtype(dtype, call.tensor(input).dtype))


@operation("torch.randint")
def random_integers(call: Call, *given: Val, size: Val = None, dtype: Val = None, **_: Val) -> Tensor:
    return _made(call, Tensor(_shape(call, given[-1:], size), call.dtype(dtype, INT64)))


@operation("torch.randperm")
def permutation(call: Call, n: Val, *, dtype: Val = None, **_: Val) -> Tensor:
    return _made(call, Tensor((call.size(n),), call.dtype(dtype, INT64)))


@operation("torch.normal")
def normal(
    call: Call, mean: Val = 0.0, std: Val = 1.0, size: Val = None, *, dtype: Val = None, **_: Val
) -> Tensor:
    if size is not None:
        return _made(call, Tensor(call.sizes(size), call.dtype(dtype, default_dtype(call.frame))))
    tensors = [value for value in (mean, std) if isinstance(value, Tensor)]
    if not tensors or isinstance(mean, Opaque) or isinstance(std, Opaque):
        raise Undecided
    return call.result(broadcast(call.frame, *(each.shape for each in tensors)), tensors[0].dtype, *tensors)


@operation("torch.eye")
def eye(call: Call, n: Val, m: Val = None, *, dtype: Val = None, **_: Val) -> Tensor:
    rows = call.size(n)
    return _made(
        call,
        Tensor((rows, rows if m is None else call.size(m)), call.dtype(dtype, default_dtype(call.frame))),
    )


@operation("torch.linspace torch.logspace")
def spaced(
    call: Call, start: Val, end: Val, steps: Val, base: Val = 10, *, dtype: Val = None, **_: Val
) -> Tensor:
    return _made(call, Tensor((call.size(steps),), call.dtype(dtype, default_dtype(call.frame))))


@operation("torch.hann_window torch.hamming_window torch.blackman_window torch.bartlett_window")
@operation("torch.kaiser_window")
def window(call: Call, window_length: Val, *_: Val, dtype: Val = None, **options: Val) -> Tensor:
    return _made(call, Tensor((call.size(window_length),), call.dtype(dtype, default_dtype(call.frame))))


@operation("torch.tril_indices torch.triu_indices")
def triangle_indices(
    call: Call, row: Val, col: Val, offset: Val = 0, *, dtype: Val = None, **_: Val
) -> Tensor:
    count: Dim = fresh(low=0)
    if all(type(each) is int for each in (row, col, offset)) and row <= MOST_TRIANGLE_ROWS:
        is_lower = call.name == "tril_indices"
        before = sum(min(max(index + offset + is_lower, 0), col) for index in range(row))
        count = before if is_lower else row * col - before
    return _made(call, Tensor((2, count), call.dtype(dtype, INT64)))


@operation("torch.arange")
def arange(
    call: Call, start: Val = 0, end: Val = None, step: Val = 1, *, dtype: Val = None, **_: Val
) -> Tensor:
    limits = (0, start, step) if end is None else (start, end, step)
    own = default_dtype(call.frame) if any(type(limit) is float for limit in limits) else INT64
    if own is INT64 and not all(map(_is_integer, limits)):
        own = DType(None)
    return _made(call, Tensor((_steps(call, *limits),), call.dtype(dtype, own)))


def _is_integer(value: Val) -> bool:
    return is_dim(value) or (isinstance(value, Opaque) and value.kind is Kind.PARAMETER and not value.ratio)


def _steps(call: Call, start: Val, end: Val, step: Val) -> Dim:
    limits = (start, end, step)
    if all(type(limit) in (int, float) and isfinite(limit) for limit in limits) and step:
        return max(ceil(float(end - start) / float(step)), 0)
    whole = [int(limit) if type(limit) is float and limit.is_integer() else limit for limit in limits]
    if any(as_dim(limit) is None or getattr(limit, "ratio", None) for limit in whole):
        return fresh(low=0)
    first, last, stride = map(call.size, whole)
    return call.frame.facts.dim(cdiv(last - first, stride))


def _literal(call: Call, data: Val, depth: int = 0) -> tuple[Shape, DType]:
    """The shape and type of nested sequences of numbers."""
    if isinstance(data, Opaque) and data.origin == "numpy" and not depth:
        data = data.parts.get(Tensor, data)
    if isinstance(data, Tensor):
        return (call.shape(data) if not depth else ()), data.dtype
    if not is_sequence(data):
        is_number = scalar_dtype(call.frame, data) or (isinstance(data, Opaque) and data.scalar)
        return () if is_number else (Rest(),), _type_of(call, data)
    items = call.items(data)
    if not items:
        return (0,), default_dtype(call.frame)
    elements = [
        item.element if isinstance(item, Repeat) else 1 if isinstance(item, Gap) else item for item in items
    ]
    distinct = {type(e) if type(e) in (int, float, Size) else id(e): call.frame.force(e) for e in elements}
    inner = [_literal(call, element, depth + 1) for element in distinct.values()]
    dtype = inner[0][1]
    for _, other in inner:
        dtype = promote(dtype, other) if dtype.known and other.known else DType(None)
    return (length(items), *next((s for s, _ in inner if ranked(s) is not None), inner[0][0])), dtype


@operation("torch.tensor torch.as_tensor torch.asarray torch.scalar_tensor")
def literal(call: Call, data: Val, dtype: Val = None, device: Val = None, **_: Val) -> Tensor:
    shape, own = _literal(call, data)
    own = call.dtype(dtype, default_dtype(call.frame) if call.name == "scalar_tensor" else own)
    if isinstance(data, Tensor) and call.name != "tensor" and own is data.dtype:
        return data
    is_literal = not isinstance(data, Tensor | Opaque)
    return _made(call, Tensor(shape, own, contiguous=is_literal or None))


@operation("Tensor.new_tensor")
def new_literal(call: Call, input: Val, data: Val, *, dtype: Val = None, **_: Val) -> Tensor:
    return _made(call, Tensor(_literal(call, data)[0], call.dtype(dtype, call.tensor(input).dtype)))


def _legacy(call: Call, given: tuple[Val, ...], dtype: DType) -> Tensor:
    """The old constructors take sizes or data. A tuple may be either, as a `torch.Size` is one."""
    first = given[0] if len(given) == 1 else None
    if isinstance(first, Array):
        return Tensor(first.parts[Tensor].shape, dtype, contiguous=None)
    if type(first) is tuple or (isinstance(first, Opaque) and (first.origin or not is_one_size(first))):
        return Tensor((Rest(),), dtype)
    if is_sequence(first) or isinstance(first, Tensor):
        return Tensor(_literal(call, first)[0], dtype)
    return Tensor(call.sizes(*given) if given else (0,), dtype)


@operation("torch.Tensor", *TYPED_CLASSES)
def typed(call: Call, *given: Val, device: Val = None) -> Tensor:
    return _legacy(call, given, TYPED_CLASSES.get(f"torch.{call.name}", default_dtype(call.frame)))


@operation("Tensor.new")
def new(call: Call, input: Val, *given: Val, device: Val = None) -> Tensor:
    return _legacy(call, given, call.tensor(input).dtype)


@operation("torch.from_numpy")
def from_numpy(call: Call, ndarray: Val) -> Tensor:
    return Tensor(*_literal(call, ndarray), contiguous=None)


@operation("numpy.zeros numpy.ones numpy.empty")
def array(call: Call, shape: Val, dtype: Val = None) -> Opaque:
    call.frame.uncosted(f"numpy.{call.name}", "numpy")
    return Array(
        Tensor(call.sizes(shape), element_type("float64" if dtype is None else dtype), contiguous=None)
    )


@operation("numpy.random.rand numpy.random.randn")
def random_array(call: Call, *sizes: Val) -> Opaque:
    return array(call, sizes) if sizes else Opaque(scalar=True)

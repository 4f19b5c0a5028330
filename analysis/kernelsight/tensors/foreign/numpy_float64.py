"""NumPy's float64, followed through the usual steps between making an array and handing it to torch."""

from __future__ import annotations

from collections.abc import Iterable

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import forced_items, has_gap
from kernelsight.sizes import Dim, fresh, is_dim, product
from kernelsight.tensors.axes import Dims, ranked
from kernelsight.tensors.calls import is_sequence
from kernelsight.tensors.dtypes import DTYPES
from kernelsight.tensors.foreign.numpy_sizes import Array, is_number
from kernelsight.tensors.slices import slice_length
from kernelsight.tensors.tensor import Tensor


def _dims(frame: Frame, array: Val) -> Dims:
    tensor = array.parts[Tensor] if isinstance(array, Array) else None
    if tensor and tensor.dtype.name == "float64" and (dims := ranked(frame.facts.shape(tensor.shape))):
        return dims
    raise Undecided


def _double(dims: Iterable[Dim]) -> Array:
    """With no dims it would be a number, which promotes no tensor."""
    if not (shape := tuple(dims)):
        raise Undecided
    return Array(Tensor(shape, DTYPES["float64"], contiguous=None))


def _unknown(rank: int) -> Array:
    return _double(fresh(low=0) for _ in range(rank))


@LIBRARY.function("numpy.ndarray.copy", "numpy.zeros_like", "numpy.ones_like")
def alike(frame: Frame, array: Val) -> Array:
    return _double(_dims(frame, array))


@LIBRARY.function("numpy.ndarray.combine")
def combine(frame: Frame, array: Val, other: Val) -> Array:
    dims = _dims(frame, array)
    others = () if is_number(other) else _dims(frame, other)
    short, long = sorted((dims, others), key=len)
    return _double(long) if long[len(long) - len(short) :] == short else _unknown(len(long))


@LIBRARY.function("numpy.ndarray.index")
def index(frame: Frame, array: Val, key: Val) -> Array:
    left = list(_dims(frame, array))
    kept: list[Dim] = []
    for part in key if type(key) is tuple else (key,):
        if part is None:
            kept.append(1)
        elif not left or type(part) not in (int, slice):
            raise Undecided
        elif type(part) is slice:
            kept.append(slice_length(frame.facts, left.pop(0), part))
        else:
            left.pop(0)
    return _double(kept + left)


@LIBRARY.function("numpy.ndarray.reshape", "numpy.reshape")
def reshape(frame: Frame, array: Val, *sizes: Val) -> Array:
    total = product(_dims(frame, array))
    shape = forced_items(frame, sizes[0]) if len(sizes) == 1 and is_sequence(sizes[0]) else sizes
    if not all(map(is_dim, shape)):
        raise Undecided
    given = product(size for size in shape if size != -1)
    rest = total // given if isinstance(total, int) and isinstance(given, int) and given else fresh(low=0)
    return _double(rest if size == -1 else size for size in shape)


@LIBRARY.function(*(f"numpy.ndarray.{name}" for name in ("mean", "std", "var", "sum", "min", "max")))
def reduce(frame: Frame, array: Val, axis: Val, *, keepdims: Val = False) -> Array:
    dims = list(_dims(frame, array))
    if type(axis) is not int or not -len(dims) <= axis < len(dims) or type(keepdims) is not bool:
        raise Undecided
    axis %= len(dims)
    return _double((*dims[:axis], *[1] * keepdims, *dims[axis + 1 :]))


def _ranks(frame: Frame, arrays: Val) -> list[int]:
    items = forced_items(frame, arrays) if is_sequence(arrays) else ()
    if not items or has_gap(items):
        raise Undecided
    return [len(_dims(frame, item)) for item in items]


LIBRARY.function("numpy.stack")(lambda frame, arrays, axis=0: _unknown(max(_ranks(frame, arrays)) + 1))
LIBRARY.function("numpy.concatenate", "numpy.hstack")(
    lambda frame, arrays, axis=0: _unknown(max(_ranks(frame, arrays)) * (axis is not None))
)
LIBRARY.function("numpy.vstack", "numpy.column_stack")(
    lambda frame, tup: _unknown(max(2, *_ranks(frame, tup)))
)


@LIBRARY.function("numpy.eye", "numpy.identity")
def identity(frame: Frame, n: Val) -> Val:
    return call_with(frame, LIBRARY.value(frame, "numpy.empty"), (n, n))


@LIBRARY.function("numpy.random.random", "numpy.random.random_sample", "numpy.random.standard_normal")
def sample(frame: Frame, size: Val) -> Val:
    if size is None or isinstance(size, Opaque):
        raise Undecided
    return call_with(frame, LIBRARY.value(frame, "numpy.empty"), size)


class Generator(Opaque):
    __slots__ = ()

    def attribute(self, frame: Frame, name: str) -> Val:
        if name in ("normal", "uniform", "random", "standard_normal", "rand", "randn"):
            return LIBRARY.value(frame, f"numpy.random.{name}")
        return super().attribute(frame, name)


LIBRARY.function("numpy.random.default_rng", "numpy.random.RandomState")(
    lambda frame, seed=None: Generator(origin="numpy")
)

"""Solvers, factorisations and Fourier transforms. Their FLOPs are the textbook's leading terms."""

from __future__ import annotations

import math

from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Shape, floordiv, minimum, product
from kernelsight.tensors.agreement import agree
from kernelsight.tensors.axes import UnknownShape, replaced, size_at
from kernelsight.tensors.broadcasting import broadcast
from kernelsight.tensors.calls import Call
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.fields import Fields
from kernelsight.tensors.ops.products import RULE
from kernelsight.tensors.promotion import accumulating, as_complex, is_integral, real
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

FOURIER_FLOPS = 5
"""For each element and stage of a complex transform. A real one takes half."""


def _square(call: Call, tensor: Tensor) -> tuple[Shape, Dim]:
    batch, (rows, columns) = call.last(tensor, 2)
    detail = f"{call.name} needs square matrices, but gets {call.show(tensor)}"
    return batch, agree(call.frame, rows, columns, RULE, detail)


def _results(
    call: Call, reads: tuple[Tensor, ...], flops: Dim, *outputs: tuple[Shape, DType]
) -> list[Tensor]:
    """LAPACK gives its matrices column by column, so none is taken to be contiguous."""
    results = [Tensor(shape, dtype, contiguous=None) for shape, dtype in outputs]
    call.record(reads, results, flops=flops)
    return results


@operation("inverse torch.linalg.inv cholesky torch.linalg.cholesky")
def invert(call: Call, input: Val, upper: Val = False) -> Tensor:
    tensor = call.tensor(input)
    batch, side = _square(call, tensor)
    cube = numel(batch) * side * side * side
    flops = floordiv(cube, 3) if call.name == "cholesky" else 2 * cube
    return _results(call, (tensor,), flops, ((*batch, side, side), tensor.dtype))[0]


@operation("matrix_power torch.linalg.matrix_power")
def matrix_power(call: Call, input: Val, n: Val) -> Tensor:
    tensor = call.tensor(input)
    if type(n) is not int:
        raise Undecided
    batch, side = _square(call, tensor)
    each = 2 * numel(batch) * side * side * side
    # By squaring: one product for each bit below the first, and one more for each of those that is set.
    products = abs(n).bit_length() + n.bit_count() - 2 if n else 0
    result = Tensor((*batch, side, side), tensor.dtype, contiguous=None)
    call.record((tensor,), (result,), matmul=products * each, flops=each if n < 0 else 0)
    return result


@operation("det logdet torch.linalg.det")
def determinant(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    batch, side = _square(call, tensor)
    return call.result(batch, tensor.dtype, tensor, flops=floordiv(2 * numel(batch) * side * side * side, 3))


@operation("trace")
def trace(call: Call, input: Val) -> Tensor:
    tensor = call.tensor(input)
    return call.result((), accumulating(tensor.dtype), tensor, flops=minimum(*call.exactly(tensor, 2)))


@operation("torch.linalg.solve_triangular torch.linalg.solve")
def solve(call: Call, A: Val, B: Val, *, left: Val = True, **_: Val) -> Tensor:
    matrix, known = call.tensor(A), call.tensor(B)
    batch, side = _square(call, matrix)
    shape = call.shape(known)
    factoring = floordiv(2 * numel(batch) * side * side * side, 3) if call.name == "solve" else 0
    if type(left) is not bool or (
        call.name == "solve" and (has_gap(shape) or len(shape) in (1, len(batch) + 1))
    ):
        # The right side may be a batch of vectors.
        raise UnknownShape
    other_batch, sizes = call.last(known, 2)
    detail = f"{call.name} cannot solve {call.show(matrix)} against {call.show(known)}"
    agree(call.frame, side, sizes[0 if left else 1], RULE, detail)
    shape = (*broadcast(call.frame, batch, other_batch, what=call.name), *sizes)
    flops = factoring + numel(shape) * side * (2 if call.name == "solve" else 1)
    return _results(call, (matrix, known), flops, (shape, matrix.dtype))[0]


@operation("torch.linalg.qr")
def qr(call: Call, A: Val, mode: Val = "reduced") -> Fields:
    tensor = call.tensor(A)
    if mode not in ("reduced", "complete"):
        raise Undecided
    batch, (rows, columns) = call.last(tensor, 2)
    inner = rows if mode == "complete" else minimum(rows, columns)
    shapes = (*batch, rows, inner), (*batch, inner, columns)
    q, r = _results(
        call, (tensor,), 4 * numel(tensor.shape) * inner, *((each, tensor.dtype) for each in shapes)
    )
    return Fields(Q=q, R=r)


@operation("torch.linalg.svd")
def singular_values(call: Call, A: Val, full_matrices: Val = True) -> Fields:
    tensor = call.tensor(A)
    if type(full_matrices) is not bool:
        raise Undecided
    batch, (rows, columns) = call.last(tensor, 2)
    inner = minimum(rows, columns)
    u, s, vh = _results(
        call,
        (tensor,),
        numel(batch) * (14 * rows * columns * inner + 8 * inner * inner * inner),
        ((*batch, rows, rows if full_matrices else inner), tensor.dtype),
        ((*batch, inner), real(tensor.dtype)),
        ((*batch, columns if full_matrices else inner, columns), tensor.dtype),
    )
    return Fields(U=u, S=s, Vh=vh)


@operation("torch.linalg.eigh")
def eigenvalues(call: Call, input: Val, UPLO: Val = "L") -> Fields:
    tensor = call.tensor(input)
    batch, side = _square(call, tensor)
    outputs = ((*batch, side), real(tensor.dtype)), ((*batch, side, side), tensor.dtype)
    values, vectors = _results(call, (tensor,), 9 * numel(batch) * side * side * side, *outputs)
    return Fields(eigenvalues=values, eigenvectors=vectors)


@operation("cross torch.linalg.cross")
def cross(call: Call, input: Val, other: Val, dim: Val = None) -> Tensor:
    left, right = call.tensor(input), call.tensor(other)
    shape = broadcast(call.frame, left.shape, right.shape, what=call.name)
    return _results(call, (left, right), 3 * numel(shape), (shape, left.dtype))[0]


def _fourier_flops(call: Call, signal: Shape, axes: list[int]) -> Dim:
    length = product(size_at(signal, axis) for axis in axes)
    if not isinstance(length, int):
        # The count needs a logarithm, which sizes cannot express.
        call.frame.uncosted(f"torch.fft.{call.name} (FLOPs)", "torch")
        return 0
    flops = FOURIER_FLOPS * numel(signal) * math.ceil(math.log2(max(length, 1)))
    return floordiv(flops, 2) if call.name.startswith(("r", "ir")) else flops


def _transformed(call: Call, tensor: Tensor, sizes: tuple[Val, ...], dims: tuple[Val, ...]) -> Tensor:
    dtype = tensor.dtype.resolved(call.frame)
    if is_integral(dtype):
        dtype = default_dtype(call.frame)
    call.expected = dtype = real(as_complex(dtype)) if call.name.startswith("ir") else as_complex(dtype)
    if call.name.startswith("ir") and not dtype.known:
        call.expected = dtype = DType(None, "float")
    shape, axes = call.axes(tensor, dims)
    for axis, size in zip(axes, sizes, strict=False):
        own = size_at(shape, axis) if size in (None, -1) else call.size(size)
        if axis == axes[-1] and call.name.startswith("ir") and size in (None, -1):
            own = 2 * (own - 1)
        shape = replaced(shape, axis, own)
    flops = _fourier_flops(call, shape, axes)
    if axes and call.name.startswith("r"):
        shape = replaced(shape, axes[-1], floordiv(size_at(shape, axes[-1]), 2) + 1)
    result = Tensor(shape, dtype, contiguous=None)
    call.record((tensor,), (result,), flops=flops)
    return result


@operation("torch.fft.fft torch.fft.ifft torch.fft.rfft torch.fft.irfft")
def fourier(call: Call, input: Val, n: Val = None, dim: Val = -1, norm: Val = None) -> Tensor:
    return _transformed(call, call.tensor(input), (n,), (dim,))


@operation(*(f"torch.fft.{kind}fft{rank}" for kind in ("", "i", "r", "ir") for rank in "2n"))
def fourier_n(call: Call, input: Val, s: Val = None, dim: Val = None, norm: Val = None) -> Tensor:
    tensor = call.tensor(input)
    if dim is None:
        if s is None and call.name.endswith("n") and has_gap(call.shape(tensor)):
            raise Undecided
        count = 2 if call.name.endswith("2") else len(call.shape(tensor) if s is None else call.items(s))
        dim = tuple(range(-count, 0))
    dims = call.items(dim)
    sizes = (None,) * len(dims) if s is None else call.items(s)
    if len(sizes) != len(dims) or has_gap(sizes):
        raise Undecided
    return _transformed(call, tensor, sizes, dims)


@operation("stft")
def short_time_fourier(
    call: Call,
    input: Val,
    n_fft: Val,
    hop_length: Val = None,
    win_length: Val = None,
    window: Val = None,
    center: Val = True,
    pad_mode: Val = None,
    normalized: Val = False,
    onesided: Val = None,
    return_complex: Val = None,
) -> Tensor:
    tensor, taper = call.tensor(input), call.optional(window)
    is_real = all(each.dtype.category == "float" for each in (tensor, taper) if each)
    if not is_real or type(center) is not bool or onesided not in (None, True) or return_complex is not True:
        raise Undecided
    batch, (samples,) = call.last(tensor, 1)
    width = call.size(n_fft)
    hop = floordiv(width, 4) if hop_length is None else call.size(hop_length)
    padded = samples + 2 * floordiv(width, 2) if center else samples
    shape = (*batch, floordiv(width, 2) + 1, floordiv(padded - width, hop) + 1)
    result = Tensor(shape, as_complex(tensor.dtype), contiguous=None)
    call.record((tensor, taper), (result,))
    call.frame.uncosted("torch.stft (FLOPs)", "torch")
    return result

"""Padding, resampling and shuffling."""

from __future__ import annotations

import math

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Rest, Size, floordiv, fresh, product
from kernelsight.tensors.agreement import agree
from kernelsight.tensors.axes import UnknownShape, ranked
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.nn.functional.convolution import require_divisible
from kernelsight.tensors.nn.functional.windows import each_axis, in_layout_of, spread
from kernelsight.tensors.ops.reshaping import divided
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

_AXES_OF_MODE = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
_NEIGHBOURS = {"linear": 2, "bilinear": 4, "bicubic": 16, "trilinear": 8, "area": 1}
MOST_DENOMINATOR = 64


def _moved(call: Call, source: Tensor, shape: tuple[Dim | Rest, ...], flops: Dim = 0) -> Tensor:
    result = in_layout_of(source, shape)
    call.record((source,), (result,), flops=flops)
    return result


@operation("F.pad torch.constant_pad_nd")
def pad(call: Call, input: Val, pad: Val, mode: Val = "constant", value: Val = None) -> Tensor:
    source = call.tensor(input)
    amounts = call.items(pad)
    if not is_sequence(pad) or has_gap(amounts):
        raise UnknownShape
    if len(amounts) % 2:
        detail = f"pad takes two amounts for each dim, but gets {len(amounts)}"
        raise Fault("rank-mismatch", detail, advice="Give one for each side, starting with the last dim.")
    lead, dims = call.last(source, len(amounts) // 2)
    sizes = list(map(call.size, amounts))
    if mode == "reflect":
        for index, amount in enumerate(sizes):
            if (
                isinstance(size := dims[-1 - index // 2], int)
                and isinstance(amount, int)
                and amount >= size > 0
            ):
                detail = f"pad cannot reflect {amount} elements of a dim of {size} in {call.show(source)}"
                raise Fault("window-too-large", detail, advice="Pad by less than the dim's size.")
    added = [before + after for before, after in zip(sizes[::2], sizes[1::2], strict=True)]
    return _moved(call, source, (*lead, *(size + more for size, more in zip(dims, added[::-1], strict=True))))


def _scaled(size: Dim, factor: Val) -> Dim:
    if type(factor) is int or type(factor) is Size:
        return size * factor  # type: ignore[no-any-return,unused-ignore]
    if type(factor) is not float or not math.isfinite(factor):
        return fresh(low=1)
    if isinstance(size, int):
        return math.floor(size * factor)
    numerator, denominator = factor.as_integer_ratio()
    return floordiv(size * numerator, denominator) if denominator <= MOST_DENOMINATOR else fresh(low=1)


def _resampled_axes(call: Call, source: Tensor, mode: Val, option: Val) -> int | None:
    if type(mode) is str and mode in _AXES_OF_MODE:
        return _AXES_OF_MODE[mode]
    if is_sequence(option) and not has_gap(items := call.items(option)):
        return len(items)
    dims = ranked(call.shape(source))
    return None if dims is None else max(len(dims) - 2, 1)


@operation("F.interpolate F.upsample")
def interpolate(
    call: Call,
    input: Val,
    size: Val = None,
    scale_factor: Val = None,
    mode: Val = "nearest",
    align_corners: Val = None,
    recompute_scale_factor: Val = None,
    antialias: Val = False,
) -> Tensor:
    source = call.tensor(input)
    by_size = scale_factor is None or not (size is None or isinstance(size, Opaque))
    axes = _resampled_axes(call, source, mode, size if by_size else scale_factor)
    if axes is None:
        shape, _ = call.axis(source, 1)
        return _moved(call, source, (*shape[:2], Rest()))
    batch, channels, *extent = call.exactly(source, axes + 2)
    if by_size and is_sequence(size) and not has_gap(given := call.items(size)) and len(given) != axes:
        detail = f"interpolate of {call.show(source)} takes {axes} sizes, but gets {len(given)}"
        raise Fault("rank-mismatch", detail)
    if by_size:
        extent = list(each_axis(call, size, axes))
    elif size is None:
        extent = list(map(_scaled, extent, spread(call, scale_factor, axes)))
    else:
        extent = [fresh(low=1) for _ in extent]
    neighbours = _NEIGHBOURS.get(mode, 0) if type(mode) is str else 0
    dims = (batch, channels, *extent)
    return _moved(call, source, dims, 2 * neighbours * product(dims))


@operation("F.pixel_shuffle torch.pixel_shuffle")
def pixel_shuffle(call: Call, input: Val, upscale_factor: Val) -> Tensor:
    source, factor = call.tensor(input), call.size(upscale_factor)
    lead, (channels, height, width) = call.last(source, 3)
    if factor == 0:
        raise UnknownShape
    detail = f"pixel_shuffle cannot take the channels of {call.show(source)} in blocks"
    blocks = divided(call.frame, channels, factor * factor, "uneven-groups", detail)
    return _moved(call, source, (*lead, blocks, height * factor, width * factor))


@operation("F.pixel_unshuffle torch.pixel_unshuffle")
def pixel_unshuffle(call: Call, input: Val, downscale_factor: Val) -> Tensor:
    source, factor = call.tensor(input), call.size(downscale_factor)
    lead, (channels, *extent) = call.last(source, 3)
    if factor == 0:
        raise UnknownShape
    for size in extent:
        require_divisible(call.frame, size, factor, "{} pixels do not divide into blocks of {}")
    return _moved(call, source, (*lead, channels * factor * factor, *(floordiv(n, factor) for n in extent)))


@operation("F.channel_shuffle torch.channel_shuffle")
def channel_shuffle(call: Call, input: Val, groups: Val) -> Tensor:
    source = call.tensor(input)
    return _moved(call, source, call.shape(source))


@operation("F.grid_sample")
def grid_sample(
    call: Call,
    input: Val,
    grid: Val,
    mode: Val = "bilinear",
    padding_mode: Val = None,
    align_corners: Val = None,
) -> Tensor:
    source, places = call.tensor(input), call.tensor(grid)
    rank = len(ranked(call.shape(source)) or ranked(call.shape(places)) or ())
    if not rank:
        raise UnknownShape
    if rank not in (4, 5):
        raise Fault("rank-mismatch", f"grid_sample needs 4-D or 5-D tensors, but gets {rank}-D")
    detail = f"grid_sample needs the coordinates in the last dim of {call.show(places)}"
    agree(call.frame, call.exactly(places, rank)[-1], rank - 2, "index-mismatch", detail)
    shape = (*call.exactly(source, rank)[:2], *call.exactly(places, rank)[1:-1])
    neighbours = 0 if mode == "nearest" else 16 if mode == "bicubic" else 2 ** (rank - 2)
    return call.result(shape, source.dtype, source, places, flops=2 * neighbours * numel(shape))


@operation("F.affine_grid")
def affine_grid(call: Call, theta: Val, size: Val, align_corners: Val = None) -> Tensor:
    matrices = call.tensor(theta)
    dims = ranked(call.sizes(size))
    if dims is None or len(dims) < 3:
        raise UnknownShape
    shape = (dims[0], *dims[2:], len(dims) - 2)
    return call.result(shape, matrices.dtype, matrices, flops=2 * product(shape) * (len(dims) - 1))

"""Pooling over windows, and to a given size."""

from __future__ import annotations

from kernelsight.interpreter.core.branching import branch_value
from kernelsight.interpreter.core.truth import truth_of
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, Shape
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.dtypes import INT64
from kernelsight.tensors.nn.functional.windows import Window, each_axis, flag, images, in_layout_of, spread
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel


def _names(stem: str) -> str:
    return " ".join(f"F.{stem}{axes}d" for axes in (1, 2, 3))


def _pooled(call: Call, source: Tensor, shape: Shape, flops: Dim, return_indices: Val = False) -> Val:
    result, indices = in_layout_of(source, shape), in_layout_of(source, shape, INT64)
    written = (result, indices) if flag(call, return_indices) else (result,)
    call.record((source,), written, flops=flops)
    wanted = truth_of(call.frame, return_indices)
    return branch_value(call.frame, wanted, lambda: (result, indices), lambda: result)


@operation(_names("max_pool"), "torch.max_pool1d torch.max_pool2d torch.max_pool3d")
def max_pool(
    call: Call,
    input: Val,
    kernel_size: Val,
    stride: Val = None,
    padding: Val = 0,
    dilation: Val = 1,
    ceil_mode: Val = False,
    return_indices: Val = False,
) -> Val:
    source, axes = call.tensor(input), int(call.name[-2])
    batch, channels, extent = images(call, source, axes)
    if stride is None or (is_sequence(stride) and not call.items(stride)):
        stride = kernel_size
    window = Window(*(each_axis(call, option, axes) for option in (kernel_size, stride, padding, dilation)))
    shape = (*batch, channels, *window.positions(call, extent, flag(call, ceil_mode)))
    return _pooled(call, source, shape, numel((*shape, *window.size)), return_indices)


@operation(_names("avg_pool"), "torch.avg_pool1d")
def average_pool(
    call: Call,
    input: Val,
    kernel_size: Val,
    stride: Val = None,
    padding: Val = 0,
    ceil_mode: Val = False,
    count_include_pad: Val = True,
    divisor_override: Val = None,
) -> Val:
    return max_pool(call, input, kernel_size, stride, padding, ceil_mode=ceil_mode)


@operation(_names("lp_pool"))
def power_pool(
    call: Call, input: Val, norm_type: Val, kernel_size: Val, stride: Val = None, ceil_mode: Val = False
) -> Val:
    return max_pool(call, input, kernel_size, stride, ceil_mode=ceil_mode)


@operation(_names("adaptive_avg_pool"), _names("adaptive_max_pool"), "torch.adaptive_avg_pool1d")
def adaptive_pool(call: Call, input: Val, output_size: Val, return_indices: Val = False) -> Val:
    source, axes = call.tensor(input), int(call.name[-2])
    wanted = spread(call, output_size, axes)
    if call.name == "adaptive_avg_pool2d" and wanted == (1, 1) and len(call.shape(source)) > axes + 2:
        # torch takes the mean here, whatever the rank.
        lead, _ = call.last(source, axes)
        return call.result((*lead, 1, 1), source.dtype, source, flops=source.storage.elements)
    batch, channels, extent = images(call, source, axes)
    sizes = [old if new is None else call.size(new) for old, new in zip(extent, wanted, strict=True)]
    flops = numel((*batch, channels, *extent))
    return _pooled(call, source, (*batch, channels, *sizes), flops, return_indices)

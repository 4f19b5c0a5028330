"""Convolutions, and the patches that `unfold` and `fold` make."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import as_dim
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, Kind, Rest, Shape, at_defaults, floordiv, fresh, mod, pretty, product
from kernelsight.tensors.agreement import agree, at_defaults_here, with_defaults
from kernelsight.tensors.axes import Dims, UnknownShape, ranked
from kernelsight.tensors.calls import Call
from kernelsight.tensors.layout import channels_last, is_channels_last
from kernelsight.tensors.misplacement import agree_on_axis
from kernelsight.tensors.nn.functional.windows import Images, Window, each_axis, images, in_layout_of
from kernelsight.tensors.promotion import same_dtype
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

RULE = "channel-mismatch"


def require_divisible(frame: Frame, total: Val, parts: Val, detail: str) -> None:
    """`detail` has a `{}` for each of the two. Past this point the division is known to be exact."""
    whole, divisor = as_dim(total), as_dim(parts)
    if whole is None or divisor is None or (divisor := frame.facts.dim(divisor)) == 0:
        return
    whole = frame.facts.dim(whole)
    left_over = frame.facts.dim(mod(whole, divisor))
    if not isinstance(left_over, int):
        if isinstance(usual := at_defaults(left_over), int) and usual and at_defaults_here(frame):
            detail = detail.format(pretty(whole), pretty(divisor))
            frame.report(Fault("uneven-groups", detail, with_defaults(left_over), about=(whole, divisor)))
        frame.run.facts = frame.facts.with_equal(left_over, 0)
    elif left_over:
        raise Fault("uneven-groups", detail.format(pretty(whole), pretty(divisor)), about=(whole, divisor))


@LIBRARY.function("torch._kernelsight.require_groups")
def require_groups(frame: Frame, groups: Val, **channels: Val) -> None:
    for name, count in channels.items():
        require_divisible(frame, count, groups, name + " is {}, which does not divide into {} groups")


@LIBRARY.function("torch._kernelsight.share")
def share(frame: Frame, total: Val, parts: Val) -> Dim:
    whole, divisor = as_dim(total), as_dim(parts)
    if whole is None or divisor is None or (divisor := frame.facts.dim(divisor)) == 0:
        return fresh(low=1)
    left_over = mod(whole := frame.facts.dim(whole), divisor)
    return fresh(low=1) if isinstance(left_over, int) and left_over else floordiv(whole, divisor)


def _operands(call: Call, input: Val, weight: Val) -> tuple[Tensor, Tensor, Images, Dims]:
    source, kernel = call.tensor(input), call.tensor(weight)
    axes = int(call.name[-2])
    return source, kernel, images(call, source, axes), call.exactly(kernel, axes + 2)


def _require_channels(call: Call, source: Tensor, given: Dim, wanted: Dim) -> None:
    detail = f"{call.name} gets {call.show(source)}, with other channels than its weight takes"
    agree_on_axis(call.frame, source.shape, given, wanted, RULE, detail)


def _is_input(source: Tensor) -> bool:
    """Code that is read on its own should take images in the usual layout, whatever else it takes."""
    first = source.shape[0]
    return isinstance(first, Rest) and first.kind is Kind.INPUT and first.name == source.name


def _convolved(call: Call, source: Tensor, kernel: Tensor, bias: Val, shape: Shape, places: Dim) -> Tensor:
    """The whole weight is applied once at each of `places`."""
    offsets = call.optional(bias)
    result = in_layout_of(source, shape, same_dtype(call.frame, call.name, source, kernel))
    if kernel.contiguous and source.contiguous is None and _is_input(source):
        result.contiguous = True
    elif kernel.contiguous is not True:
        result.contiguous = None
    # Of other convolutions, the layout depends on the backend.
    is_plain = call.name == "conv2d" and result.dtype.known and result.dtype.bits < 64
    if (
        is_plain
        and (dims := ranked(shape))
        and len(dims) == 4
        and 1 not in dims[1:]
        and any(is_channels_last(each, call.frame.facts) for each in (source, kernel))
    ):
        result = channels_last(dims, result.dtype)
    matmul = 2 * places * numel(call.shape(kernel))
    call.record((source, kernel, offsets), (result,), matmul=matmul, flops=numel(shape) if offsets else 0)
    return result


@operation("F.conv1d F.conv2d F.conv3d torch.conv1d torch.conv2d torch.conv3d")
def convolve(
    call: Call,
    input: Val,
    weight: Val,
    bias: Val = None,
    stride: Val = 1,
    padding: Val = 0,
    dilation: Val = 1,
    groups: Val = 1,
) -> Tensor:
    source, kernel, (batch, channels, extent), (outputs, per_group, *size) = _operands(call, input, weight)
    _require_channels(call, source, channels, per_group * call.size(groups))
    if padding != "same":
        options = (stride, 0 if padding == "valid" else padding, dilation)
        window = Window(tuple(size), *(each_axis(call, option, len(size)) for option in options))
        extent = window.positions(call, extent)
    return _convolved(call, source, kernel, bias, (*batch, outputs, *extent), numel((*batch, *extent)))


@operation(
    "F.conv_transpose1d F.conv_transpose2d F.conv_transpose3d",
    "torch.conv_transpose1d torch.conv_transpose2d torch.conv_transpose3d",
)
def convolve_transposed(
    call: Call,
    input: Val,
    weight: Val,
    bias: Val = None,
    stride: Val = 1,
    padding: Val = 0,
    output_padding: Val = 0,
    groups: Val = 1,
    dilation: Val = 1,
) -> Tensor:
    source, kernel, (batch, channels, extent), (inputs, per_group, *size) = _operands(call, input, weight)
    _require_channels(call, source, channels, inputs)
    window = Window(tuple(size), *(each_axis(call, each, len(size)) for each in (stride, padding, dilation)))
    extras = each_axis(call, output_padding, len(size))
    axes = zip(extent, window.stride, window.padding, window.reach, extras, strict=True)
    grown = [(length - 1) * step - 2 * cut + reach + extra for length, step, cut, reach, extra in axes]
    shape = (*batch, call.frame.facts.dim(per_group * call.size(groups)), *grown)
    return _convolved(call, source, kernel, bias, shape, numel((*batch, *extent)))


@operation("F.unfold")
def unfold(
    call: Call, input: Val, kernel_size: Val, dilation: Val = 1, padding: Val = 0, stride: Val = 1
) -> Tensor:
    source = call.tensor(input)
    batch, channels, extent = images(call, source, 2)
    window = Window(*(each_axis(call, option, 2) for option in (kernel_size, stride, padding, dilation)))
    shape = (*batch, channels * product(window.size), product(window.positions(call, extent)))
    return call.result(shape, source.dtype, source)


@operation("F.fold")
def fold(
    call: Call,
    input: Val,
    output_size: Val,
    kernel_size: Val,
    dilation: Val = 1,
    padding: Val = 0,
    stride: Val = 1,
) -> Tensor:
    source = call.tensor(input)
    batch, rows, _ = images(call, source, 1)
    area = product(each_axis(call, kernel_size, 2))
    if area == 0:
        raise UnknownShape
    shape = (*batch, floordiv(rows, area), *each_axis(call, output_size, 2))
    return call.result(shape, source.dtype, source, flops=numel(call.shape(source)))


@operation("F.bilinear torch.bilinear")
def bilinear(call: Call, input1: Val, input2: Val, weight: Val, bias: Val = None) -> Tensor:
    left, right, kernel = call.tensor(input1), call.tensor(input2), call.tensor(weight)
    outputs, *wanted = call.exactly(kernel, 3)
    for operand, width in zip((left, right), wanted, strict=True):
        detail = f"bilinear gets {call.show(operand)}, with other features than its weight takes"
        agree(call.frame, call.last(operand, 1)[1][0], width, RULE, detail)
    leads = [call.last(operand, 1)[0] for operand in (left, right)]
    shape = (*(leads[0] if ranked(leads[1]) is None else leads[1]), outputs)
    matmul = 2 * numel(shape) * (wanted[0] + 1) * wanted[1]
    return call.result(shape, left.dtype, left, right, kernel, call.optional(bias), matmul=matmul)

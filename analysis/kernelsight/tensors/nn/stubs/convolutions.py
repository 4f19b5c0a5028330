"""Convolutions in one to three dimensions."""

from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class _ConvNd(nn.Module):
    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size,
        stride,
        padding,
        dilation,
        transposed,
        output_padding,
        groups,
        bias,
        padding_mode,
        device=None,
        dtype=None,
    ):
        native.require_groups(groups, in_channels=in_channels, out_channels=out_channels)
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        whole, grouped = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self.weight = native.parameter((whole, native.share(grouped, groups), *kernel_size), dtype)
        self.bias = native.parameter((out_channels,), dtype) if bias else None


class _Conv(_ConvNd):
    transposed = False

    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size,
        stride=1,
        padding=0,
        dilation=1,
        groups=1,
        bias=True,
        padding_mode="zeros",
        device=None,
        dtype=None,
    ):
        _ConvNd.__init__(
            self,
            in_channels,
            out_channels,
            native.per_axis(kernel_size, self._axes),
            native.per_axis(stride, self._axes),
            native.padding(padding, self._axes),
            native.per_axis(dilation, self._axes),
            self.transposed,
            (0,) * self._axes,
            groups,
            bias,
            padding_mode,
            dtype=dtype,
        )

    def _conv_forward(self, input, weight, bias):
        return self._convolve(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)

    def forward(self, input):
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    _axes, _convolve = 1, F.conv1d


class Conv2d(_Conv):
    _axes, _convolve = 2, F.conv2d


class Conv3d(_Conv):
    _axes, _convolve = 3, F.conv3d


class _ConvTransposeNd(_Conv):
    transposed = True

    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size,
        stride=1,
        padding=0,
        output_padding=0,
        groups=1,
        bias=True,
        dilation=1,
        padding_mode="zeros",
        device=None,
        dtype=None,
    ):
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, dtype=dtype
        )
        self.output_padding = native.per_axis(output_padding, self._axes)

    def forward(self, input, output_size=None):
        extra = self.output_padding
        if output_size is not None:
            extra = [self._padding_for(input, output_size, axis) for axis in range(-self._axes, 0)]
        return self._convolve(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )

    def _padding_for(self, input, output_size, axis):
        reach = self.dilation[axis] * (self.kernel_size[axis] - 1) + 1
        least = (input.shape[axis] - 1) * self.stride[axis] - 2 * self.padding[axis] + reach
        return output_size[axis] - least


class ConvTranspose1d(_ConvTransposeNd):
    _axes, _convolve = 1, F.conv_transpose1d


class ConvTranspose2d(_ConvTransposeNd):
    _axes, _convolve = 2, F.conv_transpose2d


class ConvTranspose3d(_ConvTransposeNd):
    _axes, _convolve = 3, F.conv_transpose3d


class _LazyConvNd:
    def __init__(self, *args, **kwargs):
        self._waiting = (args, kwargs)

    def forward(self, input, *others, **options):
        if self._waiting is not None:
            (args, kwargs), self._waiting = self._waiting, None
            super().__init__(input.shape[-1 - self._axes], *args, **kwargs)
        return super().forward(input, *others, **options)


class LazyConv1d(_LazyConvNd, Conv1d):
    pass


class LazyConv2d(_LazyConvNd, Conv2d):
    pass


class LazyConv3d(_LazyConvNd, Conv3d):
    pass


class LazyConvTranspose1d(_LazyConvNd, ConvTranspose1d):
    pass


class LazyConvTranspose2d(_LazyConvNd, ConvTranspose2d):
    pass


class LazyConvTranspose3d(_LazyConvNd, ConvTranspose3d):
    pass


class Unfold(nn.Module):
    def __init__(self, kernel_size, dilation=1, padding=0, stride=1):
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input):
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(nn.Module):
    def __init__(self, output_size, kernel_size, dilation=1, padding=0, stride=1):
        self.output_size = output_size
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input):
        return F.fold(input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride)

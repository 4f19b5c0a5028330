"""Pooling layers."""

from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class _MaxPoolNd(nn.Module):
    def __init__(
        self, kernel_size, stride=None, padding=0, dilation=1, return_indices=False, ceil_mode=False
    ):
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.dilation = dilation
        self.return_indices = return_indices
        self.ceil_mode = ceil_mode

    def forward(self, input):
        return self._pool(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            self.ceil_mode,
            self.return_indices,
        )


class _AvgPoolNd(nn.Module):
    def __init__(
        self,
        kernel_size,
        stride=None,
        padding=0,
        ceil_mode=False,
        count_include_pad=True,
        divisor_override=None,
    ):
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input):
        return self._pool(input, self.kernel_size, self.stride, self.padding, self.ceil_mode)


class _LPPoolNd(nn.Module):
    def __init__(self, norm_type, kernel_size, stride=None, ceil_mode=False):
        self.norm_type = norm_type
        self.kernel_size = kernel_size
        self.stride = stride
        self.ceil_mode = ceil_mode

    def forward(self, input):
        return self._pool(input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


class _AdaptiveAvgPoolNd(nn.Module):
    def __init__(self, output_size):
        self.output_size = output_size

    def forward(self, input):
        return self._pool(input, self.output_size)


class _AdaptiveMaxPoolNd(nn.Module):
    def __init__(self, output_size, return_indices=False):
        self.output_size = output_size
        self.return_indices = return_indices

    def forward(self, input):
        return self._pool(input, self.output_size, self.return_indices)


class _FractionalMaxPoolNd(nn.Module):
    def __init__(self, kernel_size, output_size=None, output_ratio=None, return_indices=False, **kwargs):
        self.kernel_size = kernel_size
        self.output_size = output_size
        self.output_ratio = output_ratio
        self.return_indices = return_indices

    def forward(self, input):
        sizes = self.output_size
        if sizes is None:
            ratios = native.per_axis(self.output_ratio, self._axes)
            sizes = [int(input.size(axis - self._axes) * ratio) for axis, ratio in enumerate(ratios)]
        return self._pool(input, sizes, self.return_indices)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    _pool, _axes = F.adaptive_max_pool2d, 2


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    _pool, _axes = F.adaptive_max_pool3d, 3


class MaxPool1d(_MaxPoolNd):
    _pool = F.max_pool1d


class MaxPool2d(_MaxPoolNd):
    _pool = F.max_pool2d


class MaxPool3d(_MaxPoolNd):
    _pool = F.max_pool3d


class AvgPool1d(_AvgPoolNd):
    _pool = F.avg_pool1d


class AvgPool2d(_AvgPoolNd):
    _pool = F.avg_pool2d


class AvgPool3d(_AvgPoolNd):
    _pool = F.avg_pool3d


class LPPool1d(_LPPoolNd):
    _pool = F.lp_pool1d


class LPPool2d(_LPPoolNd):
    _pool = F.lp_pool2d


class LPPool3d(_LPPoolNd):
    _pool = F.lp_pool3d


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    _pool = F.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    _pool = F.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    _pool = F.adaptive_avg_pool3d


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    _pool = F.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    _pool = F.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    _pool = F.adaptive_max_pool3d

"""Layers that pad, resample or shuffle."""

from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class Upsample(nn.Module):
    def __init__(
        self, size=None, scale_factor=None, mode="nearest", align_corners=None, recompute_scale_factor=None
    ):
        self.size = size
        self.scale_factor = scale_factor
        self.mode = mode
        self.align_corners = align_corners
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, input):
        return F.interpolate(input, self.size, self.scale_factor, self.mode)


class UpsamplingNearest2d(Upsample):
    pass


class UpsamplingBilinear2d(Upsample):
    def __init__(self, size=None, scale_factor=None):
        super().__init__(size, scale_factor, "bilinear")


class PixelShuffle(nn.Module):
    def __init__(self, upscale_factor):
        self.upscale_factor = upscale_factor

    def forward(self, input):
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(nn.Module):
    def __init__(self, downscale_factor):
        self.downscale_factor = downscale_factor

    def forward(self, input):
        return F.pixel_unshuffle(input, self.downscale_factor)


class ChannelShuffle(nn.Module):
    def __init__(self, groups):
        self.groups = groups

    def forward(self, input):
        return F.channel_shuffle(input, self.groups)


class _PadNd(nn.Module):
    def __init__(self, padding, value=0.0):
        self.padding = native.per_axis(padding, 2 * self._axes)
        self.value = value

    def forward(self, input):
        return F.pad(input, self.padding)


class _ReflectionPadNd(_PadNd):
    def forward(self, input):
        return F.pad(input, self.padding, "reflect")


class ConstantPad1d(_PadNd):
    _axes = 1


class ConstantPad2d(_PadNd):
    _axes = 2


class ConstantPad3d(_PadNd):
    _axes = 3


class ZeroPad1d(_PadNd):
    _axes = 1


class ZeroPad2d(_PadNd):
    _axes = 2


class ZeroPad3d(_PadNd):
    _axes = 3


class ReflectionPad1d(_ReflectionPadNd):
    _axes = 1


class ReflectionPad2d(_ReflectionPadNd):
    _axes = 2


class ReflectionPad3d(_ReflectionPadNd):
    _axes = 3


class ReplicationPad1d(_PadNd):
    _axes = 1


class ReplicationPad2d(_PadNd):
    _axes = 2


class ReplicationPad3d(_PadNd):
    _axes = 3


class CircularPad1d(_PadNd):
    _axes = 1


class CircularPad2d(_PadNd):
    _axes = 2


class CircularPad3d(_PadNd):
    _axes = 3

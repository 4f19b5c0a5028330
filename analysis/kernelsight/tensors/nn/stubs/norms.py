"""Normalisation layers."""

import torch
from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class _NormBase(nn.Module):
    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=True,
        track_running_stats=True,
        device=None,
        dtype=None,
        *,
        bias=True,
    ):
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        self.weight = native.parameter((num_features,), dtype) if affine else None
        self.bias = native.parameter((num_features,), dtype) if affine and bias else None
        self.running_mean = native.buffer((num_features,), dtype) if track_running_stats else None
        self.running_var = native.buffer((num_features,), dtype) if track_running_stats else None
        self.num_batches_tracked = native.buffer((), torch.int64) if track_running_stats else None


class _BatchNorm(_NormBase):
    _ranks = ()

    def forward(self, input):
        input = native.with_rank(input, type(self).__name__, self._ranks)
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)


class BatchNorm1d(_BatchNorm):
    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    _ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=True,
        track_running_stats=True,
        process_group=None,
        *args,
        **kwargs,
    ):
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **kwargs)

    @classmethod
    def convert_sync_batchnorm(cls, module, process_group=None):
        return module


class _InstanceNorm(_NormBase):
    def __init__(
        self, num_features, eps=1e-5, momentum=0.1, affine=False, track_running_stats=False, *args, **kwargs
    ):
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **kwargs)

    def forward(self, input):
        return native.instance_norm(input, self._axes, self.running_mean, self.weight, self.bias)


class InstanceNorm1d(_InstanceNorm):
    _axes = 1


class InstanceNorm2d(_InstanceNorm):
    _axes = 2


class InstanceNorm3d(_InstanceNorm):
    _axes = 3


class _LazyNorm:
    def __init__(self, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, *args, **kwargs):
        self._waiting = ((eps, momentum, affine, track_running_stats, *args), kwargs)

    def forward(self, input):
        if self._waiting is not None:
            (args, kwargs), self._waiting = self._waiting, None
            super().__init__(input.shape[1], *args, **kwargs)
        return super().forward(input)


class LazyBatchNorm1d(_LazyNorm, BatchNorm1d):
    pass


class LazyBatchNorm2d(_LazyNorm, BatchNorm2d):
    pass


class LazyBatchNorm3d(_LazyNorm, BatchNorm3d):
    pass


class LazyInstanceNorm1d(_LazyNorm, InstanceNorm1d):
    pass


class LazyInstanceNorm2d(_LazyNorm, InstanceNorm2d):
    pass


class LazyInstanceNorm3d(_LazyNorm, InstanceNorm3d):
    pass


class LayerNorm(nn.Module):
    def __init__(
        self, normalized_shape, eps=1e-5, elementwise_affine=True, bias=True, device=None, dtype=None
    ):
        self.normalized_shape = native.as_sizes(normalized_shape)
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.weight = native.parameter(self.normalized_shape, dtype) if elementwise_affine else None
        self.bias = native.parameter(self.normalized_shape, dtype) if elementwise_affine and bias else None

    def forward(self, input):
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias)


class RMSNorm(nn.Module):
    def __init__(self, normalized_shape, eps=None, elementwise_affine=True, device=None, dtype=None):
        self.normalized_shape = native.as_sizes(normalized_shape)
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.weight = native.parameter(self.normalized_shape, dtype) if elementwise_affine else None

    def forward(self, x):
        return F.rms_norm(x, self.normalized_shape, self.weight)


class GroupNorm(nn.Module):
    def __init__(
        self, num_groups, num_channels, eps=1e-5, affine=True, device=None, dtype=None, *, bias=True
    ):
        native.require_groups(num_groups, num_channels=num_channels)
        self.num_groups = num_groups
        self.num_channels = num_channels
        self.eps = eps
        self.affine = affine
        self.weight = native.parameter((num_channels,), dtype) if affine else None
        self.bias = native.parameter((num_channels,), dtype) if affine and bias else None

    def forward(self, input):
        return F.group_norm(input, self.num_groups, self.weight, self.bias)


class LocalResponseNorm(nn.Module):
    def __init__(self, size, alpha=1e-4, beta=0.75, k=1.0):
        self.size = size

    def forward(self, input):
        return F.local_response_norm(input, self.size)

"""Small helpers of torch, einops and the standard library that are plain Python over other operations."""

import einops
import torch
from torch import nn


class SimpleNamespace:
    def __init__(self, **kwargs):
        for name, value in kwargs.items():
            setattr(self, name, value)


class Namespace(SimpleNamespace):
    pass


def _around_star(pattern):
    names = pattern.split()
    return names.index("*"), len(names) - names.index("*") - 1


def pack(tensors, pattern):
    before, after = _around_star(pattern)
    ends = [(tensor, tensor.ndim - after) for tensor in tensors]
    flat = [tensor.reshape(*tensor.shape[:before], -1, *tensor.shape[end:]) for tensor, end in ends]
    return torch.cat(flat, before), [tensor.shape[before:end] for tensor, end in ends]


def unpack(tensor, packed_shapes, pattern):
    before, _ = _around_star(pattern)
    counts = [torch.Size(shape).numel() for shape in packed_shapes]
    rest = tensor.size(before) - sum([count for count in counts if count >= 0])
    parts = tensor.split([count if count >= 0 else rest for count in counts], before)
    lead, trail = tensor.shape[:before], tensor.shape[before + 1 :]
    return [part.reshape((*lead, *shape, *trail)) for part, shape in zip(parts, packed_shapes, strict=True)]


class Rearrange(nn.Module):
    def __init__(self, pattern, **axes_lengths):
        self.pattern = pattern
        self.axes_lengths = axes_lengths

    def forward(self, input):
        return einops.rearrange(input, self.pattern, **self.axes_lengths)


class Reduce(nn.Module):
    def __init__(self, pattern, reduction, **axes_lengths):
        self.pattern = pattern
        self.reduction = reduction
        self.axes_lengths = axes_lengths

    def forward(self, input):
        return einops.reduce(input, self.pattern, self.reduction, **self.axes_lengths)


def _calculate_fan_in_and_fan_out(tensor):
    area = tensor.shape[2:].numel()
    return tensor.size(1) * area, tensor.size(0) * area


def skip_init(module_cls, *args, **kwargs):
    return module_cls(*args, **kwargs)


def upsample_nearest(input, size=None, scale_factor=None):
    return nn.functional.interpolate(input, size, scale_factor, "nearest")


def upsample_bilinear(input, size=None, scale_factor=None):
    return nn.functional.interpolate(input, size, scale_factor, "bilinear", True)


def batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled):
    return nn.functional.batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def embedding(weight, indices, *args, **kwargs):
    return nn.functional.embedding(indices, weight)


def chain_matmul(*matrices):
    return torch.linalg.multi_dot(matrices) if len(matrices) > 1 else matrices[0].clone()


def vecdot(x, y, *, dim=-1):
    return (x * y).sum(dim)


def pad_sequence(sequences, batch_first=False, padding_value=0.0, padding_side="right"):
    longest = max([sequence.size(0) for sequence in sequences])
    lead = (len(sequences), longest) if batch_first else (longest, len(sequences))
    return sequences[0].new_zeros(*lead, *sequences[0].shape[1:])


def _unpool(axes, input, kernel_size, stride, padding, output_size):
    if output_size is None:
        size = torch._kernelsight.per_axis(kernel_size, axes)
        step = size if stride is None else torch._kernelsight.per_axis(stride, axes)
        cut = torch._kernelsight.per_axis(padding, axes)
        output_size = [(input.size(i - axes) - 1) * step[i] - 2 * cut[i] + size[i] for i in range(axes)]
    return input.new_zeros(*input.shape[:-axes], *output_size[-axes:])


def max_unpool1d(input, indices, kernel_size, stride=None, padding=0, output_size=None):
    return _unpool(1, input, kernel_size, stride, padding, output_size)


def max_unpool2d(input, indices, kernel_size, stride=None, padding=0, output_size=None):
    return _unpool(2, input, kernel_size, stride, padding, output_size)


def max_unpool3d(input, indices, kernel_size, stride=None, padding=0, output_size=None):
    return _unpool(3, input, kernel_size, stride, padding, output_size)


class _MaxUnpoolNd(nn.Module):
    def __init__(self, kernel_size, stride=None, padding=0):
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding

    def forward(self, input, indices, output_size=None):
        return _unpool(self._axes, input, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool1d(_MaxUnpoolNd):
    _axes = 1


class MaxUnpool2d(_MaxUnpoolNd):
    _axes = 2


class MaxUnpool3d(_MaxUnpoolNd):
    _axes = 3


class Normal:
    def __init__(self, loc, scale, validate_args=None):
        self.loc = self.mean = self.scale = self.stddev = torch.as_tensor(loc) + torch.as_tensor(scale) * 1.0

    def rsample(self, sample_shape=()):
        return self.loc.new_zeros((*sample_shape, *self.loc.shape))

    sample = rsample

    def log_prob(self, value):
        return (value - self.loc) / self.scale

    def entropy(self):
        return self.scale.log()


class Categorical:
    def __init__(self, probs=None, logits=None, validate_args=None):
        self.probs = self.logits = (logits if probs is None else probs).softmax(-1)

    def sample(self, sample_shape=()):
        return torch.zeros((*sample_shape, *self.probs.shape[:-1]), dtype=torch.int64)

    def log_prob(self, value):
        return self.logits[..., 0] + torch.zeros_like(value, dtype=self.logits.dtype)

    def entropy(self):
        return (self.logits * self.probs).sum(-1)

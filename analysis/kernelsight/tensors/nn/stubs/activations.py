"""Activations and dropout."""

import torch
from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class _MaybeInPlace(nn.Module):
    def __init__(self, inplace=False):
        self.inplace = inplace

    def forward(self, input):
        return self._activate(input, inplace=self.inplace)


class ReLU(_MaybeInPlace):
    _activate = F.relu


class ReLU6(_MaybeInPlace):
    _activate = F.relu6


class SiLU(_MaybeInPlace):
    _activate = F.silu


class Mish(_MaybeInPlace):
    _activate = F.mish


class SELU(_MaybeInPlace):
    _activate = F.selu


class Hardswish(_MaybeInPlace):
    _activate = F.hardswish


class Hardsigmoid(_MaybeInPlace):
    _activate = F.hardsigmoid


class Sigmoid(nn.Module):
    def forward(self, input):
        return torch.sigmoid(input)


class Tanh(nn.Module):
    def forward(self, input):
        return torch.tanh(input)


class LogSigmoid(nn.Module):
    def forward(self, input):
        return F.logsigmoid(input)


class Softsign(nn.Module):
    def forward(self, input):
        return F.softsign(input)


class Tanhshrink(nn.Module):
    def forward(self, input):
        return F.tanhshrink(input)


class GELU(nn.Module):
    def __init__(self, approximate="none"):
        self.approximate = approximate

    def forward(self, input):
        return F.gelu(input)


class ELU(nn.Module):
    def __init__(self, alpha=1.0, inplace=False):
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, input):
        return F.elu(input, self.alpha, inplace=self.inplace)


class CELU(nn.Module):
    def __init__(self, alpha=1.0, inplace=False):
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, input):
        return F.celu(input, self.alpha, inplace=self.inplace)


class LeakyReLU(nn.Module):
    def __init__(self, negative_slope=0.01, inplace=False):
        self.negative_slope = negative_slope
        self.inplace = inplace

    def forward(self, input):
        return F.leaky_relu(input, self.negative_slope, inplace=self.inplace)


class RReLU(nn.Module):
    def __init__(self, lower=1 / 8, upper=1 / 3, inplace=False):
        self.lower = lower
        self.upper = upper
        self.inplace = inplace

    def forward(self, input):
        return F.rrelu(input, inplace=self.inplace)


class Hardtanh(nn.Module):
    def __init__(self, min_val=-1.0, max_val=1.0, inplace=False):
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = inplace

    def forward(self, input):
        return F.hardtanh(input, self.min_val, self.max_val, inplace=self.inplace)


class Hardshrink(nn.Module):
    def __init__(self, lambd=0.5):
        self.lambd = lambd

    def forward(self, input):
        return F.hardshrink(input)


class Softshrink(nn.Module):
    def __init__(self, lambd=0.5):
        self.lambd = lambd

    def forward(self, input):
        return F.softshrink(input)


class Softplus(nn.Module):
    def __init__(self, beta=1.0, threshold=20.0):
        self.beta = beta
        self.threshold = threshold

    def forward(self, input):
        return F.softplus(input)


class Threshold(nn.Module):
    def __init__(self, threshold, value, inplace=False):
        self.threshold = threshold
        self.value = value
        self.inplace = inplace

    def forward(self, input):
        return F.threshold(input, self.threshold, self.value, inplace=self.inplace)


class GLU(nn.Module):
    def __init__(self, dim=-1):
        self.dim = dim

    def forward(self, input):
        return F.glu(input, self.dim)


class Softmax(nn.Module):
    def __init__(self, dim=None):
        self.dim = dim

    def forward(self, input):
        return F.softmax(input, self.dim)


class Softmin(nn.Module):
    def __init__(self, dim=None):
        self.dim = dim

    def forward(self, input):
        return F.softmin(input, self.dim)


class LogSoftmax(nn.Module):
    def __init__(self, dim=None):
        self.dim = dim

    def forward(self, input):
        return F.log_softmax(input, self.dim)


class Softmax2d(nn.Module):
    def forward(self, input):
        return F.softmax(input, -3)


class PReLU(nn.Module):
    def __init__(self, num_parameters=1, init=0.25, device=None, dtype=None):
        self.num_parameters = num_parameters
        self.init = init
        self.weight = native.parameter((num_parameters,), dtype)

    def forward(self, input):
        return F.prelu(input, self.weight)


class _DropoutNd(nn.Module):
    def __init__(self, p=0.5, inplace=False):
        self.p = p
        self.inplace = inplace

    def forward(self, input):
        return self._drop(input, self.p, self.training, self.inplace)


class Dropout(_DropoutNd):
    _drop = F.dropout


class Dropout1d(_DropoutNd):
    _drop = F.dropout1d


class Dropout2d(_DropoutNd):
    _drop = F.dropout2d


class Dropout3d(_DropoutNd):
    _drop = F.dropout3d


class AlphaDropout(_DropoutNd):
    _drop = F.alpha_dropout


class FeatureAlphaDropout(_DropoutNd):
    _drop = F.feature_alpha_dropout

"""Dense layers, embeddings and the layers that only change a view."""

import torch
from torch import _kernelsight as native
from torch import nn
from torch.nn import functional as F


class Identity(nn.Module):
    def forward(self, input):
        return input


class Linear(nn.Module):
    def __init__(self, in_features, out_features, bias=True, device=None, dtype=None):
        self.in_features = in_features
        self.out_features = out_features
        self.weight = native.parameter((out_features, in_features), dtype)
        self.bias = native.parameter((out_features,), dtype) if bias else None

    def forward(self, input):
        return F.linear(input, self.weight, self.bias)


class LazyLinear(Linear):
    def __init__(self, out_features, bias=True, device=None, dtype=None):
        self.out_features = out_features
        self.bias = native.parameter((out_features,), dtype) if bias else None
        self._dtype = dtype
        self._waiting = True

    def forward(self, input):
        if self._waiting:
            self._waiting = False
            self.in_features = input.shape[-1]
            self.weight = native.parameter((self.out_features, self.in_features), self._dtype)
        return F.linear(input, self.weight, self.bias)


class Bilinear(nn.Module):
    def __init__(self, in1_features, in2_features, out_features, bias=True, device=None, dtype=None):
        self.in1_features = in1_features
        self.in2_features = in2_features
        self.out_features = out_features
        self.weight = native.parameter((out_features, in1_features, in2_features), dtype)
        self.bias = native.parameter((out_features,), dtype) if bias else None

    def forward(self, input1, input2):
        return F.bilinear(input1, input2, self.weight, self.bias)


class Embedding(nn.Module):
    def __init__(
        self,
        num_embeddings,
        embedding_dim,
        padding_idx=None,
        max_norm=None,
        norm_type=2.0,
        scale_grad_by_freq=False,
        sparse=False,
        _weight=None,
        _freeze=False,
        device=None,
        dtype=None,
    ):
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx
        dtype = dtype if _weight is None else _weight.dtype
        self.weight = native.parameter((num_embeddings, embedding_dim), dtype)
        self.weight.requires_grad = not _freeze

    @classmethod
    def from_pretrained(cls, embeddings, freeze=True, *args, **kwargs):
        return cls(embeddings.shape[0], embeddings.shape[1], _weight=embeddings, _freeze=freeze)

    def forward(self, input):
        return F.embedding(input, self.weight)


class EmbeddingBag(nn.Module):
    def __init__(self, num_embeddings, embedding_dim, *args, include_last_offset=False, dtype=None, **kwargs):
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.include_last_offset = include_last_offset
        self.weight = native.parameter((num_embeddings, embedding_dim), dtype)

    def forward(self, input, offsets=None, per_sample_weights=None):
        return F.embedding_bag(input, self.weight, offsets, include_last_offset=self.include_last_offset)


class Flatten(nn.Module):
    def __init__(self, start_dim=1, end_dim=-1):
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input):
        return torch.flatten(input, self.start_dim, self.end_dim)


class Unflatten(nn.Module):
    def __init__(self, dim, unflattened_size):
        self.dim = dim
        self.unflattened_size = unflattened_size

    def forward(self, input):
        return torch.unflatten(input, self.dim, self.unflattened_size)

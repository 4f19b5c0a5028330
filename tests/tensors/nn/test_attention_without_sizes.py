"""Attention as libraries write it: inputs of unknown rank, an optional cache, a kernel chosen by name."""

from snippets import check

MODEL = """
from collections.abc import MutableMapping

class Registry(MutableMapping):
    def find(self, name, fallback):
        return super().get(name, fallback)

KERNELS = Registry()

def plain(q, k, v):
    return ((q @ k.transpose(2, 3)).softmax(-1) @ v).transpose(1, 2)

class Attention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.qkv = nn.Linear(config.width, config.heads * config.head)
        self.out = nn.Linear(config.heads * config.head + {}, config.width)

    def forward(self, x, cos, cache=None):
        lead = x.shape[:-1]
        q = k = v = self.qkv(x).view(*lead, -1, self.config.head).transpose(1, 2)
        q = q * cos.unsqueeze(1)
        if cache is not None:
            k, v = cache.update(k, v)
        y = KERNELS.find(self.config.kernel, plain)(q, k, v)
        return self.out(y.reshape(*lead, -1))  {}
"""


def test_a_wrong_output_width_is_a_warning():
    check(MODEL.format(1, "# warning: [linear-mismatch]"))


def test_the_right_width_is_silent():
    check(MODEL.format(0, ""))

import pytest

from kernelsight import Workspace

OPS = """\
import torch
import triton
import triton.language as tl

@triton.jit
def _helper(x):
    return x * x

@triton.jit
def scale_kernel(x_ptr, w_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at, _helper(x) * tl.load(w_ptr), mask=at < n)

def scale(x, weight, block=64):
    out = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), block),)](x, weight, out, x.numel(), BLOCK=block)
    return out

class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        return scale(x, weight)

def demo():
    return scale(torch.ones(8), torch.ones(1))

def ceiling(a, b):
    return -(-a // b)

def by_hand(x, weight):
    return x * x * weight
"""
TESTS = """\
import torch
import ops
from ops import scale as fast

class TorchScale(torch.nn.Module):
    def forward(self, x, weight):
        return x.square() * weight

def scale_by_alias(x, weight):
    return fast(x, weight)

def scale_by_module(x, weight):
    return ops.Scale.apply(x, weight)

def scale_reference_of_one(x):
    return x

def scale_reference_of_four(x, weight, bias, eps):
    return x

def scale_backward_reference(x, weight):
    return 2 * x * weight

def check_scale(x, weight):
    assert x.shape == weight.shape
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tests").mkdir()
    files = {"pyproject.toml": "", "ops.py": OPS, "tests/test_ops.py": TESTS, "model.py": TESTS}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("launcher", ["scale", "Scale"])
def test_references_are_plain_and_take_the_launchers_arguments(project, launcher):
    found = Workspace(project).likely_references(project / "ops.py", launcher)
    assert [(each.path.name, each.name) for each in found] == [
        ("test_ops.py", "TorchScale"),
        ("ops.py", "by_hand"),
    ]


def test_kernels_and_their_launchers_can_be_fuzzed_but_not_helpers(project):
    lenses = Workspace(project, editor=True).lenses(project / "ops.py")
    assert [each.target for each in lenses if each.kind == "fuzz-kernel"] == [
        "scale_kernel",
        "scale",
        "Scale",
    ]

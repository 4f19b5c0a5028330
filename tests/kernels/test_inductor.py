"""Kernels as Inductor writes them."""

import pytest

SOURCE = """
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math

@triton.jit
def fused(p):
    i = tl.arange(0, 16)
    x = tl.load(p + i).to(tl.float32)
    y = {expression}  # {mark}

def main():
    fused[(1,)](torch.ones(16))
"""


@pytest.mark.parametrize(
    ("expression", "mark"),
    [
        ("libdevice.pow(2.0, x)", "revealed: [16]"),
        ("tl_math.exp(x)", "revealed: float32[16]"),
        ("triton_helpers.maximum(x, x)", "revealed: float32[16]"),
        ("triton_helpers.max2(x, 0) + triton_helpers.div_floor_integer(i, 2)", ""),
        ("tl_math.exp(i)", "error: [block-dtype]"),
        ("triton_helpers.minimum(x, tl.zeros((8,), tl.float32))", "error: [block-shape-mismatch]"),
    ],
)
def test_helpers_are_jit_code(judged, expression, mark):
    judged(SOURCE.format(expression=expression, mark=mark))

"""`backward` is read with what `forward` left. Autograd judges the number of gradients."""

import pytest
import torch

from snippets import check

FUNCTION = """
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x: torch.Tensor, factor, unused=None):
        ctx.factor = factor
        return x * factor

    @staticmethod
    def backward(ctx, dy):
        return {gradients}

def main():
    Scale.apply(torch.ones(2, requires_grad=True), {arguments}).sum().backward()
"""


@pytest.mark.parametrize("arguments", ["2.0", "2.0, None"])
@pytest.mark.parametrize(
    "gradients", ["dy", "dy, None", "dy, None, None", "dy, None, None, None", "dy, None, None, dy"]
)
def test_the_number_of_gradients(arguments, gradients):
    scope, mark = {"torch": torch}, ""
    exec(FUNCTION.format(gradients=gradients, arguments=arguments), scope)
    try:
        scope["main"]()
    except RuntimeError:
        mark = "  # error: [gradient-count]"
    check(FUNCTION.format(gradients=gradients + mark, arguments=arguments))


def test_backward_gets_the_context_and_gradients_like_the_outputs():
    check("""
        class Rows(torch.autograd.Function):
            @staticmethod
            def backward(ctx, dy, dcount):
                (x,) = ctx.saved_tensors  # revealed: [M, N]
                width = ctx.width  # revealed: 8
                same = dy  # revealed: float32[M, 8]
                return x

            @staticmethod
            def forward(ctx, x):
                M, N = x.shape
                ctx.save_for_backward(x)
                ctx.width = 8
                return torch.empty(M, 8, dtype=torch.float32), torch.empty(1)
    """)


def test_setup_context_fills_the_context():
    check("""
        class Rows(torch.autograd.Function):
            @staticmethod
            def forward(x):
                return torch.ones(3, 4)

            @staticmethod
            def setup_context(ctx, inputs, output):
                ctx.save_for_backward(output)

            @staticmethod
            def backward(ctx, dy):
                (y,) = ctx.saved_tensors  # revealed: float32[3, 4]
                return y @ dy  # error: [matmul-mismatch]
    """)

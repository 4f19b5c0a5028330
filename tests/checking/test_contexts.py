"""What passes between `forward` and `backward` is reported just where autograd fails on it."""

import re

import pytest
import torch

from snippets import check

FUNCTION = """
def fill(ctx):
    ctx.factor = 2

class Pair(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y, times: int, flag=False):
        rows, width = x.shape
        {forward}
        return x * 2, x * 3

    @staticmethod
    def backward(ctx, {parameters}
    ):
        {backward}
        return {gradients}
"""
USUAL = {"forward": "pass", "parameters": "da, db", "backward": "pass", "gradients": "da, None, None, None"}
LAZY = "ctx.set_materialize_grads(False)"


@pytest.mark.parametrize(
    "parts",
    [
        {"backward": "ctx.factor  # error: [context-attribute]"},
        {"forward": "ctx.factor = 2", "backward": "ctx.factor, ctx.needs_input_grad"},
        {"forward": "fill(ctx)", "backward": "ctx.factor"},
        {"backward": "hasattr(ctx, 'factor') and ctx.factor"},
        {"forward": "if flag: ctx.factor = 2", "backward": "ctx.factor  # warning: [unbound-under-option]"},
        {
            "forward": "ctx.flag = flag\n        if flag: ctx.factor = 2",
            "backward": "if ctx.flag: ctx.factor",
        },
        {"backward": "(x,) = ctx.saved_tensors  # error: [context-attribute]"},
        {
            "forward": "ctx.save_for_backward(x, y)",
            "backward": "(x,) = ctx.saved_tensors  # error: [unpack-count]",
        },
        {"forward": "ctx.save_for_backward(x, y)", "backward": "y, other = ctx.saved_tensors"},
        {"parameters": "da  # error: [gradient-count]"},
        {"parameters": "da, db, dc  # error: [gradient-count]"},
        {"parameters": "da, *others"},
        {"gradients": "da.sum(0), None, None, None  # warning: [gradient-mismatch]"},
        {"gradients": "da[None], None, None, None"},
        {"gradients": "torch.cat([da, db]), None, None, None  # warning: [gradient-mismatch]"},
        {"gradients": "da, None, db, None  # warning: [gradient-mismatch]"},
        {"forward": LAZY, "backward": "da = da + 1  # warning: [none-used]"},
        {"forward": LAZY, "backward": "da = db if da is None else da + 1"},
    ],
    ids=str,
)
def test_autograd_agrees(parts):
    source, scope = FUNCTION.format(**USUAL | parts), {"torch": torch}
    exec(source, scope)
    output = scope["Pair"].apply(torch.ones(4, 3, requires_grad=True), torch.ones(3), 2, False)[1]
    if re.search("# (error|warning)", source):
        with pytest.raises((AttributeError, RuntimeError, TypeError, ValueError)):
            output.sum().backward()
    else:
        output.sum().backward()
    check(source)


def test_a_context_that_is_set_up_apart():
    check("""
        class Product(torch.autograd.Function):
            @staticmethod
            def forward(a, b):
                return a * b

            @staticmethod
            def setup_context(ctx, inputs, output):
                a, b = inputs
                ctx.save_for_backward(a, b)
                ctx.scale = 1

            @staticmethod
            def backward(ctx, dy):
                b, a = ctx.saved_tensors  # warning: [saved-tensor-order]
                dy = dy * ctx.scale
                dy = dy + ctx.shift  # error: [context-attribute]
                return dy * b, dy * a
    """)


def test_a_way_out_for_inference_need_not_fill_the_context():
    early = "if flag: return x * 2, x * 3\n        ctx.save_for_backward(x)\n        ctx.factor = 2"
    check(FUNCTION.format(**USUAL | {"forward": early, "backward": "(lambda n: n + 1)(ctx.factor)"}))


def test_a_base_class_may_take_the_context_second():
    source = FUNCTION.format(**USUAL | {"forward": "ctx.factor = 2", "backward": "ctx.factor"})
    source = source.replace("def forward(ctx,", "def forward(cls, ctx,")
    check(source.replace("return da, None", "return None, da, None"))

"""Arguments, grids and wrappers. Triton's own binder judges each launch too."""

import pytest

from snippets import check

COPY = """
@triton.jit
def copy(x, y, n, BLOCK: tl.constexpr, SCALE: tl.constexpr = 1):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK){mark}
    tl.store(y + i, tl.load(x + i, mask=i < n) * SCALE, mask=i < n)

def main():
    x, y = torch.ones(100), torch.ones(100)
    {launch}
"""


@pytest.mark.parametrize(
    "launch",
    [
        "copy[(1,)](x, y, 100, 128)",
        "copy[1, 2, 3](x, y, n=100, BLOCK=128, SCALE=2.0)",
        "copy[[1]](y=y, x=x, BLOCK=128, n=1, num_warps=8, num_stages=2)",
        "copy[(1,)](*(x, y), 100, **{'BLOCK': 128})",
        "copy[(1,)](x, y, 100, **dict(BLOCK=triton.next_power_of_2(x.numel()), num_warps=4))",
        "copy[lambda meta: (triton.cdiv(meta['n'], meta['BLOCK']), meta['SCALE'])](x, y, 100, BLOCK=32)",
        "launcher = copy[(1,)]; launcher(x, y, 100, BLOCK=tl.constexpr(128))",
        "{'copy': copy}['copy'][(1,)](x, y, 100, BLOCK=128)",
        "copy[(1,)](x, y, 100, 128) if x.dim() == 1 else copy[(1,)](x, y, 100, 100)",
        "copy[x.shape](x, y, 100, 128)",
        "copy[(1,)](x, y, 100)  # error: [launch-arguments]",
        "copy[(1,)](x, y, 100, 128, 1, 4)  # error: [launch-arguments]",
        "copy[(1,)](x, y, 100, 128, n=100)  # error: [launch-arguments]",
        "copy[(1,)](x, y, 100, BLOCK=128, SCALES=2)  # error: [launch-arguments]",
        "copy[(1,)](x, y, 100, **{'BLOCK_SIZE': 128})  # error: [launch-arguments]",
        "copy(x, y, 100, 128)  # error: [launch-grid]",
        "copy[4](x, y, 100, 128)  # error: [launch-grid]",
        "copy[()](x, y, 100, 128)  # error: [launch-grid]",
        "copy[(100 / 128,)](x, y, 100, 128)  # error: [launch-grid]",
        "copy[lambda meta: triton.cdiv(100, meta['BLOCK'])](x, y, 100, 128)  # error: [launch-grid]",
        "copy[lambda meta: (meta['SIZE'],)](x, y, 100, 128)  # error: [launch-unknown-key]",
    ],
)
def test_launch(judged, launch):
    judged(COPY.format(launch=launch, mark=""))


@pytest.mark.parametrize(
    "launch",
    [
        "copy[(1,)](x, y, 100, x.numel())",
        "copy[(1,)](*[x, y, 100, 100])",
        "options = {}; options['BLOCK'] = 100; copy[(1,)](x, y, 100, **options)",
        "launcher = copy[(1,)]; launcher(x, y, 100, BLOCK=min(len(x), 128))",
        "[copy[(1,)](x, y, 100, size) for size in (128, 100)]",
    ],
)
def test_a_value_reaches_the_kernel(judged, launch):
    (found,) = judged(COPY.format(launch=launch, mark="  # error: [block-not-power-of-two]"))
    assert "100" in found.message
    assert found.related


def test_wrap_triton_is_the_kernel():
    launch = "torch.library.wrap_triton(copy)[(1,)](x, y, 100, 100)"
    check(COPY.format(launch=launch, mark="  # error: [block-not-power-of-two]"))


def test_what_a_wrapper_cannot_know_is_not_reported():
    check(
        COPY.format(launch="pass", mark="")
        + """
def wrapper(x, y, grid, *more, **options):
    copy[grid](x, y, *more)
    copy[grid](x, y, x.numel(), **options)
    copy[(x.shape[0],)](x, y, x.shape[1], BLOCK=options["block"])
"""
    )


@pytest.mark.parametrize(("dtype", "mark"), [("float32", ""), ("float16", "  # error: [block-dtype]")])
def test_a_type_passes_through_a_wrapper_and_an_autograd_function(judged, dtype, mark):
    judged(f"""
        @triton.jit
        def exponential(x, y, BLOCK: tl.constexpr):
            i = tl.arange(0, BLOCK)
            tl.store(y + i, tl.exp(tl.load(x + i))){mark}

        def forward(x):
            y = torch.zeros_like(x)
            exponential[(1,)](x.view(-1), y, BLOCK=32)
            return y

        class Exponential(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return forward(x.contiguous())

        def main():
            Exponential.apply(torch.ones(4, 8, dtype=torch.{dtype}))
    """)


@pytest.mark.parametrize(
    ("options", "step", "mark"),
    [("", 2, ""), ("", 1, "  # error: [argument-specialised]"), ("do_not_specialize=['step']", 1, "")],
)
def test_the_integer_one_is_a_constant(judged, options, step, mark):
    judged(f"""
        @triton.jit({options})
        def kernel(x, step):
            tl.store(x + step.to(tl.int64), 0){mark}

        def main():
            kernel[(1,)](torch.ones(4), {step})
    """)


@pytest.mark.parametrize(("test", "mark"), [("bias is not None", ""), ("True", "  # error: [block-dtype]")])
def test_none_is_a_constant(judged, test, mark):
    judged(f"""
        @triton.jit
        def kernel(x, bias):
            if {test}:
                tl.store(x, tl.load(bias)){mark}

        def main():
            kernel[(1,)](torch.ones(4), None)
    """)


def test_a_default_of_none_that_callers_replace_is_not_reported(judged):
    judged("""
        @triton.jit
        def kernel(x, bias, scale):
            tl.store(x, tl.load(x) * scale)
            tl.store(x, tl.load(bias))

        def forward(x: torch.Tensor, bias: torch.Tensor = None, scale: float = None):
            kernel[(1,)](x, bias, scale)

        def main():
            forward(torch.ones(4), torch.ones(4), 0.5)
    """)

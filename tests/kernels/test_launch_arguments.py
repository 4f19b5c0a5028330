"""The types of what a launch passes, and how far a launch is read."""

import pytest
from triton.runtime.jit import mangle_type

from kernelsight.kernels import launch
from kernelsight.kernels.types import argument_type, type_name
from snippets import check

MANGLED = {"int32": "i32", "int64": "i64", "uint64": "u64", "float32": "fp32"}


@pytest.mark.parametrize("value", [2, 2**31 - 1, 2**31, 2**32, 2**63, -(2**31), -(2**31) - 1, 1e-38, 1e300])
def test_a_number_has_the_type_that_triton_gives_it(value):
    assert MANGLED[type_name(argument_type(value))] == mangle_type(value)


@pytest.mark.parametrize(("divisor", "mark"), [("n", ""), ("n.to(tl.uint32)", "error: [block-dtype]")])
def test_a_large_argument_is_signed(judged, divisor, mark):
    judged(f"""
        @triton.jit
        def share(out, n):
            tl.store(out, tl.num_programs(0) // {divisor})  # {mark}

        def main():
            share[(1,)](torch.empty(1), 3_000_000_000)
    """)


LONG = """
@triton.jit
def long(x, N: tl.constexpr):
    total = 0
{steps}
    tl.store(x + tl.arange(0, N), total)  # {at_fault}

def main():
    long[(1,)](torch.empty(64), 48)  # {at_launch}
"""


def test_a_launch_that_is_cut_short_says_so(monkeypatch):
    steps = "    total += 1\n" * 100
    check(LONG.format(steps=steps, at_fault="error: [block-not-power-of-two]", at_launch=""))
    monkeypatch.setattr(launch, "KERNEL_STEPS", 50)
    check(LONG.format(steps=steps, at_fault="", at_launch="hint: [analysis-limit]"))


@pytest.mark.parametrize(
    ("options", "mask", "mark"),
    [
        ("", "i < n", "warning: [argument-specialised]"),
        ("", "i < 1", "hint: [argument-specialised]"),
        ("(do_not_specialize=['n'])", "i < n", ""),
    ],
)
def test_a_size_that_a_caller_can_make_one(options, mask, mark):
    found = check(
        f"""
        @triton.jit{options}
        def fill(x, n, BLOCK: tl.constexpr):
            i = tl.arange(0, BLOCK)
            tl.store(x + i, n.to(tl.float32), mask={mask})  # {mark}

        def launch(x: torch.Tensor):
            assert x.is_contiguous()
            (n,) = x.shape
            fill[(1,)](x, n, triton.next_power_of_2(n))
    """,
        audit=True,
    )
    assert [dict(each.witness.trials[0].arguments)["x"].shape for each in found] == [(1,)] * bool(mark)

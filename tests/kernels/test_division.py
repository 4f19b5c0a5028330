"""Run-time `//` and `%` round towards zero, and those of constants round down."""

import itertools
import math

import pytest

from snippets import check

GATHER = """
@triton.jit
def gather(x, out, n, C: tl.constexpr):
    i = tl.arange(0, 16)
    {setup}
    tl.store(out + i, tl.load(x + {offset}))  # {mark}

def main():
    gather[(1,)](torch.ones(16), torch.empty(16), {n}, {n})
"""
OUTSIDE = "error: [out-of-bounds]"


def gathers(offset, is_inside, n=16, setup="pass"):
    check(GATHER.format(offset=offset, n=n, setup=setup, mark="" if is_inside else OUTSIDE))


@pytest.mark.parametrize(("shift", "n"), list(itertools.product((-21, -3, -1, 0, 3), (2, 16, -16))))
def test_offsets_are_those_of_c(shift, n):
    dividends = [i + shift for i in range(16)]
    gathers(f"(i + {shift}) // n", all(0 <= math.trunc(a / n) < 16 for a in dividends), n)
    gathers(f"(i + {shift}) % n", all(0 <= math.fmod(a, n) < 16 for a in dividends), n)


def test_constants_round_down():
    gathers("i * 0 + (-1) % C", True)
    gathers("i * 0 + (-1) // C", False)
    gathers("i * 0 + m % C", False, setup="m = -1")
    gathers("i * 0 + m // C", True, setup="m = -1")


def test_cdiv_is_a_run_time_division():
    gathers("tl.cdiv(i - 2, 2)", True)  # (-2 + 1) // 2
    gathers("tl.cdiv(i - 3, 2)", False)


@pytest.mark.parametrize(("operator", "mark"), [("//", ""), ("%", OUTSIDE)])
def test_an_index_that_a_loop_carries(operator, mark):
    check(f"""
        @triton.jit
        def walk(x, out, n):
            at = -1
            for turn in range(n):
                tl.store(out + turn, tl.load(x + at {operator} 2))  # {mark}
                at += 1

        def main():
            walk[(1,)](torch.ones(16), torch.empty(16), 16)
    """)

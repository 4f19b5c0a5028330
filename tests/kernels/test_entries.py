"""Whether a kernel that nothing launches is read as an entry, whose parameters are run-time values."""

import pytest

from snippets import check

KERNEL = """
@triton.jit
def fill(x, n):
    tl.store(x + {start} + tl.arange(0, n), 1.0)  # {mark}

{rest}
"""
NOT_CONSTANT = "error: [constexpr-required]"


@pytest.mark.parametrize(
    "rest",
    [
        "# see fill(x, n) above",
        'NOTE = "fill(x, n)"',
        "def refill(x): return x",
        "def apply(fill): return fill(1)",
        "def clear(array): array.fill(0)",
    ],
)
def test_text_that_only_resembles_a_call_changes_nothing(rest):
    check(KERNEL.format(start="tl.program_id(0)", mark=NOT_CONSTANT, rest=rest))


def test_a_caller_may_pass_a_constant():
    caller = "@triton.jit\ndef outer(x): fill(x, 16)"
    check(KERNEL.format(start="tl.program_id(0)", mark="", rest=caller))


def test_a_comment_does_not_make_an_entry():
    check(KERNEL.format(start="0", mark="no tl.program_id(0) here", rest=""))
    check(KERNEL.format(start="0", mark=NOT_CONSTANT, rest="def run(x, n): return fill[(1,)](x, n)"))

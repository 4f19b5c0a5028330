"""`repro --against` writes a script that tells a wrong launcher from a right one."""

from dataclasses import replace

import pytest

from kernelsight import Workspace
from kernelsight.results import ReproducerOptions, UsageError

FILES = {
    "means.py": """\
        import torch
        import triton
        import triton.language as tl

        @triton.jit
        def kernel(x, y, n, BLOCK: tl.constexpr):
            row, column = tl.program_id(0), tl.arange(0, BLOCK)
            tl.store(y + row, tl.sum(tl.load(x + row * n + column, mask=column < n, other=0), 0) / BLOCK)

        def means(x):
            rows, n = x.shape
            y = x.new_empty(rows)
            kernel[(rows,)](x.contiguous(), y, n, BLOCK=triton.next_power_of_2(n))
            return y
    """,
    "plain.py": "def means(values):\n    return values.float().mean(1)\n",
}


def test_the_script_fails_until_the_kernel_is_mended(write, run):
    root = write(FILES)
    script = Workspace(root).reproducer(root / "means.py", "kernel", against=(root / "plain.py", "means"))
    status, output = run(script)
    assert status == 1, output
    assert "reproduced: means differs from means\n  the result at" in output
    assert not run(replace(script, text=script.text.replace("0) / BLOCK)", "0) / n)"))).failure


@pytest.mark.parametrize(
    ("target", "reference", "options", "cause"),
    [
        ("means", "missing", {}, "missing"),
        (8, "means", {}, "write PATH::NAME"),
        ("means", "means", {"form": "benchmark"}, "does not go with"),
    ],
)
def test_what_cannot_be_compared_is_refused(write, target, reference, options, cause):
    root = write(FILES)
    with pytest.raises(UsageError, match=cause):
        Workspace(root).reproducer(
            root / "means.py", target, ReproducerOptions(**options), against=(root / "plain.py", reference)
        )

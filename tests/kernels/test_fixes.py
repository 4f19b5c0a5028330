"""A safe fix makes a kernel compile and keeps its comments. Any other is marked as a guess."""

import pytest

from kernelsight import Workspace
from snippets import write_project
from triton_oracle import compile_main, interpret_main

SOURCE = """
@triton.jit
def kernel(x, half, one, FLAG: tl.constexpr):
    i = tl.arange(0, 16)
    {body}

def main():
    x = torch.zeros(16)
    kernel[(1,)](x, torch.ones(16, dtype=torch.float16), 1, True)
"""
CHECKED = "    assert x.sum() == {}\n"

SAFE = {
    "constexpr": ("n = 8  # kept\n    tl.store(x + tl.arange(0, n), 1.0)", 8),
    "cast": ("tl.store(x + i, (one + 1).to(tl.float32))  # kept", 32),
}
UNSAFE = {
    "a comment would go": "tl.store(x + i, one.to(  # why\n        tl.float32))",
    "another launch may pass float64": "tl.store(x + i, tl.exp(tl.load(half + i)))",
    "the code already runs": "m = i < 8\n    tl.store(x + i, 1.0, mask=m & i < 4)",
    "the chain already compiles": "tl.store(x + i, 1.0, mask=i > 2 & i < 8)",
    "another launch may compile": "n = 8\n    if FLAG:\n        tl.store(x + tl.arange(0, n), 1.0)",
    "a constant has no methods": "n = 8\n    tl.store(x + tl.arange(0, n), n.to(tl.float32))",
}


def fix_of(path):
    (diagnostic,) = Workspace(path.parent).check(path).diagnostics
    return diagnostic.fix


def applied(text, fix):
    lines = text.splitlines(keepends=True)
    for edit in sorted(fix.edits, key=lambda edit: edit.span, reverse=True):
        span = edit.span
        start = len("".join(lines[: span.line - 1])) + span.column - 1
        end = len("".join(lines[: span.end_line - 1])) + span.end_column - 1
        text = text[:start] + edit.text + text[end:]
    return text


@pytest.mark.parametrize("name", SAFE)
def test_a_safe_fix_mends_a_kernel_that_never_compiled(tmp_path, name):
    body, total = SAFE[name]
    path = write_project(tmp_path, SOURCE.format(body=body))
    assert compile_main(path).error
    fix = fix_of(path)
    assert fix.safe
    fixed = applied(path.read_text(), fix)
    assert "# kept" in fixed
    path.write_text(fixed)
    assert compile_main(path).error is None
    path.write_text(fixed + CHECKED.format(total))
    assert interpret_main(path) is None


@pytest.mark.parametrize("reason", UNSAFE)
def test_a_fix_that_may_change_something_is_not_safe(tmp_path, reason):
    assert not fix_of(write_project(tmp_path, SOURCE.format(body=UNSAFE[reason]))).safe

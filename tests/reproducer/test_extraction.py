"""The expected failures are the words of torch and Triton."""

import re

import pytest

from kernelsight import Workspace
from kernelsight.results import ReproducerOptions, UsageError

COPY = """\
import torch
import triton
import triton.language as tl

{decorator}
@triton.jit
def copy(src, dst, n, step, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    {body}

def launch(x):
    out = torch.empty(x.numel())
    copy[lambda meta: (triton.cdiv(x.numel(), meta["B"]),)](x, out, x.numel(), x.stride(0){block})
    return out

def main():
    data = torch.randn(80)
    launch(data[::2])
    launch(data)
"""
STORE = "tl.store(dst + at, tl.load(src + at * step, mask=at < n), mask=at < n)"
TUNER = '@triton.autotune([triton.Config({{"B": 32}}), triton.Config({{"B": {}}})], key=["n"])'
SPLIT = """\
import torch

def split(x, heads: int):
    rows, width = x.shape
    assert width % heads == 0
    return x.view(rows, heads, width // heads)
"""


def copy(body=STORE, decorator=""):
    return COPY.format(body=body, decorator=decorator, block="" if decorator else ", B=32")


@pytest.fixture
def extract(tmp_path):
    def extract_from(source, target, **options):
        (tmp_path / "source.py").write_text(source)
        return Workspace(tmp_path).reproducer(tmp_path / "source.py", target, ReproducerOptions(**options))

    return extract_from


@pytest.mark.parametrize(
    ("source", "target", "failure"),
    [
        (copy(STORE.replace("* step", "* step.to(tl.int64)")), 9, "'int' object has no attribute 'to'"),
        (copy(decorator=TUNER.format(48)), "copy", "arange's range must be a power of 2"),
        (copy("tl.store(dst + at, 1.0)"), 9, "IndexError: out-of-bounds store"),
        (
            "import torch\ndef f(a, b): return a @ b\ndef g():\n    f(torch.ones(2, 3), torch.ones(4, 5))",
            "f",
            "mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)",
        ),
    ],
    ids=["second-launch", "second-config", "stray-store", "callers-values"],
)
def test_an_error_is_reproduced(extract, run, source, target, failure):
    status, output = run(extract(source, target))
    assert status == 1
    assert failure in output


def test_a_sound_launch_compiles(extract, run):
    reproducer = extract(copy(), 13, compile_only=True)
    assert "def launch(x)" not in reproducer.text
    status, output = run(reproducer)
    assert status == 0, output
    assert "Compiled copy" in output


def test_kept_decorators_run_beside_a_module_named_like_a_library(extract, run, tmp_path):
    source = copy(decorator=TUNER.format(64))
    reproducer = extract(source, "copy", keep_decorators=True, shares_folder=True, form="pytest")
    (tmp_path / "triton.py").write_text("raise SystemExit('shadowed')")
    assert TUNER.format(64) in reproducer.text
    status, output = run(reproducer, folder=tmp_path)
    assert status == 0, output
    assert "dst:" in output


def test_other_sizes_are_solved_around_a_fixed_one(extract):
    text = extract(SPLIT, "split", sizes={"heads": 7}).text
    sizes = {name: int(value) for name, value in re.findall(r"^(\w+) = (\d+)", text, re.MULTILINE)}
    assert sizes["heads"] == 7
    assert sizes["width"] % 7 == 0


def test_a_benchmark_prints_the_time_and_the_bound(extract, run):
    source = "import torch\ndef double(x):\n    rows, width = x.shape\n    return torch.relu(x)\n"
    status, output = run(extract(source, "double", form="benchmark", sizes={"rows": 1000, "width": 500}))
    assert status == 0, output
    assert float(re.search(r"measured: (\S+) ms", output)[1]) > 0
    # Four bytes read and four written for each element, at the H100's 3.35 TB/s.
    assert float(re.search(r"roofline: (\S+) ms", output)[1]) == pytest.approx(4e9 / 3.35e12, rel=0.01)


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("split", {"sizes": {"depth": 3}}, "no size depth"),
        ("split", {"compile_only": True}, "no Triton kernel"),
        ("split", {"compile_only": True, "form": "benchmark"}, "cannot be compile-only"),
        (1, {}, "no function or class"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(extract, target, options, cause):
    with pytest.raises(UsageError, match=cause):
        extract(SPLIT, target, **options)

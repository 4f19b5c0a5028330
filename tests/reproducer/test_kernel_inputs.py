"""A kernel's script has real tensors, sizes that its asserts accept, and only the code that it needs."""

import re

import pytest

from kernelsight.results import Reproducer

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"
SCALE = """
@triton.jit
def scale(x, y, T, D, stride_b, stride_t, stride_d, BLOCK: tl.constexpr):
    b = tl.program_id(0)
    t, d = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, 64)[None, :]
    keep = (t < T) & (d < D)
    v = tl.load(x + b * stride_b + t * stride_t + d * stride_d, mask=keep)
    tl.store(y + b * T * D + t * D + d, v * 2, mask=keep)

def launch({parameters}):
    {opening}
    scale[(B, triton.cdiv(T, 16))](x, y, T, D, {strides}, BLOCK=16)
"""
OWN = "x.stride(0), x.stride(1), x.stride(2)"
HEAD = """
@triton.jit
def head(x, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    tl.static_assert({test})
    tl.store(x + tl.program_id(0) * WIDTH + tl.arange(0, BLOCK), 1.0)

def launch(x, options):
    rows, width = x.shape
    head[(rows,)](x, WIDTH=width, **options)
"""


def constants(text):
    return {name: int(value) for name, value in re.findall(r"^(\w+) = (\d+)\b", text, re.MULTILINE)}


@pytest.mark.parametrize(
    ("parameters", "opening", "strides"),
    [
        ("x", "B, T, D = x.shape; y = torch.empty(B, T, D)", OWN),
        ("x, y, B, T, D, first, second, third", "pass", "first, second, third"),
    ],
    ids=["from-the-host", "from-the-walk"],
)
def test_tensors_have_shapes_and_their_own_strides(script, run, parameters, opening, strides):
    source = IMPORTS + SCALE.format(parameters=parameters, opening=opening, strides=strides)
    text = script({"a.py": source}, "a.py", "scale")
    check = "assert x.shape == (B, T, D) and x.is_contiguous(); assert_close(y, 2 * x)"
    assert run(Reproducer(text, "repro.py", ()), check).failure is None


@pytest.mark.parametrize(
    "test", ["2 * BLOCK <= WIDTH", "WIDTH == 3 * BLOCK", "BLOCK == 128 or BLOCK == 256", "WIDTH % 48 == 0"]
)
def test_sizes_meet_a_static_assert(script, test):
    sizes = constants(script({"a.py": IMPORTS + HEAD.format(test=test)}, "a.py", "head"))
    assert eval(test, {"WIDTH": sizes["width"], "BLOCK": sizes["BLOCK"]})
    assert sizes["BLOCK"].bit_count() == 1


def test_loaded_bounds_let_the_kernel_store(script, run):
    kernel = """
@triton.jit
def gather(x, y, table, live, stride_x, stride_y, D: tl.constexpr):
    row = tl.program_id(0)
    if row >= tl.load(live):
        return
    d = tl.arange(0, D)
    tl.store(y + row * stride_y + d, tl.load(x + tl.load(table + row) * stride_x + d))
"""
    text = script({"a.py": IMPORTS + kernel}, "a.py", "gather")
    check = "assert x.shape[1:] == (D,); assert_close(y[0], x[int(table[0])])"
    assert run(Reproducer(text, "repro.py", ()), check).failure is None


def test_a_slice_stops_at_probes_of_the_machine(script):
    steps = "".join(f"def step{n}():\n    return step{n + 1}()\n" for n in range(20))
    files = {
        "serving/__init__.py": "",
        "serving/machine.py": steps
        + "def step20():\n    return 1\nHAS_TRITON = step0()\nON_ROCM = step0()\n",
        "serving/guard.py": """
            from serving.machine import HAS_TRITON
            if HAS_TRITON:
                import triton
                import triton.language as tl
            else:
                triton = tl = object()
        """,
        "serving/fill.py": """
            from serving.guard import tl, triton
            from serving.machine import ON_ROCM
            USE_TWO = 3 > 2
            VALUE = tl.constexpr(2 * USE_TWO + ON_ROCM)

            @triton.jit
            def fill(x):
                tl.store(x, VALUE)
        """,
    }
    text = script(files, "serving/fill.py", "fill")
    assert "step" not in text
    assert "ON_ROCM = False  # A guess." in text
    assert "USE_TWO = 3 > 2" in text


LAYER = """
import torch

class Proj(torch.nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.w = torch.nn.Parameter(torch.empty(dim, dim))
        self.gain = torch.nn.Parameter(torch.ones(dim))

    def forward(self, x):
        print("weights", float(self.w.detach().std()), float(self.gain.detach().min()))
        return x @ self.w
"""


def test_empty_weights_are_seeded_and_others_are_kept(script, printed):
    text = script({"a.py": LAYER}, "a.py", "Proj")
    output = printed(text)
    spread, gain = map(float, re.search(r"weights (\S+) (\S+)", output).groups())
    assert (spread, gain) == (pytest.approx(0.02, rel=0.2), 1)
    assert printed(text) == output


def test_a_benchmarks_bound_follows_an_edited_size(script, printed):
    source = "import torch\ndef double(x):\n    rows, width = x.shape\n    return torch.relu(x)\n"
    text = script({"a.py": source}, "a.py", "double", form="benchmark", sizes={"rows": 10, "width": 500})
    output = printed(text.replace("rows = 10\n", "rows = 1000\n"))
    # Four bytes read and four written for each element, at the H100's 3.35 TB/s.
    assert float(re.search(r"roofline: (\S+) ms", output)[1]) == pytest.approx(4e9 / 3.35e12, rel=0.01)

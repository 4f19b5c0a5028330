"""Reproducers are run for real, away from their project, and their results are checked with torch."""

import textwrap
from pathlib import Path

from kernelsight.checking import Analyser
from kernelsight.reproducer import extract
from kernelsight.source.index import Index

EXAMPLES = Path(__file__).parents[2] / "examples"
IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"


def reproduce(root, target):
    path, name = target.split("::")
    index = Index(root)
    return extract(Analyser(index), index.module_at(root / path), name)


def test_a_tuned_kernel_gets_its_launchs_shapes_and_one_config(run):
    reproducer = reproduce(EXAMPLES, "matmul.py::matmul_kernel")
    check = """
        assert a_ptr.shape == (M, K) and a_ptr.dtype == torch.float16 and len({M, N, K}) == 3
        assert_close(c_ptr.float(), a_ptr.float() @ b_ptr.float(), atol=0.05, rtol=0.01)
    """
    assert run(reproducer, check).failure is None
    assert "autotune" not in reproducer.text
    assert "guess" not in reproducer.text


def test_a_function_launches_its_kernel_with_one_config(run):
    check = "assert_close(result.float(), a.float() @ b.float(), atol=0.05, rtol=0.01)"
    assert run(reproduce(EXAMPLES, "matmul.py::matmul"), check).failure is None


def test_a_faulty_launch_fails_with_tritons_error(run):
    assert "power of 2" in run(reproduce(EXAMPLES, "softmax.py::softmax_kernel")).failure


def test_a_module_is_built_and_called(run):
    check = "assert result.shape == x.shape and x.shape[2] == heads * head_dim"
    assert run(reproduce(EXAMPLES, "model.py::Block"), check).failure is None


def test_a_kernel_leaves_its_packages_plumbing_behind(write, run):
    kernel = """
        from triton.language.extra.libdevice import tanh
        from . import maths
        from .plumbing import cached_tuner, CONFIGS

        @triton.heuristics({"HAS_BIAS": lambda args: args["bias"] is not None})
        @cached_tuner(configs=CONFIGS, key=["n"])
        @triton.jit
        def kernel(x, bias, y, scale, n, HAS_BIAS: tl.constexpr, BLOCK: tl.constexpr):
            for step in range(tl.cdiv(n, BLOCK)):
                lanes = step.to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
                mask = (lanes < n) & (tl.program_id(0) < n)
                value = tanh(maths.double(tl.load(x + lanes, mask=mask))) * scale.to(tl.float32)
                if HAS_BIAS:
                    value += tl.load(bias + lanes, mask=mask)
                tl.store(y + lanes, value, mask=mask)

        def launch(x, bias=None, scale=0.25):
            (n,) = x.shape
            assert n % 7 == 0 and n > 100
            y = torch.empty(n, dtype=torch.bfloat16)
            kernel[(1,)](x, bias, y, scale, n)
    """
    plumbing = """
        raise SystemExit("this package needs a GPU")
        CONFIGS = [triton.Config({"BLOCK": size}) for size in (16, 64)]
        def cached_tuner(configs, key): return triton.autotune(configs, key)
    """
    files = {"kernel": kernel, "plumbing": plumbing, "maths": "@triton.jit\ndef double(x): return 2 * x"}
    root = write({f"pkg/{name}.py": IMPORTS + textwrap.dedent(text) for name, text in files.items()})
    (root / "pkg/__init__.py").touch()
    reproducer = reproduce(root, "pkg/kernel.py::kernel")
    check = """
        assert n % 7 == 0 and n > 100
        assert_close(y, torch.tanh(2 * x) * 0.25, atol=1e-5, rtol=1e-4)
    """
    assert run(reproducer, check).failure is None
    assert "cached_tuner" not in reproducer.text
    assert str(root) not in reproducer.text


def test_a_kernel_with_no_launch_runs_on_marked_guesses(write, run):
    kernel = """
        @triton.jit
        def gather(table, rows, out, width, factor, BLOCK: tl.constexpr):
            lanes = tl.arange(0, BLOCK)
            row = table + tl.load(rows + tl.program_id(0)) * width
            tl.store(out + lanes, tl.load(row + lanes, mask=lanes < width) * factor, mask=lanes < width)
    """
    reproducer = reproduce(write({"a.py": IMPORTS + textwrap.dedent(kernel)}), "a.py::gather")
    assert run(reproducer, "assert torch.equal(out[:width], table[:width] * factor)").failure is None
    assert reproducer.text.count("# A guess.") == 6  # Three scalars, `table`, its size and the grid.


def test_a_config_object_is_built_from_the_fields_that_are_read(write, run):
    model = """
        import torch
        class Head(torch.nn.Module):
            def __init__(self, config):
                super().__init__()
                self.proj = torch.nn.Linear(config.hidden_size, config.labels)
            def forward(self, states, mask=None):
                return self.proj(states)
    """
    check = "assert result.shape[-1] == config.labels != config.hidden_size"
    assert run(reproduce(write({"a.py": model}), "a.py::Head.forward"), check).failure is None


def test_what_is_missing_is_said_in_the_script_and_to_the_caller(write):
    root = write({"odd\nraise SystemExit.py": "def f():\n    return gone"})
    reproducer = reproduce(root, "odd\nraise SystemExit.py::f")
    assert len(reproducer.unresolved) == 1
    assert "# Unresolved: odd?raise SystemExit.py:2: gone is not defined" in reproducer.text
    assert "\nraise" not in reproducer.text


def test_a_small_launch_is_preferred_to_a_large_one_with_less_to_guess(write, run):
    kernel = """
        @triton.jit
        def fill(out, value, n, BLOCK: tl.constexpr):
            lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(out + lanes, value, mask=lanes < n)

        def benchmark():
            n = 1 << 26
            fill[(n // 16,)](torch.empty(n), 1.0, n, 16)

        def launch(n, options):
            fill[(triton.cdiv(n, 16),)](torch.empty(n), options.value(), n, 16)
    """
    reproducer = reproduce(write({"a.py": IMPORTS + textwrap.dedent(kernel)}), "a.py::fill")
    assert str(1 << 26) not in reproducer.text
    assert run(reproducer, "assert len(out) < 1000 and (out == value).all()").failure is None


GRID_KERNEL = """
@triton.jit
def scale_rows(x, y, scale, R, C, BLOCK: tl.constexpr):
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    at = tl.program_id(0) * C + columns
    tl.store(y + 2 * at, tl.load(x + at, mask=columns < C) * scale, mask=columns < C)
"""
GRID_LAUNCH = """
def launch(rows, columns, x=None, y=None, scale=None):
    scale_rows[(rows, triton.cdiv(columns, 16))](x, y, scale, rows, columns, BLOCK=16)
"""
GRID_CHECK = """
    assert (x.shape, y.shape) == ((rows, columns), (rows, 2 * columns)) and columns % 16
    assert_close(y[:, ::2], x * scale)
"""


def test_buffers_that_the_launch_leaves_open_get_the_axes_that_are_walked(write, run):
    root = write({"a.py": IMPORTS + GRID_KERNEL + GRID_LAUNCH})
    assert run(reproduce(root, "a.py::scale_rows"), GRID_CHECK).failure is None


def test_a_launch_in_another_file_is_followed(write, run):
    root = write({"a.py": IMPORTS + GRID_KERNEL, "b.py": f"{IMPORTS}from a import scale_rows\n{GRID_LAUNCH}"})
    reproducer = reproduce(root, "a.py::scale_rows")
    assert "follow the launch at b.py:" in reproducer.text
    assert run(reproducer, GRID_CHECK).failure is None


def test_a_function_of_tl_works_under_another_name(write, run):
    code = """
root_of = tl.sqrt

@triton.jit
def roots(x, y):
    at = tl.arange(0, 8)
    tl.store(y + at, root_of(tl.abs(tl.load(x + at))))
"""
    reproducer = reproduce(write({"a.py": IMPORTS + code}), "a.py::roots")
    assert run(reproducer, "assert_close(y, x.abs().sqrt()); assert len(y) == 8").failure is None

"""Arrays and calls of other libraries, which look like torch's."""

import pytest

from kernelsight import Workspace
from snippets import check


@pytest.mark.parametrize(
    "head",
    [
        "import cutlass.cute as cute\ndef f(x: cute.Tensor):",
        "from cutlass import cute\n@cute.jit\ndef f(x):",
        "from tinygrad import Tensor\ndef f(x: Tensor):",
    ],
)
def test_another_librarys_tensor_has_its_own_indexing(head):
    check(f"{head}\n    return x[None, 0, 0][3]")
    check("def f(x: torch.Tensor):\n    return x[None, 0, 0][3]  # error: [index-out-of-range]")


def test_a_tensor_is_torchs_under_any_alias():
    check("import torch as th\ndef f(x: th.Tensor):\n    return x[None, 0][3]  # error: [index-out-of-range]")


def test_dot_of_what_may_be_numpy_matrices():
    check("""
        def gram(x):
            rows, width = x.shape
            x.T.dot(x)
            torch.ones(2, 3).dot(torch.ones(3))  # error: [rank-mismatch]
    """)


@pytest.mark.parametrize(("framework", "rules"), [("jax", []), ("torch", ["tuple-as-tensor"])])
def test_a_file_for_another_framework(tmp_path, framework, rules):
    path = tmp_path / "pooling.py"
    path.write_text(
        f"import einops, {framework}\ndef largest(x):\n    return x.reshape(2, 3, 4).max(axis=-1)[:, 0]\n"
    )
    assert [each.rule for each in Workspace(tmp_path).check(path).diagnostics] == rules


def test_a_function_of_a_module_that_was_not_imported_gives_no_tensor():
    source = """
        @triton.jit
        def kernel(y, scale):
            tl.store(y, tl.load(y) * scale)  {mark}

        kernel[(1,)](torch.ones(1), 1.0 / {})
    """
    check(source.format("cmath.sqrt(4)", mark=""))
    check(source.format("torch.ones(1).sqrt()", mark="# error: [block-dtype]"))


def test_the_mode_of_a_distribution_and_a_tensor_from_numpy():
    check("""
        import numpy as np

        def encode(vae, x, size):
            window = np.hanning(size)
            square = torch.Tensor(window[:, None] * window[None, :])
            y = square[None, None, :, :]  # revealed: float32[1, 1, ?, ?, ...]
            return vae.encode(x).mode().detach()
    """)


def test_a_pattern_given_by_keyword():
    check("""
        from einops import rearrange
        y = rearrange(torch.ones(3), pattern="b -> b 1")  # revealed: float32[3, 1]
    """)


def test_an_out_variant_that_a_native_library_registers():
    check("torch.ops.quantized_decomposed.quantize_per_tensor.Tensor_out")
    check("torch.ops.aten.add.Tensor_out  # error: [unknown-operator]")


def test_the_norm_of_an_unknown_module_is_a_layer():
    check("""
        def patched_forward(self, x):
            self.norm(x)[:, -1, :]
            return torch.ones(3).norm()[:, -1, :]  # error: [rank-mismatch]
    """)

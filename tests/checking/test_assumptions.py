"""A finding's severity and message follow from what it needs, and from nothing else on its path."""

from kernelsight import Workspace
from snippets import check


def test_an_unrelated_default_leaves_an_error():
    (found,) = check("""
        class M(nn.Module):
            def __init__(self, verbose=False, act=nn.ReLU, name="m"):
                super().__init__()
                self.verbose, self.act = verbose, act()

            def forward(self, x):
                if self.verbose:
                    print(self.act(x))
                return torch.ones(3) @ torch.ones(4)  # error: [matmul-mismatch]
    """)
    assert "assuming" not in found.message


def test_a_warning_names_the_one_default_that_it_needs():
    (found,) = check("""
        class M(nn.Module):
            def __init__(self, verbose=False, bias=True, wide=False, name="m"):
                super().__init__()
                self.up = nn.Linear(8, 32 if wide else 16, bias=bias)
                self.down = nn.Linear(32, 8)

            def forward(self, x):
                return self.down(self.up(x))  # warning: [linear-mismatch]
    """)
    assert ", assuming the default wide=False." in found.message


def test_a_guess_in_a_branch_that_returns_does_not_reach_the_code_after_it():
    check("""
        class M(nn.Module):
            def __init__(self, dim=1):
                super().__init__()
                self.dim = dim

            def forward(self, x, early):
                if early:
                    return x.sum(self.dim)
                return torch.ones(3) @ torch.ones(4)  # error: [matmul-mismatch]
    """)


def test_a_placeholder_hides_only_the_faults_that_need_it():
    check("""
        class Template(nn.Module):
            depth = -1

            def __init__(self):
                super().__init__()
                self.heads, self.axis, self.width = -1, -1, 0

            def forward(self, x):
                split = x.view(-1, self.heads, self.depth)
                projected = torch.ones(2, self.width) @ torch.ones(3, 4)
                summed = torch.ones(2, 3).sum(self.axis)  # revealed: float32[2]
                return torch.ones(3) @ torch.ones(4)  # error: [matmul-mismatch]

        class Filled(Template):
            def __init__(self):
                super().__init__()
                self.width = 3
    """)


def test_the_items_of_a_list_of_unknown_length_are_different_tensors():
    check("""
        def heads(k, gate):
            B, T, H = gate.shape
            B, T, H, K = k.shape
            B, T = k.shape  # error: [unpack-count]

        def spread(*inputs):
            return heads(*[t.detach() for t in inputs])

        def picked(inputs, i, j):
            kept = [t.detach() for t in inputs]
            B, T, H = kept[i].shape
            B, T, H, K = kept[j].shape
    """)


def test_tensors_from_a_star_import_are_tensors_beside_numpy(tmp_path):
    body = "def f(x):\n    return x.reshape(x.shape[0], 5) @ x.reshape(6, 7)\n"
    made = "def f():\n    return torch.zeros(4, 5) @ torch.zeros(6, 7)\n"
    (tmp_path / "common.py").write_text("import torch\n")
    texts = {
        "star": f"from common import *\n{made}",
        "named": f"from common import torch\n{made}",
        "numpy": body,
    }
    rules = {}
    for name, text in texts.items():
        (tmp_path / f"{name}_user.py").write_text(f"import numpy as np\n{text}")
        rules[name] = [
            each.rule for each in Workspace(tmp_path).check(tmp_path / f"{name}_user.py").diagnostics
        ]
    assert rules == {"star": ["matmul-mismatch"], "named": ["matmul-mismatch"], "numpy": []}


def test_a_context_that_may_be_autocast_leaves_dtypes_open():
    check("""
        import contextlib, os
        ctx = contextlib.nullcontext() if os.environ["PLAIN"] else torch.autocast("cpu", dtype=torch.bfloat16)

        def inside():
            with ctx:
                return torch.ones(2, 3) @ torch.ones(3, 4, dtype=torch.bfloat16)

        def outside():
            return torch.ones(2, 3) @ torch.ones(3, 4, dtype=torch.bfloat16)  # warning: [dtype-mismatch]
    """)

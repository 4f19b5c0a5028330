"""A witness gives an optional argument that the launcher cannot do without."""

from kernelsight import Workspace
from snippets import write_project

SOURCE = """
@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), 1.0)

def ones(x, gate=None):
    B, T, H = x.shape
    heads = gate.shape[0]
    out = x.new_zeros(B * T, 64)
    fill[(1, B * T)](out, BLOCK=64)
    return out, heads
"""


def test_an_optional_whose_shape_is_read_is_a_tensor_in_the_witness(tmp_path):
    found = Workspace(tmp_path).check(write_project(tmp_path, SOURCE), audit=True).diagnostics
    (witness,) = [each.witness for each in found if each.rule == "launch-grid"]
    assert dict(witness.trials[0].arguments)["gate"].shape

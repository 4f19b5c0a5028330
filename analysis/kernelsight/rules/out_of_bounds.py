from kernelsight.rules import define

RULE = define(
    __name__,
    "A load or store leaves its tensor, or the row that it belongs to.",
    """With known sizes, a point that passes the mask and misses the tensor is an error. With none, each
    length that the kernel cuts into tiles is tried with a partial last tile. Passing it is a warning if the
    kernel tests that index elsewhere, or writes under a grid that rounds up; otherwise it is an unstated
    precondition, for `--audit`. A buffer that is allocated too small, a missing lower bound, and a mask on
    other axes than its offsets are warnings too.""",
    "Mask the access with the test for that index.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, n, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      values = tl.load(x + i, mask=i < n, other=-1.0)
-     tl.store(y + i, values)
+     tl.store(y + i, values, mask=i < n)


  def main():
      x, rows = torch.ones(200), torch.zeros(2, 200)
      y = rows[0]
      kernel[(2,)](x, y, 200, BLOCK=128)
      assert rows[1].sum() == 0
""",
)

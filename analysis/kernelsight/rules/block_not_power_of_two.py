from kernelsight.rules import define

RULE = define(
    __name__,
    "A block's length is not a power of two.",
    """Triton lays a block out over threads in powers of two, so `tl.arange`, `tl.zeros` and every other
    shape need them. The length may come from a launch, a heuristic or any one tuning config,
    or follow a size of the caller's, such as a head size of 48 or an empty batch.""",
    "Round it up with `triton.next_power_of_2`, and mask the rest.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, n, BLOCK: tl.constexpr):
      i = tl.arange(0, BLOCK)
      tl.store(y + i, tl.load(x + i, mask=i < n), mask=i < n)


  def main():
      x, y = torch.ones(4096), torch.zeros(4096)
-     kernel[(1,)](x, y, 100, BLOCK=100)
+     kernel[(1,)](x, y, 100, BLOCK=128)
""",
)

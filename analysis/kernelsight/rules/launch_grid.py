from kernelsight.rules import define

RULE = define(
    __name__,
    "A launch has no valid grid.",
    """A grid is a tuple of one to three integers, or a function that gives one. CUDA allows 65,535
    programs on the second and third axes, which rows, tokens, or a batch times its heads can pass.""",
    "Give a tuple of integers.",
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
-     kernel[1](x, y, 100, BLOCK=128)
+     kernel[(1,)](x, y, 100, BLOCK=128)
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "Part of a `torch.empty` is used before anything has written it.",
    """A program that returns early, or a grid that rounds down, leaves whatever the memory held before. So
    does a kernel that adds to it. Fresh memory often holds zeros, so tests pass and a long run does not.""",
    "Write every element, or allocate it with zeros.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, total, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      tl.atomic_add(total, tl.sum(tl.load(x + i)))


  def main():
      torch.use_deterministic_algorithms(True)  # Empty tensors then hold NaN.
-     total = torch.empty(1)
+     total = torch.zeros(1)
      kernel[(2,)](torch.ones(256), total, BLOCK=128)
      assert total == 256
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "Two programs of a launch use one address, and at least one writes it.",
    """Programs run in no fixed order, so the last to write wins, and a reader may see the old value or the
    new. Programs that may all write the same value are reported only by an audit.""",
    "Give each program its own part and combine the parts afterwards, or use an atomic.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, total, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
-     tl.store(total, tl.sum(tl.load(x + i)))
+     tl.atomic_add(total, tl.sum(tl.load(x + i)))


  def main():
      x, total = torch.ones(256), torch.zeros(1)
      kernel[(2,)](x, total, BLOCK=128)
      assert total == 256
""",
)

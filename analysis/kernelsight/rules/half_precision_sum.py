from kernelsight.rules import define

RULE = define(
    __name__,
    "A sum or a loop's state is kept in 16 bits when the caller's tensors are.",
    """`tl.sum` and `+` work in the type of their operands. float16 has 11 significant bits and ends at
    65,504, and bfloat16 has 8, so converting the result to float32 afterwards comes too late.""",
    "Convert the terms to float32 before they are added.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, BLOCK: tl.constexpr):
      values = tl.load(x + tl.arange(0, BLOCK))
-     tl.store(y, tl.sum(values).to(tl.float32))
+     tl.store(y, tl.sum(values.to(tl.float32)))


  def total(x):
      assert x.dtype in (torch.float16, torch.float32)
      y = torch.zeros(1, device=x.device)
      kernel[(1,)](x.contiguous(), y, BLOCK=128)
      return y


  def main():
      assert total(torch.full((128,), 1000.0, dtype=torch.float16)) == 128_000
""",
)

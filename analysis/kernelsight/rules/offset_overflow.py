from kernelsight.rules import define

RULE = define(
    __name__,
    "An offset is worked out in 32 bits, and the tensor is too large for that.",
    """Program ids, `tl.arange` and small arguments are int32, and so is their product. Widening the
    product afterwards is too late. Where the caller chooses the sizes this is an audit finding,
    unless the kernel shows that it expects large tensors: it widens another offset as large, or this one
    too late.""",
    "Widen one factor first, with `.to(tl.int64)`.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, n):
-     start = tl.program_id(0) * n
+     start = tl.program_id(0).to(tl.int64) * n
      tl.store(y + tl.program_id(0), start)
      tl.store(x + start, 1, mask=start >= 0)


  def main():
      x, y = torch.empty(3, 2**30, dtype=torch.uint8), torch.zeros(3, dtype=torch.int64)
      kernel[(3,)](x, y, x.stride(0))
      assert y[2] == 2**31
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "A kernel walks a tensor with strides that it does not have.",
    """Two strides are passed in each other's place, one axis is walked with a step that makes its elements
    overlap, or a transposed or sliced tensor is given to a kernel that takes it for contiguous. A public
    function's parameter may be such a view unless something on its way makes it dense, and the gradient
    that `backward` gets after `.sum()` is an expanded one.""",
    "Pass its strides, or call `.contiguous()` first.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, n, BLOCK: tl.constexpr):
      row, i = tl.program_id(0), tl.arange(0, BLOCK)
      tl.store(y + row, tl.sum(tl.load(x + row * n + i, mask=i < n, other=0.0)))


  def main():
      x, y = torch.arange(60.0).view(12, 5).t(), torch.zeros(5)
-     kernel[(5,)](x, y, 12, BLOCK=16)
+     kernel[(5,)](x.contiguous(), y, 12, BLOCK=16)
      torch.testing.assert_close(y, x.sum(1))
""",
)

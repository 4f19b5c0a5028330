from kernelsight.rules import define

RULE = define(
    __name__,
    "A launcher or a layer reads a variable that one of its options leaves unassigned.",
    """The assignment stands under a test of a flag, an optional argument or `requires_grad`, and the read
    does not. Such a call raises `UnboundLocalError`.""",
    "Assign it on the other path too.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, BLOCK: tl.constexpr):
      tl.store(x + tl.arange(0, BLOCK), 0.0)


  def clear(x, keep=False):
-     if keep:
-         old = x.clone()
+     old = x.clone() if keep else None
      kernel[(1,)](x, BLOCK=128)
      return old


  def main():
      clear(torch.ones(128))
""",
)

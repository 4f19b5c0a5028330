from kernelsight.rules import define

RULE = define(
    __name__,
    "A value is used as a tensor or a pointer, though some calls make it `None`.",
    """An option of the launcher, such as an argument that is left out, leads to `None` where the code reads
    an attribute, indexes or computes, or where its kernel does. It is a warning if the code itself provides
    for that option, and an audit finding if only a default of `None` admits it.""",
    "Use it only where it is given, or reject such calls.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, BLOCK: tl.constexpr):
      tl.store(x + tl.arange(0, BLOCK), 0.0)


  def start(x, initial=None):
      state = initial.float() if initial is not None else None
      kernel[(1,)](x, BLOCK=128)
-     return state.to(x.dtype)
+     return None if state is None else state.to(x.dtype)


  def main():
      start(torch.ones(128))
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "A value is called, or used as a tensor, a size or a pointer, though some calls make it `None`.",
    """An option of a launcher or a layer, such as an argument that is left out, leads to `None` where the
    code or its kernel needs a value. It is a warning if the code itself provides for that option or calls
    the value, and an audit finding if only a default of `None` admits it.""",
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

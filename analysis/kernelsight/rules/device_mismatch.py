from kernelsight.rules import define

RULE = define(
    __name__,
    "An operation or a kernel is given a tensor that was made on another device than its inputs.",
    """With no `device`, a new tensor is on the CPU. With `device="cuda"` it is on the current GPU, which
    need not be the one that holds the inputs, and the kernel then writes to another GPU's memory.
    A tensor in a plain attribute of a module stays on the CPU when the module is moved.""",
    "Allocate it with the `device` of an input.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(x, y, BLOCK: tl.constexpr):
      i = tl.arange(0, BLOCK)
      tl.store(y + i, tl.load(x + i))


  def first_items(x):
      assert x.numel() >= 16
      x = x.contiguous()
-     y = torch.empty(16, device="cuda")
+     y = torch.empty(16, device=x.device)
      with torch.cuda.device_of(x):
          kernel[(1,)](x, y, BLOCK=16)
      return y


  def main():
      x = torch.ones(16)
      assert first_items(x).device == x.device
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "A constexpr or a tuning key follows the number of tokens.",
    """Triton compiles a kernel for each value of a constexpr, and times every config for each value of a key.
    A count of rows, elements or positions changes from step to step, so that cost keeps coming back. Widths
    of the model and rounded sizes are fine. Tuning keys and a plain batch size are reported only by an
    audit.""",
    "Pass it at run time, without `tl.constexpr`.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
- def kernel(x, n: tl.constexpr, BLOCK: tl.constexpr):
+ def kernel(x, n, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      tl.store(x + i, 0, mask=i < n)


  def clear(x):
      assert x.is_contiguous() and x.numel() < 2**30
      kernel[(triton.cdiv(x.numel(), 128),)](x, x.numel(), BLOCK=128)


  def main():
      for tokens in (33, 35, 37):
          clear(torch.ones(tokens))
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "A kernel gives NaN or inf for finite input.",
    """`tl.exp` overflows float32 above 88. Multiplying by a mask or by zero padding does not remove the inf,
    since inf * 0 is NaN. `log(1 + exp(x))` and `exp(x) / (1 + exp(x))` overflow in the same way, and a
    softmax row that is all -inf gives -inf - -inf.""",
    "Drop those lanes with `tl.where`, or keep the exponent from growing.",
    """
  import torch
  import triton
  import triton.language as tl


  @triton.jit
  def kernel(log_decay, y, BLOCK: tl.constexpr):
      i = tl.arange(0, BLOCK)
      total = tl.cumsum(tl.load(log_decay + i), 0)
      earlier = i[None, :] <= i[:, None]
-     weights = tl.exp(total[:, None] - total[None, :]) * earlier
+     weights = tl.where(earlier, tl.exp(total[:, None] - total[None, :]), 0.0)
      tl.store(y + i, tl.sum(weights, 1))


  def main():
      log_decay, y = torch.full((32,), -5.0), torch.zeros(32)
      kernel[(1,)](log_decay, y, BLOCK=32)
      assert y.isfinite().all()
""",
)

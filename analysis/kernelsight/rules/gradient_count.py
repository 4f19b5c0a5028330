from kernelsight.rules import define

RULE = define(
    __name__,
    "`backward` does not return one gradient for each argument of `apply`.",
    """Autograd wants a value for every argument, tensor or not, and raises during the backward pass
    otherwise. It accepts more than that only if they are `None`.""",
    "Return one value for each argument, with `None` for those that have no gradient.",
    """
  import torch


  class Scale(torch.autograd.Function):
      @staticmethod
      def forward(ctx, x, factor):
          ctx.factor = factor
          return x * factor

      @staticmethod
      def backward(ctx, dy):
-         return (dy * ctx.factor,)
+         return dy * ctx.factor, None


  def main():
      Scale.apply(torch.ones(4, requires_grad=True), 2.0).sum().backward()
""",
)

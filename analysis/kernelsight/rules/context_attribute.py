from kernelsight.rules import define

RULE = define(
    __name__,
    "`backward` reads an attribute of `ctx` that nothing sets.",
    """The context holds only what `forward` or `setup_context` put on it. Inference works, and the first
    backward pass raises. Nothing is reported where the context is handed to other code.""",
    "Set it in `forward`, or mend its name.",
    """
  import torch


  class Scale(torch.autograd.Function):
      @staticmethod
      def forward(ctx, x, factor):
-         ctx.scale = factor
+         ctx.factor = factor
          return x * factor

      @staticmethod
      def backward(ctx, dy):
          return dy * ctx.factor, None


  def main():
      Scale.apply(torch.ones(4, requires_grad=True), 2.0).sum().backward()
""",
)

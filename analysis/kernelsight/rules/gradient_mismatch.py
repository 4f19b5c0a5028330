from kernelsight.rules import define

RULE = define(
    __name__,
    "A gradient does not fit the input in its position.",
    """Autograd accepts a gradient of the input's shape, or of one that the input broadcasts to. An input
    that is no tensor has to get `None`. Often the gradients are returned in the wrong order.""",
    "Return the gradients in the order of the inputs, each with its input's shape.",
    """
  import torch


  class RowSum(torch.autograd.Function):
      @staticmethod
      def forward(ctx, x):
          rows, ctx.width = x.shape
          return x.sum(1)

      @staticmethod
      def backward(ctx, dy):
-         return dy
+         return dy[:, None].expand(-1, ctx.width)


  def main():
      RowSum.apply(torch.ones(4, 3, requires_grad=True)).sum().backward()
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "`backward` unpacks the saved tensors in another order than they were saved in.",
    """`saved_tensors` goes by position. Where the tensors have one shape nothing raises, and the gradients
    are wrong. It is reported when a name that was saved receives another name that is also unpacked.""",
    "Unpack them in the order of `save_for_backward`.",
    """
  import torch


  class Product(torch.autograd.Function):
      @staticmethod
      def forward(ctx, a, b):
          ctx.save_for_backward(a, b)
          return a * b

      @staticmethod
      def backward(ctx, dy):
-         b, a = ctx.saved_tensors
+         a, b = ctx.saved_tensors
          return dy * b, dy * a


  def main():
      a = torch.ones(4, dtype=torch.float64, requires_grad=True)
      torch.autograd.gradcheck(Product.apply, (a, torch.full_like(a, 2.0)))
""",
)

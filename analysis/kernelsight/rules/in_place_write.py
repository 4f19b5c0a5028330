from kernelsight.rules import define

RULE = define(
    __name__,
    "A write in place changes a parameter, or a value that the backward pass needs.",
    """Operations such as `softmax`, `sigmoid` and `exp` keep their result to compute gradients, and layers
    keep their input. After a write to either, the forward pass runs and `backward()` raises. A write to a
    parameter outside `torch.no_grad()` raises at once.""",
    "Use the form that gives a new tensor, or write to a `clone()`.",
    """
  import torch
  from torch import nn


  class Router(nn.Module):
      def __init__(self):
          super().__init__()
          self.score = nn.Linear(8, 4)

      def forward(self, tokens, is_padding):
          weights = self.score(tokens).softmax(-1)
-         weights.masked_fill_(is_padding, 0.0)
+         weights = weights.masked_fill(is_padding, 0.0)
          return weights


  def main():
      Router()(torch.ones(3, 8), torch.zeros(3, 1, dtype=torch.bool)).sum().backward()
""",
)

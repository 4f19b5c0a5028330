from kernelsight.rules import define

RULE = define(
    __name__,
    "A layer reads an attribute that nothing has set.",
    """No method, base class or other code in their files sets it, or the constructor does so only for other
    options. A class with a base that cannot be read, or with `__getattr__`, is not reported.""",
    "Set it in the constructor, or correct the name.",
    """
  import torch


  class Scaled(torch.nn.Module):
      def __init__(self, width):
          super().__init__()
-         scale = width**-0.5
+         self.scale = width**-0.5

      def forward(self, x):
          return x * self.scale


  def main():
      Scaled(4)(torch.ones(2, 4))
""",
)

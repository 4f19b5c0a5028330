from kernelsight.rules import define

RULE = define(
    __name__,
    "A call to a layer, to its constructor or to one of its methods does not fit the parameters.",
    """An argument is missing, repeated or unknown, or a width lands in a normalisation layer's `eps`.""",
    "Match the call to the definition.",
    """
  import torch


  class Gate(torch.nn.Module):
      def forward(self, x, gate):
          return x * gate.sigmoid()


  class Block(torch.nn.Module):
      def __init__(self):
          super().__init__()
          self.gate = Gate()

      def forward(self, x):
-         return self.gate(x)
+         return self.gate(x, x)


  def main():
      Block()(torch.ones(2, 4))
""",
)

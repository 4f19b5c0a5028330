from kernelsight.rules import define

RULE = define(
    __name__,
    "A module keeps layers or parameters where torch does not look for them.",
    """Torch registers a layer or a parameter when it is assigned to an attribute. One in a plain list or
    dict, or a tensor computed from a new parameter, as in `nn.Parameter(...).to(device)`, is missing from
    `parameters()` and `state_dict()`, and `.to()` leaves it behind.""",
    "Use `nn.ModuleList`, `nn.ModuleDict` or `nn.ParameterList`.",
    """
  from torch import nn


  class Stack(nn.Module):
      def __init__(self, depth):
          super().__init__()
-         self.layers = [nn.Linear(8, 8) for _ in range(depth)]
+         self.layers = nn.ModuleList(nn.Linear(8, 8) for _ in range(depth))


  def main():
      assert len(list(Stack(2).parameters())) == 4
""",
)

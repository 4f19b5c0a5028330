from kernelsight.rules import define

RULE = define(
    __name__,
    "A custom operator's fake disagrees with its body.",
    """`torch.compile` and `torch.export` believe the fake. It has to take the operator's arguments, and give
    as many outputs, with the same shapes and types. Eager runs never call it, so they do not show this.""",
    "Make the fake take and return what the operator does.",
    """
  import torch


  @torch.library.custom_op("example::row_sum", mutates_args=())
  def row_sum(x: torch.Tensor) -> torch.Tensor:
      rows, width = x.shape
      return x.sum(1)


  @row_sum.register_fake
  def _(x):
-     return torch.empty_like(x)
+     return x.new_empty(x.shape[0])


  def main():
      torch.library.opcheck(row_sum, (torch.ones(4, 3),))
""",
)

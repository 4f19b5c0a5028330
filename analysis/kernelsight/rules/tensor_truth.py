from kernelsight.rules import define

RULE = define(
    __name__,
    "The truth of a tensor with several elements is taken.",
    """`if`, `and`, `or` and `not` raise for any tensor but one of a single element. `mask or default` works
    only for as long as no caller passes a mask.""",
    "Use `is not None`, `.any()` or `.all()`.",
    """
  import torch


  def attend(x: torch.Tensor, memory: torch.Tensor | None = None):
-     source = memory or x
+     source = x if memory is None else memory
      return x @ source.T


  def main():
      attend(torch.ones(2, 4), torch.ones(3, 4))
""",
)

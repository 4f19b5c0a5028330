from kernelsight.rules import define

RULE = define(
    __name__,
    "Code under `torch.compile(fullgraph=True)` branches on a tensor's data.",
    """The compiler does not know the data, so it cannot choose a side, and `fullgraph=True` forbids it to
    break the graph. Branches on shapes, an `assert` and `.item()` in arithmetic are accepted.""",
    "Use `torch.where` or `torch.cond`.",
    """
  import torch


  @torch.compile(fullgraph=True, backend="eager")
  def shrink(x: torch.Tensor):
      peak = x.abs().max()
-     return x / peak if peak > 1 else x
+     return torch.where(peak > 1, x / peak, x)


  def main():
      shrink(torch.ones(4))
""",
)

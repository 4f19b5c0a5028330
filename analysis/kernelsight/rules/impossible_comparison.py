from kernelsight.rules import define

RULE = define(
    __name__,
    "An option is compared with a string that the function has ruled out.",
    """After `assert mode in ("sum", "mean")`, a comparison with any other string always has one answer. It
    is a warning if the string is nearly one of those allowed, and otherwise an audit finding.""",
    "Allow the value, or remove the comparison.",
    """
  import torch


  def reduce(x, mode):
      assert mode in ("sum", "mean")
-     return x.mean() if mode == "Mean" else x.sum()
+     return x.mean() if mode == "mean" else x.sum()


  def main():
      assert reduce(torch.ones(4), "mean") == 1
""",
)

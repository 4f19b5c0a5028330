from kernelsight.rules import define

RULE = define(
    __name__,
    "An option is accepted and has no effect.",
    """A constructor or a plain function never reads a parameter whose default is a flag, a number or a
    string. It is an audit finding, since the parameter may be there only for old callers. Other methods, and
    functions with a decorator or `**kwargs`, are left alone.""",
    "Use it, pass it on, or remove it.",
    """
  import torch


  def pool(x, keepdim=False):
      x = x.float()
-     pooled = x.mean(-1)
+     pooled = x.mean(-1, keepdim=keepdim)
      return pooled


  def main():
      assert pool(torch.ones(2, 3), keepdim=True).shape == (2, 1)
""",
)

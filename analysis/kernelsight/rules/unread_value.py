from kernelsight.rules import define

RULE = define(
    __name__,
    "A value is computed, and no path reads it.",
    """It is overwritten first, or is read only under the opposite of the test that it was computed under. It
    is a warning if the overwriting line is a half-edited copy of its neighbour, or if a branch exists only
    to compute the value. Otherwise it is an audit finding.""",
    "Use the value, or do not compute it.",
    """
  import torch


  def heads(tokens):
      first, second = tokens[0], tokens[1]
      first = torch.relu(first)
-     second = torch.relu(first)
+     second = torch.relu(second)
      return first + second


  def main():
      assert heads(torch.tensor([1.0, 2.0])) == 3
""",
)

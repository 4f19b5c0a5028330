from kernelsight.rules import define

RULE = define(
    __name__,
    "A method is tested without being called.",
    """A method is always true, so `if not x.is_contiguous:` never takes its branch. This covers the questions
    of tensors and of torch, and methods of your own that are annotated to return `bool`.""",
    "Call it.",
    """
  import torch


  def scaled(image: torch.Tensor):
-     return image if image.is_floating_point else image / 255
+     return image if image.is_floating_point() else image / 255


  def main():
      assert scaled(torch.full((2, 2), 255, dtype=torch.uint8)).max() == 1
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "A custom operator writes to an input, or returns one, without declaring it.",
    """The compiler reorders, removes and reuses on the word of the schema. A write that it does not
    declare, by a Triton kernel's store too, may be lost or seen too early. No output may be an input or a
    view of one.""",
    "Name it in `mutates_args`, or mark it `Tensor(a!)` in the schema.",
    """
  import torch


- @torch.library.custom_op("example::accumulate", mutates_args=())
+ @torch.library.custom_op("example::accumulate", mutates_args=("total",))
  def accumulate(total: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
      total.add_(x)
      return total * 2


  @accumulate.register_fake
  def _(total, x):
      return torch.empty_like(total)


  def main():
      torch.library.opcheck(accumulate, (torch.ones(4), torch.ones(4)))
""",
)

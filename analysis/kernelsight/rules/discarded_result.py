from kernelsight.rules import define

RULE = define(
    __name__,
    "The result of a pass or a tensor operation that does not work in place is dropped.",
    """`EdgeProgramManager.transform`, an `ExportPass` and a `Transformer` return their work, and leave
    their input as it was. So do `x.contiguous()`, `x.to(device)` and `x.masked_fill(mask, 0)`. The code then
    goes on with the old value.""",
    "Assign the result, and use that.",
    """
  import torch


  class ReluToSigmoid(torch.fx.Transformer):
      def call_function(self, target, args, kwargs):
          return super().call_function(torch.sigmoid if target is torch.relu else target, args, kwargs)


  def main():
      module = torch.fx.symbolic_trace(lambda x: torch.relu(x))
-     ReluToSigmoid(module).transform()
+     module = ReluToSigmoid(module).transform()
      assert "sigmoid" in module.code
""",
)

from kernelsight.rules import define

RULE = define(
    __name__,
    "The constructor of a pass or a layer skips its base's, which sets state that it needs.",
    """The pass is built without complaint and fails when it runs. A pass that never reaches the inherited
    code that needs that state is not reported. A layer fails as soon as it assigns a submodule
    or a parameter.""",
    "Call `super().__init__(...)` in the constructor.",
    """
  import torch


  class Counter(torch.fx.Interpreter):
      def __init__(self, module):
+         super().__init__(module)
          self.count = 0

      def run_node(self, n):
          self.count += 1
          return super().run_node(n)


  def main():
      Counter(torch.fx.symbolic_trace(torch.nn.ReLU())).run(torch.ones(2))
""",
)

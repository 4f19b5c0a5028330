from kernelsight import Workspace

SOURCE = """
from torch import nn


class Stack(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList([nn.Linear(config.d, config.d) for _ in range(config.n)])
        if config.marked:
            self.layers.mark = unknown_library.make()

    def forward(self, x):
        for layer in self.layers[: self.config.n]:
            x = layer(x)
        return x
"""


def test_a_stack_cut_at_its_own_length_counts_every_layer(tmp_path):
    path = tmp_path / "stack.py"
    path.write_text(SOURCE)
    (report,) = Workspace(tmp_path).cost(path, "Stack", inputs=["x: float32[5, 8]"], sizes={"n": 3, "d": 8})
    assert report.figures.total.matmul_flops == 3 * 2 * 5 * 8 * 8

"""The training estimate, against torch's own backward pass."""

import pytest
import torch
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from kernelsight import Workspace
from tensors.nn.oracle import analysed, model_file

MODELS = {
    "mlp": (
        "nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)",
        "torch.randn(16, 32)",
    ),
    "late weights": ("nn.Tanh(), nn.Linear(32, 64), nn.Sigmoid()", "torch.randn(4, 16, 32)"),
    "cnn": (
        "nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), "
        "nn.Flatten(), nn.Linear(392, 4)",
        "torch.randn(4, 3, 18, 18)",
    ),
    "tokens": (
        "nn.Embedding(50, 64), nn.LayerNorm(64), nn.Linear(64, 50)",
        "torch.zeros(4, 16, dtype=torch.long)",
    ),
    "transformer": ("nn.Linear(8, 32), nn.TransformerEncoderLayer(32, 4, 64, 0.0)", "torch.randn(16, 2, 8)"),
}


def both(folder, name, device):
    layers, inputs = MODELS[name]
    classes = f"class Model(nn.Sequential):\n    def __init__(self):\n        super().__init__({layers})\n"
    path = folder / "model.py"
    path.write_text(model_file(classes, inputs=inputs))
    (report,) = Workspace(folder).cost(path, "Model")
    names = {}
    with torch.device(device):
        exec(path.read_text(), names)
        return report.to_json()["training_estimate"], names["Model"](), names["get_inputs"]()


@pytest.mark.parametrize("name", MODELS)
def test_backward_flops_are_torchs(tmp_path, name):
    estimate, model, inputs = both(tmp_path, name, "meta")
    loss = model(*inputs).sum()
    with FlopCounterMode(display=False) as counter:
        loss.backward()
    assert estimate["backward_matmul_flops"] == counter.get_total_flops()


@pytest.mark.parametrize("name", ["mlp", "late weights", "cnn", "tokens"])
def test_saved_activations_are_within_a_twentieth_of_autograds(tmp_path, name):
    estimate, model, inputs = both(tmp_path, name, "cpu")
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda x: x):
        model(*inputs)
    state = {tensor.data_ptr() for tensor in model.state_dict().values()}
    sizes = {each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in saved}
    real = sum(size for address, size in sizes.items() if address not in state)
    assert estimate["saved_bytes"] == pytest.approx(real, rel=0.05)


CUT = """
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(8, 16), nn.Sequential(nn.Linear(16, 32)), nn.Linear(32, 4)
        {setup}

    @torch.no_grad()
    def quietly(self, layer, x):
        return layer(x)

    def forward(self, x):
        {body}
"""
CHAIN = "return self.c(self.b(self.a(x)))"
NEXT = "\n        "
CUTS = {
    "detach": ("", "return self.c(self.b(self.a(x)).detach())"),
    "view of data": ("", "return self.c(self.b(self.a(x).data.view(1, 5, 16)))"),
    "straight through": ("", "h = self.a(x); return self.c(self.b(h + (h @ h.T @ h - h).detach()))"),
    "detached output": ("", "h = self.a(x); return h, self.b(h).detach()"),
    "unused": ("", "h = self.a(x); self.b(h); return h"),
    "indices": ("", "h = self.a(x); return h * self.b(h).argmax(1, keepdim=True)"),
    "no_grad": ("", f"with torch.no_grad(): h = self.a(x){NEXT}return self.c(self.b(h))"),
    "nested": ("", f"with torch.no_grad(), torch.enable_grad(): h = self.a(x){NEXT}return self.b(h)"),
    "switch": ("", f"with torch.set_grad_enabled(False): h = self.a(x){NEXT}return self.b(h)"),
    "decorator": ("", "return self.c(self.quietly(self.b, self.a(x)))"),
    "filled": ("", "h = self.b(self.a(x)); h[0] = 0; return self.c(h)"),
    "one weight": ("self.c.weight.requires_grad = False", CHAIN),
    "module": ("self.a.requires_grad_(False)", CHAIN),
    "loop": ("for p in self.b.parameters(): p.requires_grad_(False)", CHAIN),
    "by name": ("for n, p in self.named_parameters(): p.requires_grad = n.startswith('b.0')", CHAIN),
    "converted": ("self.b.requires_grad_(False); self.float()", CHAIN),
    "constant": (
        "self.w = nn.Parameter(torch.ones(16, 3), requires_grad=False)",
        "return self.a(x) @ self.w",
    ),
    "input": ("", "return self.a(x.requires_grad_())"),
}


@pytest.mark.parametrize("name", CUTS)
def test_backward_flops_stop_where_gradients_do(name):
    setup, body = CUTS[name]
    source = model_file(CUT.format(setup=setup, body=body), inputs="torch.rand(5, 8)")
    names = {}
    exec(source, names)
    loss = sum(output.sum() for output in tree_leaves(names["Model"]()(*names["get_inputs"]())))
    with FlopCounterMode(display=False) as counter:
        loss.backward()
    assert analysed(source)[0]["training_estimate"]["backward_matmul_flops"] == counter.get_total_flops()

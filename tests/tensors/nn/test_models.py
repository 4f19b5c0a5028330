"""Whole models, as their authors write them: outputs, parameters and matmul FLOPs equal torch's."""

import pytest

from tensors.nn.oracle import analysed, assert_exact, model_file, one_call, real

RESNET = """
class Block(nn.Module):
    expansion = 4

    def __init__(self, inputs, width, stride=1, shortcut=None):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, width * self.expansion, 1, bias=False)
        self.relu = nn.ReLU(inplace=True)
        self.shortcut = shortcut

    def forward(self, x):
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.conv3(self.relu(self.bn2(self.conv2(out))))
        out += x if self.shortcut is None else self.shortcut(x)
        return self.relu(out)

class Model(nn.Module):
    def __init__(self, depths, classes=1000):
        super().__init__()
        self.inputs = 64
        self.stem = nn.Sequential(nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(self.stage(64 << i, n, 2 if i else 1) for i, n in enumerate(depths))
        self.pool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(self.inputs, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")

    def stage(self, width, count, stride):
        shortcut = nn.Sequential(nn.Conv2d(self.inputs, 4 * width, 1, stride), nn.BatchNorm2d(4 * width))
        blocks = [Block(self.inputs, width, stride, shortcut)]
        self.inputs = 4 * width
        blocks += [Block(self.inputs, width) for _ in range(1, count)]
        return nn.Sequential(*blocks)

    def forward(self, x):
        x = self.stem(x)
        for stage in self.stages:
            x = stage(x)
        return self.fc(torch.flatten(self.pool(x), 1))
"""

DENSE = """
from collections import OrderedDict

class Transition(nn.Sequential):
    def __init__(self, inputs):
        super().__init__()
        self.norm = nn.BatchNorm2d(inputs)
        self.conv = nn.Conv2d(inputs, inputs // 2, 1)
        self.add_module("pool", nn.AvgPool2d(2, ceil_mode=True))

class Dense(nn.ModuleDict):
    def __init__(self, inputs, count):
        super().__init__()
        for i in range(count):
            self.add_module("layer%d" % i, nn.Conv2d(inputs + 8 * i, 8, 3, padding="same"))

    def forward(self, x):
        features = [x]
        for name, layer in self.items():
            features.append(layer(torch.cat(features, 1)))
        return torch.cat(features, 1)

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(OrderedDict([("stem", nn.Conv2d(3, 16, 3)), ("act", nn.GELU())]))
        width = 16
        for i in range(2):
            self.features.add_module(f"dense{i}", Dense(width, 3))
            self.features.add_module(f"transition{i}", Transition(width + 24))
            width = (width + 24) // 2
        self.features.append(nn.Flatten())
        self.head = nn.LazyLinear(10)

    def forward(self, x):
        return self.head(self.features[1:](self.features[0](x))), self.features.stem(x)
"""

GPT = """
class Block(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(dim)
        self.qkv = nn.Linear(dim, 3 * dim)
        self.mlp = nn.Sequential(nn.RMSNorm(dim), nn.Linear(dim, 4 * dim), nn.SiLU(), nn.Linear(4 * dim, dim))

    def forward(self, x):
        B, T, C = x.shape
        q, k, v = self.qkv(self.norm(x)).view(B, T, 3, self.heads, C // self.heads).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + mixed.transpose(1, 2).reshape(B, T, C)
        return x + self.mlp(x)

class Model(nn.Module):
    def __init__(self, vocabulary, dim, heads, depth):
        super().__init__()
        blocks = nn.ModuleList([Block(dim, heads) for _ in range(depth)])
        self.body = nn.ModuleDict(dict(tokens=nn.Embedding(vocabulary, dim), h=blocks))
        self.positions = nn.Parameter(torch.zeros(1, 32, dim))
        self.register_buffer("scale", torch.ones(dim))
        self.head = nn.Linear(dim, vocabulary, bias=False)
        self.head.weight = self.body.tokens.weight

    def forward(self, tokens):
        B, T = tokens.shape
        x = self.body["tokens"](tokens) * self.scale + self.positions[:, :T]
        for block in self.body.h:
            x = block(x)
        return self.head(x)
"""

UNET = """
class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down = nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, width, 3), nn.GroupNorm(4, width))
        self.middle = nn.Conv2d(width, 2 * width, 3, stride=2, padding=2, dilation=2, groups=4)
        self.up = nn.ConvTranspose2d(2 * width, width, 3, stride=2, padding=1)
        self.out = nn.Sequential(nn.Conv2d(2 * width, 4, 1), nn.PixelShuffle(2), nn.Upsample(None, 0.5))

    def forward(self, x):
        skip = self.down(x)
        return self.out(torch.cat([skip, self.up(self.middle(skip), output_size=skip.shape)], dim=1))
"""

RECURRENT = """
class Model(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.encoder = nn.LSTM(5, hidden, 2, batch_first=True, bidirectional=True)
        self.cell = nn.GRUCell(2 * hidden, hidden)
        self.mix = nn.MultiheadAttention(hidden, 2, kdim=2 * hidden, vdim=2 * hidden, batch_first=True)

    def forward(self, x):
        steps, (state, _) = self.encoder(x)
        state = state[-1]
        for t in range(x.size(1)):
            state = self.cell(steps[:, t], state)
        return self.mix(state.unsqueeze(1), steps, steps)
"""

CUSTOM = """
from copy import deepcopy
from torch.utils.checkpoint import checkpoint

class Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)
        return x @ weight

class Gram(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x @ x.T

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.ParameterList([nn.Parameter(torch.ones(8, 8)) for _ in range(3)])
        self.first = nn.Linear(8, 8)
        self.second = deepcopy(self.first)
        self.auxiliary = nn.Linear(8, 2)
        self.half().eval()

    def forward(self, x):
        for weight in self.weights:
            x = Project.apply(x, weight)
        x = checkpoint(self.second, self.first(x), use_reentrant=False)
        return self.auxiliary(x) if self.training else Gram.apply(x)
"""

MODELS = {
    "resnet": (RESNET, "[3, 4, 6, 3]", "torch.ones(2, 3, 224, 224)"),
    "dense": (DENSE, "", "torch.ones(2, 3, 21, 17)"),
    "gpt": (GPT, "100, 48, 4, 3", "torch.ones(2, 9, dtype=torch.long)"),
    "unet": (UNET, "8", "torch.ones(2, 3, 20, 14)"),
    "recurrent": (RECURRENT, "6", "torch.ones(3, 7, 5)"),
    "custom": (CUSTOM, "", "torch.ones(4, 8, dtype=torch.float16)"),
}


@pytest.mark.parametrize("name", MODELS)
def test_model_is_exact(name):
    assert_exact(model_file(*MODELS[name]))


@pytest.mark.parametrize(
    ("layer", "arguments"),
    [
        ("nn.Transformer(16, 4, 2, 3, 24)", "torch.ones(5, 2, 16), torch.ones(7, 2, 16)"),
        ("nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 8, 0, 'gelu'), 3)", "torch.ones(5, 2, 16)"),
        ("nn.LSTM(4, 9, 3, bidirectional=True, proj_size=5)", "torch.ones(6, 2, 4)"),
        ("nn.RNN(4, 9, 2, 'relu', False, True)", "torch.ones(6, 2, 4)"),
        ("nn.utils.weight_norm(nn.Conv1d(4, 6, 3))", "torch.ones(2, 4, 9)"),
        ("nn.EmbeddingBag(9, 4)", "torch.ones(2, 5, dtype=torch.long)"),
    ],
)
def test_layer_is_exact(layer, arguments):
    assert_exact(one_call(layer, arguments))


@pytest.mark.parametrize(
    ("name", "call", "spec", "sizes"),
    [
        ("gpt", "Model(100, 48, 4, 3)", "tokens: int64[B, T]", {"B": 2, "T": 9}),
        ("unet", "Model(8)", "x: float32[B, 3, H, W]", {"B": 2, "H": 20, "W": 14}),
        ("resnet", "Model([3, 4, 6, 3])", "x: float32[B, 3, H, H]", {"B": 2, "H": 224}),
        ("recurrent", "Model(6)", "x: float32[B, T, 5]", {"B": 3, "T": 7}),
    ],
)
def test_formulas_give_the_real_figures(name, call, spec, sizes):
    source = model_file(*MODELS[name])
    report, _ = analysed(source, call=call, inputs=[spec])
    expected = real(source)

    def value(formula):
        return eval(str(formula), {"cdiv": lambda a, b: -(-a // b)}, sizes)

    assert isinstance(report["matmul_flops"], str)
    assert value(report["matmul_flops"]) == expected["matmul_flops"]
    assert [list(map(value, each["shape"])) for each in report["outputs"]] == [
        each["shape"] for each in expected["outputs"]
    ]

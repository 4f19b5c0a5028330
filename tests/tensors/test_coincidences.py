"""Mistakes that show with no sizes given. torch judges each at sizes that all differ."""

import pytest
import torch

from kernelsight import Workspace
from snippets import PRELUDE, check, write_project

SOURCE = """
class Net(nn.Module):
    def __init__(self, width, heads, extra):
        super().__init__()
        self.width, self.heads, self.extra = width, heads, extra
        self.enter, self.f = nn.Linear(3, width), {layer}

    def forward(self, raw):
        batch, steps, _ = raw.shape
        x, width, heads, extra = self.enter(raw), self.width, self.heads, self.extra
        return {body}
"""
# A layer and a body with a blank, a wrong filling and a right one. x is [batch, steps, width].
CASES = [
    ("nn.Conv1d(width, 4, 1)", "self.f(x{})", "", ".mT"),
    ("nn.BatchNorm1d(width)", "self.f(x{})", "", ".mT"),
    ("nn.LayerNorm(width)", "self.f(x{})", ".mT", ""),
    ("nn.GRU(width, 4)", "self.f(x{})", ".mT", ""),
    ("nn.Linear(width, 4)", "self.f(x.mT.mean(2, keepdim=True){})", "", ".flatten(1)"),
    ("nn.Linear(width, 4)", "self.f(x.view(batch, steps, heads, width // heads){})", "", ".flatten(2)"),
    ("nn.Linear(width{}, 4)", "self.f(x.chunk(2, -1)[0])", "", " // 2"),
    ("nn.Linear({}, 4)", "self.f(x.repeat(1, 1, 3).flatten(1))", "100", "180"),
    ("nn.Parameter(torch.ones(width{}))", "x.mT * self.f", "", ", 1"),
    ("nn.Parameter(torch.ones(1, 1, width))", "torch.cat([self.f{}, x], 1)", "", ".expand(batch, 1, -1)"),
    ("nn.Conv1d(width, width, 3, {}, 1)", "self.f(x.mT) + x.mT", "2", "1"),
    ("nn.GRU(width, 4, 3, batch_first=True)", "self.f(x, torch.zeros({}, 4))", "batch, 3", "3, batch"),
    ("nn.GRU(width, 4{})", "self.f(x, torch.zeros(1, batch, 4))", "", ", batch_first=True"),
    ("None", "x @ x.relu(){}", "", ".mT"),
    ("None", "torch.einsum('bid,{}->bij', x, x.relu())", "bdj", "bjd"),
    ("None", "x * raw.sum(2{})", "", ", keepdim=True"),
    ("None", "F.cross_entropy(x{}, raw[..., 0].long() * 0)", "", ".mT"),
    ("None", "x[:, :-1].{}(-1, width)", "view", "reshape"),
    ("None", "raw[:, None].expand(-1, 4, -1, -1).{}(batch, 4 * steps, 3)", "view", "reshape"),
    ("nn.Linear(3, 12)", "self.f(raw[:, 0]).view(-1, {})", "16", "6"),
]


def runs(source):
    scope = {}
    exec(PRELUDE + source, scope)
    try:
        scope["Net"](12, 3, 7)(torch.rand(2, 5, 3))
    except (RuntimeError, ValueError):
        return False
    return True


@pytest.mark.parametrize(("layer", "body", "wrong", "right"), CASES)
def test_a_mistake_is_reported_and_its_twin_is_not(tmp_path, layer, body, wrong, right):
    for filling in (wrong, right):
        source = SOURCE.format(layer=layer.format(filling), body=body.format(filling))
        path = write_project(tmp_path, source)
        findings = Workspace(tmp_path).check(path)
        assert not findings.internal_errors
        assert runs(source) == (filling == right) == (not findings.diagnostics), findings.diagnostics


def test_sizes_that_working_code_makes_equal():
    check("""
        def resample(table):
            rows, length, width = table.shape
            return torch.cat([table[:, :1], torch.ones(1, 9, width)], 1)

        class Graph(nn.Module):
            def __init__(self, series, inp, out):
                super().__init__()
                self.gru, self.key = nn.GRU(4, series), nn.Parameter(torch.ones(series, 1))
                self.conv, self.norm = nn.Conv2d(3, inp, 1), nn.BatchNorm2d(out)

            def forward(self, x, image):
                length, batch, _ = x.shape
                return self.gru(x)[0].permute(1, 2, 0) @ self.key, self.norm(self.conv(image))

        def scaled(adjacency):
            rows, columns = adjacency.shape
            return adjacency / adjacency.sum(1)

        def normalised(lines):
            a, b, _ = lines.chunk(3, -2)
            return lines / (a * a + b * b)

        def pyramid(levels: torch.Tensor):
            batch, length, width = levels[-1].shape
            return levels[-1][:, :, None, None].expand(-1, -1, 2, 2, -1) + levels[0]

        def fixed_resolution(x):
            batch, height, width = x.shape
            return x[:, ::2, ::2].reshape(batch, -1, 16).mT @ x.reshape(batch, -1, 49)
    """)


def test_a_width_of_a_layer_is_taken_to_be_positive():
    check("""
        class Critic(nn.Module):
            def __init__(self, width, actions, extra):
                super().__init__()
                self.state, self.action = nn.Linear(3, width), nn.Linear(3, actions)
                self.value, self.optional = nn.Linear(width, 1), nn.Linear(width + extra, 1)

            def forward(self, x):
                self.optional(self.state(x))
                both = torch.cat([self.state(x), self.action(x)], -1)
                return self.value(both)  # warning: [linear-mismatch]
    """)


def test_layouts_of_an_input():
    check("""
        def shuffle(x, groups):
            n, c, h, w = x.shape
            x = x.view(n, groups, c // groups, h, w).transpose(1, 2)
            return x.view(n, c, h, w)  # warning: [view-not-contiguous]

        def boxes(x):
            y = F.conv2d(x, torch.ones(8, 3, 1, 1))
            return y.permute(0, 2, 3, 1).view(len(y), -1)  # warning: [view-not-contiguous]

        def channels_last(x):
            y = F.conv2d(x.permute(0, 3, 1, 2), torch.ones(8, 3, 1, 1))
            return y.permute(0, 2, 3, 1).view(len(y), -1)
    """)


def test_a_cache_joined_along_its_heads():
    check("""
        def step(cache, new):
            b, h, t, d = cache.shape
            torch.cat([cache, new.view(b, h, 1, d)], 2)
            return torch.cat([cache, new.view(b, h, 1, d)], 1)  # warning: [join-mismatch]
    """)


def test_defaults_that_do_not_divide():
    check("""
        class Encoder(nn.Module):
            def __init__(self, width=50, heads=8):
                super().__init__()
                self.attention = nn.MultiheadAttention(width, heads)  # warning: [uneven-groups]
    """)


def test_annotations_of_arguments_variables_and_tuples():
    check("""
        from jaxtyping import Float
        from torch import Tensor

        def pool(x: Float[Tensor, "b t d"], weight: Float[Tensor, "b t"], *, rest: Float[Tensor, "*any n"]):
            return x

        def f(x: Float[Tensor, "b t d"]) -> tuple[Float[Tensor, "b d"], Float[Tensor, "b t"]]:
            pool(x.mT, x.sum(1), rest=x)
            pool(x, x.sum(1), rest=x)  # warning: [annotation-mismatch]
            pool(x[:, 0], x.sum(2), rest=x)  # error: [annotation-mismatch]
            right: Float[Tensor, "b new new"] = x @ x.mT
            wrong: Float[Tensor, "b t t"] = x.mT @ x  # warning: [annotation-mismatch]
            return x.sum(2), x.sum(1)  # warning: [annotation-mismatch]
    """)

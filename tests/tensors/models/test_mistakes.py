"""Each mistake fails in torch, or silently grows the result, and is reported. Its corrected twin is not."""

import runpy

import numpy
import pytest

from kernelsight import Workspace
from snippets import check
from tensors.nn.oracle import analysed, model_file, real

# A layer and a body with a blank, a wrong filling for the blank, and a right one. x is [4, 6, 8].
FAILING = [
    ("nn.LayerNorm({})", "self.f(x)", "6", "8"),
    ("nn.GroupNorm(2, {})", "self.f(x)", "8", "6"),
    ("nn.BatchNorm1d({})", "self.f(x)", "8", "6"),
    ("nn.BatchNorm{}d(6)", "self.f(x)", "2", "1"),
    ("nn.InstanceNorm1d({}, affine=True)", "self.f(x)", "8", "6"),
    ("nn.PReLU({})", "self.f(x)", "8", "6"),
    ("nn.Conv1d(6, 2, 3, dilation={})", "self.f(x)", "4", "3"),
    ("nn.ConvTranspose1d({}, 2, 3)", "self.f(x)", "8", "6"),
    ("nn.MaxPool1d({})", "self.f(self.f(x))", "3", "2"),
    ("nn.Conv1d(6, 2, 3)", "self.f(x{})", ".double()", ""),
    ("nn.Linear(8, 2)", "self.f(x{})", ".long()", ""),
    ("nn.Embedding(9, 2)", "self.f(x{})", "", ".long()"),
    ("nn.GRU(8, 5, 2)", "self.f(x, torch.zeros({}, 6, 5))", "1", "2"),
    ("nn.LSTM(8, 5)", "self.f(x, {})", "torch.zeros(1, 6, 5)", "(torch.zeros(1, 6, 5),) * 2"),
    ("nn.LSTMCell(8, 5)", "self.f(x[:, 0], (torch.zeros({}, 5),) * 2)", "6", "4"),
    ("nn.LSTM(8, 5)", "self.f(x){}[:, -1]", "", "[0]"),
    ("nn.GRU(8, 5)", "self.f(x){}.mean(1)", "", "[0]"),
    ("nn.Sequential(nn.{}(8, 5), nn.Linear(5, 2))", "self.f(x)", "GRU", "Linear"),
    ("None", "x.max(1){} * 0.5", "", ".values"),
    ("None", "x.max(1){}.unsqueeze(1)", "", ".values"),
    ("None", "x.chunk(2){}.shape[0] * x", "", "[0]"),
    ("None", "x.topk(2){} + x[..., :2]", "", "[0]"),
    ("nn.MultiheadAttention(8, 2)", "self.f(x, x, x, key_padding_mask=torch.zeros({}))", "4, 6", "6, 4"),
    ("nn.TransformerEncoderLayer({}, 2, 4)", "self.f(x)", "6", "8"),
    ("None", "F.scaled_dot_product_attention(x, x, x, torch.zeros({}, 6))", "4", "6"),
    ("None", "F.cross_entropy(x, torch.zeros(4, {}).long())", "6", "8"),
    ("None", "F.cross_entropy(x[:, 0], torch.zeros(4){})", "", ".long()"),
    ("None", "F.nll_loss(x[:, 0], torch.zeros(4{}).long())", ", 1", ""),
    ("None", "F.binary_cross_entropy(x.sigmoid(), (x > 0){})", ".long()", ".float()"),
    ("None", "F.binary_cross_entropy_with_logits(x, x{})", "[..., :1]", ""),
    ("nn.CrossEntropyLoss(torch.ones({}))", "self.f(x, torch.zeros(4, 8).long())", "8", "6"),
    ("nn.BCEWithLogitsLoss(pos_weight=torch.ones({}))", "self.f(x, x)", "6", "8"),
    ("None", "F.binary_cross_entropy(x, x{})", ".double()", ""),
    ("None", "F.cosine_embedding_loss(x[:, 0], x[:, 1], torch.ones(4{}))", ", 1", ""),
    ("nn.LayerNorm(8)", "self.f(x{})", ".double()", ""),
    ("nn.GRU(8, 5)", "self.f(x, torch.zeros(1, 6, 5){})", ".double()", ""),
    ("None", "x.scatter(1, x.long(), x{})", ".long()", ""),
    ("None", "x.index_add(0, torch.arange(4), x{})", ".half()", ""),
    ("None", "torch.einsum('bid,bjd->bij', x, x{})", ".half()", ""),
    ("None", "F.pad(x, (0, {}), 'reflect')", "8", "7"),
    ("None", "F.grid_sample(x[None], x[None, ..., :{}], align_corners=True)", "3", "2"),
    ("None", "x.masked_fill(x{}, 0)", "", " > 0"),
    ("None", "torch.where(x{}, x, x)", "", " > 0"),
    ("None", "x.long(){}.mean()", "", ".float()"),
    ("None", "x.long(){}.softmax(-1)", "", ".float()"),
    ("None", "x.long(){}.mul_(0.5)", "", ".float()"),
    ("None", "{}(x > 0)", "1 - ", "~"),
    ("None", "~x{}", "", ".bool()"),
    ("None", "x[torch.zeros(2){}]", "", ".long()"),
    ("None", "x.gather(1, torch.zeros(4{}).long())", "", ", 1, 1"),
    ("None", "x[torch.ones({}).bool()]", "6", "4"),
    ("None", "x[0, 0, 0{}]", ", 0", ""),
    ("None", "x.permute(0, 2{})", "", ", 1"),
    ("None", "x.permute(0, 2, {})", "2", "1"),
    ("None", "x.mean(1).transpose(1, {})", "2", "0"),
    ("None", "x.expand({}, 6, 8)", "8", "4"),
    ("None", "x.repeat(2, 1{})", "", ", 1"),
    ("None", "x[:, :3].{}(-1, 8)", "view", "reshape"),
    ("None", "x[:, :1].expand(4, 6, 8).{}(24, 8)", "view", "reshape"),
    ("None", "x.unflatten(2, ({}, -1))", "3", "2"),
    ("None", "x.split([4, {}], 2)", "3", "4"),
    ("None", "torch.cat([x, x.mean(1{})], 1)", "", ", keepdim=True"),
    ("None", "x[:, :1].clone(){}.add_(x)", "", ".repeat(1, 6, 1)"),
    ("None", "torch.bmm(x, x[{}].mT)", ":1", ":"),
    ("None", "torch.einsum('bij,{}->bi', x, x[0])", "ji", "ij"),
    ("None", "F.interpolate(x, {}, mode='linear')", "(3, 3)", "3"),
    ("None", "F.pixel_shuffle(x, {})", "3", "2"),
    ("None", "F.glu(x[..., :{}])", "7", "6"),
    ("None", "x.topk({})", "9", "8"),
    ("None", "einops.rearrange(x, 'b t (h d) -> b h t d', h={})", "3", "2"),
    ("Rearrange('b t {} -> t b d')", "self.f(x)", "h d", "d"),
    ("None", "[a for a, b in [x.chunk({}, 1)]]", "3", "2"),
    ("nn.Linear({}, 2)", "self.f(x[x[..., 0] > 0])", "6", "8"),
    ("nn.Linear({}, 2)", "self.f(x.nonzero().float())", "2", "3"),
    ("nn.Linear(int(np.prod([{}, 8])), 2)", "self.f(x.flatten(1))", "4", "6"),
    ("None", "x.view(4, 6, 2, x.size(2) {} 2)", "/", "//"),
    ("nn.Linear(8, 8 * {})", "self.f(x)", "4.0", "4"),
    ("None", "F.pad(x, (0, 0, 1{}))", "", ", 0"),
    ("None", "x * x.sum({}).item()", "0", ""),
    ("None", "torch.cat({})", "x, x", "[x, x]"),
]
SILENT = [
    ("nn.Linear(8, 1)", "(self.f(x[:, 0]){} - x[:, 0, 0]) ** 2", "", ".squeeze(1)"),
    ("nn.Linear(8, 1)", "F.l1_loss(self.f(x[:, 0]){}, x[:, 0, 0], reduction='none')", "", "[:, 0]"),
    ("nn.Linear(8, 1)", "(self.f(x[:, 0]) > 0){} == (x[:, 0, 0] > 0)", "", ".view(-1)"),
    ("None", "x[0].gather(1, x[0].argmax(1, keepdim=True)){} * x[0, :, 0]", "", ".squeeze(1)"),
    ("nn.Linear(8, 1)", "torch.min(self.f(x[0]){}, x[0, :, 0])", "", "[:, 0]"),
]


def source(layer, body, filling):
    classes = f"""
        import einops
        import numpy as np
        from einops.layers.torch import Rearrange

        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.f = {layer.format(filling)}

            def forward(self, x):
                return {body.format(filling)}
        """
    return model_file(classes, inputs="torch.rand(4, 6, 8)")


@pytest.mark.parametrize(("layer", "body", "wrong", "right"), FAILING + SILENT)
def test_mistake_is_reported_and_its_twin_is_not(layer, body, wrong, right):
    bad, good = source(layer, body, wrong), source(layer, body, right)
    expected = real(good, "cpu")
    if (layer, body, wrong, right) in SILENT:
        assert real(bad, "cpu")["outputs"][0]["shape"] == expected["outputs"][0]["shape"] * 2
    else:
        with pytest.raises(Exception):  # noqa: B017 - torch raises six different classes here
            real(bad, "cpu")
    assert analysed(good)[1] == []
    assert analysed(bad)[1] != []


def test_mistakes_that_show_with_no_sizes_given():
    check("""
        class Head(nn.Module):
            def __init__(self, width, channels=64, experts=4):
                super().__init__()
                self.table = nn.Parameter(torch.ones(experts, width))
                self.gate, self.conv = nn.Linear(width, experts), nn.Conv2d(3, channels, 1)

            def looked_up(self, ids):
                return F.one_hot(ids, self.table.size(0)) @ self.table  # warning: [dtype-mismatch]

            def routed(self, x):
                return self.gate(x).topk(8)  # warning: [index-out-of-range]

            def enlarged(self, x):
                return F.pixel_shuffle(self.conv(x), 3)  # warning: [uneven-groups]

        def halves(x):
            rows, width = x.shape
            whole = x.view(rows, 2, int(width / 2)), x.view(rows, 2, math.ceil(width * 0.5))
            return x.view(rows, 2, width / 2)  # error: [fractional-size]
    """)


def test_an_argument_that_is_repeated_along_an_axis_may_be_an_array(tmp_path):
    path = tmp_path / "video.py"
    path.write_text("def colour(video):\n    assert video.shape[-3] == 1\n    return video.repeat(3, -3)\n")
    assert runpy.run_path(str(path))["colour"](numpy.ones((1, 4, 4))).shape == (3, 4, 4)
    assert Workspace(tmp_path).check(path).diagnostics == ()

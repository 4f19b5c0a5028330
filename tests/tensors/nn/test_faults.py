"""What torch rejects is reported, on the user's line; what depends on the caller is not."""

import pytest

from snippets import check
from tensors.nn.oracle import analysed, one_call, real


def ones(*shape, dtype="float32"):
    return f"torch.ones({shape}, dtype=torch.{dtype})"


FAULTS = [
    ("channel-mismatch", "nn.Conv2d(4, 8, 3, groups=2)", ones(2, 2, 9, 9)),
    ("channel-mismatch", "nn.ConvTranspose1d(4, 8, 3)", ones(2, 8, 9)),
    ("channel-mismatch", "nn.LayerNorm((4, 6))", ones(2, 6, 6)),
    ("channel-mismatch", "nn.GroupNorm(2, 6)", ones(2, 4, 6)),
    ("channel-mismatch", "nn.BatchNorm1d(6)", ones(2, 5, 6)),
    ("rank-mismatch", "nn.BatchNorm2d(6)", ones(2, 6, 6)),
    ("rank-mismatch", "nn.Conv2d(3, 6, 1)", ones(3, 6)),
    ("rank-mismatch", "nn.Upsample(scale_factor=2, mode='bilinear')", ones(3, 6, 6)),
    ("uneven-groups", "nn.Conv2d(6, 8, 3, groups=4)", ones(2, 6, 9, 9)),
    ("uneven-groups", "nn.PixelShuffle(2)", ones(2, 6, 9, 9)),
    ("window-too-large", "nn.Conv1d(2, 2, 3, dilation=3)", ones(1, 2, 6)),
    ("window-too-large", "nn.MaxPool2d(2)", ones(1, 2, 1, 6)),
    ("dtype-mismatch", "nn.Embedding(4, 4)", ones(3)),
    ("dtype-mismatch", "nn.CrossEntropyLoss()", f"{ones(3, 5)}, {ones(3)}"),
    ("target-mismatch", "nn.CrossEntropyLoss()", f"{ones(3, 7, 5)}, {ones(3, 7, dtype='int64')}"),
    ("target-mismatch", "nn.NLLLoss()", f"{ones(3, 5)}, {ones(3, 1, dtype='int64')}"),
    ("target-mismatch", "nn.BCELoss()", f"{ones(3, 1)}, {ones(3)}"),
    (
        "attention-mismatch",
        "F.scaled_dot_product_attention",
        f"{ones(2, 5, 8)}, {ones(2, 8, 5)}, {ones(2, 8, 5)}",
    ),
    ("attention-mismatch", "nn.TransformerEncoderLayer(8, 2)", ones(5, 2, 6)),
    ("attention-mismatch", "nn.TransformerEncoderLayer(8, 2)", f"{ones(5, 2, 8)}, None, {ones(5, 2)}"),
    ("recurrent-mismatch", "nn.LSTM(4, 6, bidirectional=True)", f"{ones(5, 2, 4)}, ({ones(1, 2, 6)},) * 2"),
    ("recurrent-mismatch", "nn.GRUCell(4, 6)", ones(2, 6)),
    ("tuple-as-tensor", "nn.Sequential(nn.GRU(4, 6), nn.LayerNorm(6))", ones(5, 2, 4)),
]


@pytest.mark.parametrize(("rule", "layer", "arguments"), FAULTS)
def test_what_torch_rejects_is_an_error(rule, layer, arguments):
    source = one_call(layer, arguments)
    with pytest.raises((RuntimeError, ValueError, TypeError, AssertionError, NotImplementedError)):
        real(source, "cpu")
    _, diagnostics = analysed(source)
    assert {(found.rule, found.severity) for found in diagnostics} == {(rule, "error")}
    assert all("self.layer" in source.split("\n")[found.span.line - 1] for found in diagnostics)


def test_a_column_against_a_vector_is_a_warning():
    check("""
        def main():
            F.mse_loss(torch.ones(4, 1), torch.ones(4))  # warning: [target-mismatch]
            F.mse_loss(torch.ones(4, 3), torch.ones(3))
            F.mse_loss(torch.ones(1, 1), torch.ones(1))
        """)


def test_sizes_keep_the_names_of_the_constructor():
    check("""
        class Net(nn.Module):
            def __init__(self, width, groups):
                super().__init__()
                self.conv = nn.Conv2d(width, 2 * width, 3, padding=1, groups=groups)
                self.norm = nn.BatchNorm2d(2 * width)
                self.narrow = nn.Conv2d(width, width, 1)

            def forward(self, x):
                B, C, H, W = x.shape
                y = self.norm(self.conv(x))  # revealed: [B, 2·width, H, W]
                return self.narrow(y)  # warning: [channel-mismatch]
        """)


def test_a_layer_that_is_not_known_hides_the_shape_after_it():
    check("""
        class Net(nn.Sequential):
            def __init__(self, make):
                super().__init__()
                self.first = nn.Conv1d(3, 8, 1)
                self.middle = make(8)
                self.last = nn.Conv1d(16, 4, 1)
        """)


def test_the_tensors_of_an_unknown_list_may_differ():
    check("""
        class Heads(nn.Module):
            def __init__(self):
                super().__init__()
                self.heads = nn.ModuleList([nn.Conv2d(192, 5, 1), nn.Conv2d(384, 5, 1)])

            def zipped(self, xs):
                return [head(x) for head, x in zip(self.heads, [x.relu() for x in xs])]

            def indexed(self, xs):
                xs = list(xs)
                return self.heads[0](xs[0]), self.heads[1](xs[1])
        """)


def test_a_packed_sequence_keeps_its_batch_and_width():
    check("""
        def main(lengths):
            packed = nn.utils.rnn.pack_padded_sequence(torch.ones(3, 7, 5), lengths, batch_first=True)
            steps, state = nn.GRU(5, 4)(packed)  # revealed: float32[1, 3, 4]
            padded = nn.utils.rnn.pad_packed_sequence(steps, total_length=9)[0]  # revealed: float32[9, 3, 4]
        """)


def test_a_weight_is_a_parameter():
    check("""
        def main():
            weight = isinstance(nn.Linear(2, 2).half().weight, nn.Parameter)  # revealed: True
            plain = isinstance(torch.ones(2), nn.Parameter)  # revealed: False
        """)


def test_a_class_on_its_own_may_be_in_any_mode_and_precision():
    check("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.conv = nn.Conv1d(3, 8, 1)

            def forward(self, x):
                y = self.conv(x.double())
                if not self.training:
                    return self.conv(y)  # error: [channel-mismatch]
                return y
        """)

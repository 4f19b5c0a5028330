"""An error assumes nothing, and a warning says what it assumes."""

from snippets import check

NET = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(3, 8, 4, 4), nn.BatchNorm2d(8)
            self.narrow = nn.Conv2d(4, 8, 1)

        def forward(self, image):
            y = self.conv(image)
            {}
"""


def test_a_size_that_may_be_zero_proves_nothing():
    warning, _ = check("""
        def f(extra: int):
            torch.zeros(8 + extra) + torch.zeros(8)  # warning: [broadcast-mismatch]
            torch.zeros(2, extra + 1) @ torch.zeros(extra, 2)  # error: [matmul-mismatch]
    """)
    assert "assuming that extra is positive" in warning.message


def test_code_for_one_image_is_not_reported():
    check(NET.format("y.permute(1, 2, 0)"))
    check(NET.format("c, h, w = y.shape"))
    check(NET.format("y.permute(1, 0)  # error: [rank-mismatch]"))
    check(NET.format("a, b, c, d, e = y.shape  # error: [unpack-count]"))


def test_code_that_needs_a_batch_is_held_to_it():
    check(NET.format("self.norm(y).permute(1, 2, 0)  # error: [rank-mismatch]"))
    check(NET.format("b, c, h, w = y.shape; y.permute(1, 2, 0)  # error: [rank-mismatch]"))


def test_wrong_channels_are_wrong_for_either_rank():
    check(NET.format("self.narrow(y)  # error: [channel-mismatch]"))
    check(NET.format("self.narrow(torch.cat([self.norm(y), y], 1))  # error: [channel-mismatch]"))


def test_a_fault_that_needs_the_batch_says_so():
    (found,) = check(NET.format("self.narrow(torch.cat([y, y], 1))  # warning: [channel-mismatch]"))
    assert "assuming that the input is a batch" in found.message


def test_only_a_whole_benchmark_is_judged_by_its_own_numbers():
    source = """
        class Model(nn.Module):
            def forward(self, x):
                batch, steps, width = x.shape
                return x * x.sum(2)  {}

        def get_inputs():
            return [torch.ones(3, 3, 3)]
        {}
    """
    check(source.format("# warning: [broadcast-mismatch]", ""))
    check(source.format("", "def get_init_inputs(): return []"))


def test_code_for_one_sequence_is_not_reported():
    source = """
        def encode(x):
            y, _ = nn.GRU(4, 8)(x)
            return torch.einsum({}
    """
    check(source.format('"td->d", y)'))
    check(source.format('"d->", y)  # error: [einsum-mismatch]'))

"""Values that only hold a place until other code replaces them."""

from snippets import check


def test_a_path_that_takes_the_length_of_none_ends():
    check("""
        def pick(x, chosen=None):
            x = x.view(2, 3)  # revealed: [2, 3]
            chosen = None
            if len(chosen) > 0:
                rows, width = x[chosen].shape
    """)


def test_a_cache_with_a_slot_for_each_layer():
    check("""
        def step(x, conv, cache, at):
            slot = at[0]
            if cache[slot] is not None:
                torch.cat([cache[slot][:, :, -1:], x], dim=2)
            cache[slot] = x
            at[0] += 1
            return conv(x)

        class Causal(nn.Module):
            def __init__(self):
                super().__init__()
                self.first, self.second = nn.Conv1d(3, 8, 1), nn.Conv1d(8, 8, 1)

            def forward(self, x, cache, at):
                assert x.shape[1:] == (3, 4)
                torch.cat([cache[at[0]], x], dim=2)
                at[0] += 1
                torch.cat([cache[at[0]], self.first(x)], dim=2)
                torch.cat([x, self.first(x)], dim=2)  # error: [join-mismatch]

            def fresh(self, count: int):
                cache, at = [None] * count, [0]
                return step(step(torch.ones(1, 3, 4), self.first, cache, at), self.second, cache, at)
    """)


def test_parts_that_a_default_of_zero_switches_off():
    check("""
        class Block(nn.Module):
            def __init__(self, width, extra: int = 0, enabled=(False, False)):
                super().__init__()
                self.enabled, self.pieces = enabled, 0
                if extra > 0:
                    self.project = nn.Linear(extra, width)

            def forward(self, x, more):
                return x if more is None else x + self.project(more)

            def grouped(self, x, weight):
                x.chunk(sum(self.enabled), 1)
                return F.conv1d(x, weight, groups=sum(self.enabled))

        class Head(nn.Module):
            def __init__(self):
                super().__init__()
                self.pieces = 0

            def split_into(self, pieces):
                self.pieces = pieces

            def in_pieces(self, x: torch.Tensor):
                return x.chunk(self.pieces)

        def none(x: torch.Tensor):
            return x.chunk(0)  # error: [split-mismatch]
    """)


def test_attributes_that_wait_for_another_method():
    check("""
        @triton.jit
        def kernel(y, GROUP: tl.constexpr):
            tl.store(y + tl.arange(0, GROUP), 1.0)

        class Cached(nn.Module):
            def __init__(self, width: int = -1):
                super().__init__()
                self.cache, self.group, self.width = torch.tensor([]), 0, width

            def forward(self, x):
                F.layer_norm(x, (self.width,))
                kernel[(self.cache.stride(1),)](x, self.group)

        torch.tensor([]).stride(1)  # error: [dim-out-of-range]
    """)


def test_a_size_that_has_to_be_given_defaults_to_minus_one():
    check("""
        class Head(nn.Module):
            def __init__(self, vocabulary: int = -1):
                super().__init__()
                self.out = nn.Linear(8, vocabulary)

            def forward(self, x):
                self.out(x).topk(3)
                torch.ones(2).topk(3)  # error: [index-out-of-range]
    """)


def test_the_shape_of_a_placeholder_is_not_unpacked():
    check("""
        class Attention(nn.Module):
            def __init__(self):
                super().__init__()
                self.cache = torch.tensor([])

            def forward(self, x):
                pages, size, heads, width = self.cache.shape
                per_page, per_slot, per_head, _ = self.cache.stride()

        pages, size = torch.ones(4).shape  # error: [unpack-count]
    """)


def test_defaults_that_disagree_are_reported_once():
    check("""
        class Gates(nn.Module):
            def __init__(self, wide=256, narrow=64):
                super().__init__()
                self.down = nn.Linear(wide, narrow)
                self.first, self.second = nn.Linear(wide, wide), nn.Linear(wide, wide)

            def forward(self, x):
                x = self.down(x)
                y = self.first(x)  # warning: [linear-mismatch]
                return y + self.second(x)
    """)


def test_a_marker_key_among_pairs_is_not_unpacked():
    check("""
        def rebuild(indices):
            hidden_library.drop_marker(indices)
            return [i + j for i, j in ("_num_sublists", (0, 1))]

        def wrong():
            return [i + j for i, j in ((0, 1, 2), (0, 1))]  # error: [unpack-count]
    """)

"""Shapes with a rank, an order or a size that the code leaves open."""

from snippets import check


def test_a_comparison_of_unknown_shape_is_still_a_mask():
    check("""
        def mark(ids, pad):
            ids.shape[1], ids.shape[-1]
            first = (ids == pad).int().argmax(1, keepdim=True)
            torch.where(torch.arange(8) < first, ids, 0)
            torch.where(first, ids, 0)  # error: [dtype-mismatch]
    """)


def test_a_view_whose_sizes_agree_only_by_an_unstated_fact():
    check("""
        def pool(x, side: int):
            frames, length, width = x.shape
            x = x.view(frames, side, side, -1).permute(0, 3, 1, 2).contiguous()
            y = x.permute(0, 2, 3, 1).view(frames, -1, width)  # revealed: [frames, length, width]
    """)


def test_an_order_of_dims_that_the_constructor_is_given():
    check("""
        class Turn(nn.Module):
            def __init__(self, perm):
                super().__init__()
                self.perm = perm

            def forward(self, x):
                batch, channels, height, width = x.shape
                torch.permute(x, (0, 1))  # error: [rank-mismatch]
                return torch.permute(x, self.perm)
    """)


def test_a_dim_read_from_the_front_that_is_also_the_last():
    check("""
        class Mix(nn.Module):
            def __init__(self, width):
                super().__init__()
                self.width, self.merge = width, nn.Linear(width, width)
                self.out = nn.Linear(2 * width, width)

            def forward(self, x):
                assert x.size(2) == self.width
                self.out(self.merge(x.new_ones(2, 3, self.width)))  # warning: [linear-mismatch]
                return self.out(torch.cat([x, self.merge(x)], dim=2))
    """)


def test_the_result_of_an_unknown_call_may_be_a_vector():
    check("""
        def best(scores, seen):
            top, _ = torch.relu(hidden_library.rank(scores)).topk(8)
            parts = torch.relu(seen())
            count = top.size(-1)  # revealed: 8
            return int(top[0]), torch.cat([parts + torch.ones(3), parts.sum(0) + torch.ones(5)])
    """)


def test_neighbouring_ends_bound_a_piece_that_is_not_empty():
    check("""
        def in_pieces(x, count: int):
            rows, width = x.shape
            ends = [i * rows // count for i in range(count + 1)]
            pieces = [x[a:b] for a, b in zip(ends[:-1], ends[1:])]
            y = torch.cat(pieces).reshape(rows, width)  # revealed: [rows, width]
    """)


def test_a_result_has_the_dtype_of_out():
    check("""
        y = torch.arange(1, 4, out=torch.empty(3)).mul_(math.pi)  # revealed: float32[3]
    """)


def test_a_shape_joined_from_slices_of_an_unknown():
    check("""
        def turn(x: torch.Tensor, target):
            x.reshape(target[-1:] + target[1:-1] + target[:1]).transpose(1, -1)
            x.reshape((6,)).transpose(1, -1)  # error: [dim-out-of-range]
    """)


def test_the_places_in_a_tensor_that_may_be_a_vector():
    check("""
        def fired(x: torch.Tensor, levels: torch.Tensor):
            levels.shape[0]
            places = torch.nonzero(levels > 0).dim()  # revealed: 2
            return x.index_select(0, torch.nonzero(levels > 0).squeeze(-1))
    """)


def test_a_norm_over_a_square():
    check("def normalise(x):\n    return nn.LayerNorm([5, 10, 10])(x)")
    check("nn.LayerNorm([5, 10, 10])(torch.ones(10, 10, 5))  # error: [channel-mismatch]")


def test_a_column_for_each_of_as_many_copies():
    check("""
        class Tournament(nn.Module):
            def __init__(self, depth):
                super().__init__()
                self.depth, self.delta = depth, nn.Parameter(torch.ones(depth, 1, depth))

            def forward(self, values):
                copies = values.unsqueeze(-2).repeat_interleave(self.depth, -2)
                y = self.delta @ copies[..., None]  # revealed: [..., depth, 1, 1]
    """)


def test_a_band_between_two_fractions_of_a_dim():
    check("""
        class Band(nn.Module):
            def __init__(self, bins: int, band):
                super().__init__()
                self.bins, self.conv = bins, nn.Conv1d(2, 2, 3)
                self.low, self.high = int(band[0] * bins), int(band[1] * bins)

            def forward(self, device):
                band = torch.ones(1, 2, self.bins, device=device)[:, :, self.low : self.high]
                y = self.conv(band)  # revealed: float32[1, 2, ?]
    """)


def test_features_of_one_step_of_decoding():
    check("""
        def step(x, state):
            batch, length, width = x.shape
            y = torch.cat([state.view(batch, 1, width), x], dim=-1)  # revealed: [batch, 1, 2·width]
    """)


def test_a_limit_that_is_negative_except_at_the_least_size_counts_from_the_end():
    check("""
    def trim(window: int):
        half = window // 2
        cut = torch.zeros(3 * half)[:-half]  # revealed: float32[2·(window//2)]
        torch.zeros(window - 1).copy_(torch.zeros(2 * window)[1 - window :])
    """)


def test_the_first_and_last_dim_of_an_unknown_rank_may_be_the_same():
    check("""
    def mark(lengths: torch.Tensor):
        ends = F.pad(lengths, (1, 0)).cumsum(0)[1:]
        torch.zeros(100)[ends] = lengths % 4
        ends - lengths % 4
        lengths = torch.ones(5).long()
        F.pad(lengths, (1, 0)).cumsum(0) - lengths % 4  # error: [broadcast-mismatch]
    """)

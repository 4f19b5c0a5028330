"""Code with no annotations: what it teaches, what it proves, and where nothing may be said."""

from snippets import check


def test_an_input_learns_its_rank_and_names():
    check("""
        def attend(x, heads: int, mask):
            B, T, C = x.shape
            q = x.view(B, T, heads, -1).transpose(1, 2)  # revealed: [B, heads, T, C//heads]
            scores = q @ q.mT + mask  # revealed: [B, heads, T, T]
            merged = (scores.softmax(-1) @ q).transpose(1, 2).flatten(2)  # revealed: [B, T, C]
            left, right = merged.chunk(2, dim=-1)
            whole = torch.cat([right, left], -1).float()  # revealed: float32[B, T, C]
            step = whole.contiguous().stride(0)  # revealed: T·C
    """)


def test_strides_of_an_unknown_layout_are_stable():
    check("""
        def wrapper(x):
            before = x.stride(-1)
            everything = (*x.stride(),)
            M, N = x.shape
            gap = x.t().stride(0) - before  # revealed: 0
            dense = x.contiguous().stride(0)  # revealed: N
    """)


def test_sizes_of_inputs_unify_freely_and_broadcasting_teaches_nothing():
    check("""
        def f(a, b):
            M, K = a.shape
            L, N = b.shape
            summed = a + b
            untaught = torch.zeros(M, L)  # revealed: float32[M, L]
            product = a @ b
            taught = torch.zeros(K, L)  # revealed: float32[K, K]
    """)


def test_constructor_sizes_warn_only_if_their_defaults_differ():
    check("""
        class Block(nn.Module):
            def __init__(self, dim=64, hidden=128, out=64):
                super().__init__()
                self.up, self.down = map(nn.Parameter, (torch.zeros(dim, hidden), torch.zeros(out, dim)))

            def forward(self, x):
                return x @ self.up @ self.down  # warning: [matmul-mismatch]

            def other(self, x):
                return x @ self.up.T @ self.down
    """)


def test_a_fault_that_one_size_escapes_is_a_warning():
    check("""
        def f(x):
            B, T, C = x.shape
            a = x[:, 1:] * x  # warning: [broadcast-mismatch]
            b = torch.stack([x[:, 1:], x])  # error: [join-mismatch]
            c = x.contiguous().transpose(1, 2).view(B, -1)  # warning: [view-not-contiguous]
            d = x.transpose(1, 2).view(B, -1)
    """)


def test_an_unknown_operand_adds_no_false_rank():
    check("""
        def f(mask, bias, index):
            shifted = mask + torch.zeros(1, 8, 1, 1)
            rows, columns = mask.shape
            wide = torch.zeros(5, 8) * bias
            B, T, C = wide.shape
            picked = torch.zeros(5, 8)[index]
            a, b, c = picked.shape
    """)


def test_a_field_named_like_a_method_is_not_a_tensor():
    check("""
        def f(args):
            y = torch.zeros(args.dim, args.size)  # revealed: float32[args.dim, args.size]
    """)


def test_an_axis_added_on_purpose_makes_no_accident():
    check("""
        def main():
            v = torch.zeros(8)
            a = v[:, None] - v
            b = (v.unsqueeze(1) * 2).float() - v
            c = torch.zeros(8, 3).sum(1, keepdim=True) + v
            d = torch.zeros(8, 3) @ torch.zeros(3, 1) - v  # warning: [accidental-outer-product]
    """)


def test_declared_sizes_may_differ():
    check("""
        def f(q: Float[Tensor, "b n d"], k: Float[Tensor, "b m d"]) -> Float[Tensor, "b n m"]:
            wrong = q @ k  # warning: [matmul-mismatch]
            return k @ q.mT  # warning: [annotation-mismatch]
    """)


def test_the_defaults_of_a_config_count():
    check("""
        from dataclasses import dataclass

        @dataclass
        class Config:
            width: int = 100
            heads: int = 8

        class Split(nn.Module):
            def __init__(self, config: Config):
                super().__init__()
                self.query, self.heads = nn.Linear(config.width, config.width), config.heads

            def forward(self, x):
                return self.query(x).unflatten(-1, (self.heads, -1))  # warning: [reshape-mismatch]
    """)


def test_a_placeholder_proves_nothing_once_another_method_may_have_replaced_it():
    check("""
        class Cache(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.fixed = torch.zeros(1), torch.zeros(1)

            def forward(self, x):
                self.table = x

            def corner(self):
                return self.table[0, 0]

            def wrong(self):
                return self.fixed[0, 0]  # error: [rank-mismatch]
    """)


def test_dims_counted_from_both_ends_may_be_the_same():
    check("""
        def starts(tokens):
            same = F.pad(tokens[:, 1:] == tokens[:, :-1], (1, 0))
            return tokens.masked_fill(same, 0)

        def sizes(x):
            rows, columns, last = x.shape[0], x.shape[1], x.shape[-1]
            return torch.mm(x, x.T)
    """)


def test_heads_are_taken_to_divide_the_width():
    check("""
        def f(x, dim: int, heads: int):
            B, T, _ = x.shape
            q, k, v = torch.zeros(B, T, 3 * dim).split(dim, dim=2)
            q = q.view(B, -1, heads, dim // heads)  # revealed: float32[B, T, heads, dim//heads]
    """)

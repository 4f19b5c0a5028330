"""Pairs that differ in one place: `«right¦wrong»`. A line's comment applies to the wrong one only."""

import re

import pytest

from snippets import check

PAIRS = {
    "a block size that the caller picks to fit": """
        @triton.jit
        def kernel(y, n, BLOCK: tl.constexpr):
            i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(y + i, 1.0, i < n)

        def run(n: int, given: int):
            block = «given¦64»
            kernel[(n // block,)](torch.empty(n), n, block)  # warning: [grid-mismatch]
    """,
    "a length that divides by way of a larger divisor": """
        @triton.jit
        def kernel(y, half):
            i = tl.program_id(0) * 16 + tl.arange(0, 16)
            tl.store(y + i, 1.0, i < half)

        def run(n: int):
            assert n % «32¦8» == 0
            kernel[(n // 32,)](torch.empty(n // 2), n // 2)  # warning: [grid-mismatch]
    """,
    "a length that is fixed wherever the store happens": """
        @triton.jit
        def kernel(ids, y, K: tl.constexpr, PADDED: tl.constexpr, FUSED: tl.constexpr):
            i = tl.arange(0, PADDED)
            tl.store(ids + tl.program_id(0) * K + i, 1, i < K)
            if FUSED:
                tl.store(y + tl.program_id(0) * K + i, 1.0)  # warning: [out-of-bounds]

        def run(m: int, k: int, fused: bool):
            assert not fused or «k¦m» == 8
            kernel[(m,)](torch.empty(m, k), torch.empty(m, k), k, triton.next_power_of_2(k), fused)
    """,
    "a buffer that is None until other code sets it": """
        @triton.jit
        def kernel(y):
            tl.atomic_add(y, 1)  # error: [block-dtype]

        class Target:
            def __init__(self):
                self.total = None

            def launch(self):
                kernel[(1,)](self.total)

        def prepare(target):
            target.«total¦other» = torch.zeros(1)
    """,
    "one grid axis for all tiles": """
        @triton.jit
        def kernel(y, M, N):
            pid, across = tl.program_id(0), tl.cdiv(N, 16)
            m = (pid // across * 16 + tl.arange(0, 16))[:, None]
            n = (pid % across * 16 + tl.arange(0, 16))[None, :]
            tl.store(y + m * N + n, 1.0, (m < M) & (n < N))

        kernel[(«5 * 4¦5 + 4»,)](torch.empty(70, 50), 70, 50)  # warning: [grid-mismatch]
    """,
    "batch and heads against an axis of unknown length": """
        @triton.jit
        def kernel(y, starts, T, H):
            b, h = tl.program_id(1) // H, tl.program_id(1) % H
            tl.store(y + (b * T + tl.load(starts + tl.program_id(0))) * H + h, 1.0)

        def run(y, starts):
            B, T, H = y.shape
            count = (starts >= 0).sum().item()
            kernel[«count, B * H¦B * H, count»](y, starts, T, H)  # warning: [grid-mismatch]
    """,
    "a mask on the lane alone is not the grid's fault": """
        @triton.jit
        def kernel(y, n):
            lane = tl.arange(0, 32)
            i = tl.program_id(0) * 32 + lane
            tl.store(y + i, 1.0, «i¦lane» < n)  # error: [out-of-bounds]

        kernel[(4,)](torch.empty(100), 100)
    """,
    "a row that the data picks": """
        @triton.jit
        def kernel(ids, table, y):
            d = tl.arange(0, 32)
            row = tl.load(table + tl.load(ids) * 20 + d«, d < 20¦»)  # warning: [out-of-bounds]
            tl.store(y + d, row, d < 20)

        kernel[(1,)](torch.tensor([9]), torch.ones(10, 20), torch.empty(20))
    """,
    "a step by the other stride": """
        @triton.jit
        def kernel(x, y, rows, columns):
            p = x + tl.arange(0, 16)[:, None] * rows + tl.arange(0, 32)[None, :] * columns
            total = 0.0
            for _ in range(4):
                total += tl.sum(tl.load(p))  # warning: [wrong-stride]
                p += 16 * «rows¦columns»
            tl.store(y, total)

        kernel[(1,)](torch.ones(64, 32), torch.empty(1), 32, 1)
    """,
    "a store that stays put": """
        @triton.jit
        def kernel(y, T):
            p = y + tl.program_id(0) * T * 16 + tl.arange(0, 16)
            for t in range(T):
                tl.store(p, t)  # warning: [pointer-not-advanced]
                «p += 16¦pass»

        kernel[(2,)](torch.empty(2, 7, 16), 7)
    """,
    "a twin that moves backwards": """
        @triton.jit
        def kernel(x, y, T, D: tl.constexpr):
            last = (tl.program_id(0) * T + T - 1) * D + tl.arange(0, D)
            px, py = x + last, y + last
            for _ in range(T):
                tl.store(py, tl.load(px))  # warning: [pointer-not-advanced]
                py -= D
                «px -= D¦pass»

        def run(x, y):
            kernel[(x.shape[0],)](x, y, x.shape[1], x.shape[2])
    """,
    "padded keys in attention": """
        @triton.jit
        def kernel(k, y, T):
            n, d = tl.arange(0, 32), tl.arange(0, 16)
            keys = tl.load(k + n[:, None] * 16 + d[None, :], n[:, None] < T, 0.0)
            scores = tl.dot(tl.full((16, 16), 1.0, tl.float32), keys.T)
            «scores = tl.where(n[None, :] < T, scores, -1e9)¦pass»
            tl.store(y + d, tl.sum(tl.exp(scores), 1))  # warning: [padding-in-reduction]

        kernel[(1,)](torch.ones(20, 16), torch.empty(16), 20)
    """,
    "a running maximum": """
        @triton.jit
        def kernel(x, y, n):
            top = tl.full([32], -math.inf, tl.float32)
            for start in range(0, n, 32):
                i = start + tl.arange(0, 32)
                top = tl.maximum(top, tl.load(x + i, i < n, «-1e9¦0.0»))  # warning: [padding-in-reduction]
            tl.store(y, tl.max(top))

        kernel[(1,)](torch.randn(50), torch.empty(1), 50)
    """,
    "a block of ids into a large table": """
        @triton.jit
        def kernel(table, ids, y, stride):
            i = tl.arange(0, 2)
            starts = tl.load(ids + i)«.to(tl.int64)¦» * stride  # warning: [offset-overflow]
            tl.store(y + i, tl.load(table + starts))

        kernel[(1,)](torch.empty(40000, 2**16), torch.ones(2, dtype=torch.int32), torch.empty(2), 2**16)
    """,
    "a descriptor from the host": """
        from triton.tools.tensor_descriptor import TensorDescriptor

        @triton.jit
        def kernel(a, y):
            tile = a.load([0, 0])
            tl.store(y, tl.sum(tl.dot(tile, tile«.T¦»)))  # error: [dot-shape-mismatch]

        kernel[(1,)](TensorDescriptor.from_tensor(torch.ones(64, 48), [32, 16]), torch.empty(1))
    """,
    "an option that every config sets": """
        @triton.autotune([triton.Config({}), triton.Config({}, num_stages=2)], key=[])
        @triton.jit
        def kernel(y):
            tl.store(y, 1.0)

        kernel[(1,)](torch.empty(1)«¦, num_warps=8»)  # error: [launch-arguments]
    """,
}

ROW = """
@triton.jit
def kernel(x, y, n):
    i = tl.arange(0, 32)
    v = tl.load(x + i, i < n, {other})
    {line}

kernel[(1,)](torch.randn(20), torch.empty(32), 20)
"""
PADDED = "  # warning: [padding-in-reduction]"
LINES = [
    ("«-1e4¦0.0»", "tl.store(y, tl.sum(tl.exp(v - tl.max(v))))" + PADDED),
    ("0.0", "tl.store(y, tl.sum(«tl.where(i < n, tl.exp(v - tl.max(v)), 0)¦tl.sigmoid(v)»))" + PADDED),
    ("«1.0¦0.0»", "tl.store(y, tl.sum(tl.log(v)))" + PADDED),
    ("«¦-»math.inf", "tl.store(y, tl.argmin(v, 0))" + PADDED),
    ("«-math.inf¦0.0»", "tl.store(y + i, tl.softmax(v))" + PADDED),
    ("0.0", "tl.store(y + i, v, (i > 2) & «(i < n)¦i < n»)  # warning: [mask-precedence]"),
    ("0.0", "tl.store(y + i, v, «(i > 2)¦i > 2» & (i < n))  # warning: [mask-precedence]"),
    ("0.0", "tl.store(y, «v.sum()¦v.mean()»)  # error: [kernel-undefined-name]"),
    ("0.0", "«v = tl.where(i == 0, 1.0, v)¦v[0] = 1.0»  # error: [block-indexing]"),
    ("0.0", "tl.store(y, «tl¦triton».cdiv(n, 8))  # error: [kernel-host-call]"),
]
PAIRS |= {line.partition("  #")[0]: ROW.format(other=other, line=line) for other, line in LINES}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_wrong_one_is_reported(name):
    right, wrong = (re.sub("«(.*?)¦(.*?)»", side, PAIRS[name]) for side in (r"\1", r"\2"))
    check(re.sub("  # .*", "", right))
    assert check(wrong)


def test_a_descriptor_that_a_hook_resizes_is_unknown():
    check("""
        from triton.tools.tensor_descriptor import TensorDescriptor

        def resize(arguments):
            arguments["a"].block_shape = [16, 16]

        @triton.autotune([triton.Config({}, pre_hook=resize)], key=[])
        @triton.jit
        def kernel(a):
            a.store([0, 0], tl.zeros((16, 16), tl.float32))

        kernel[(1,)](TensorDescriptor.from_tensor(torch.ones(32, 32), [8, 8]))
    """)

"""Memory faults of launchers that are given no sizes. Pairs differ in one place: `«right¦wrong»`."""

import re

import pytest

from kernelsight import Workspace
from snippets import write_project

RULES = ("out-of-bounds", "wrong-stride")
VECTOR = """
    @triton.jit
    def kernel(x, y, n, BLOCK: tl.constexpr):
        lane = tl.arange(0, BLOCK)
        i = tl.program_id(0) * BLOCK + lane
        {body}

    def run(x):
        x = x.contiguous()
        (n,) = x.shape
        y = torch.empty({length})
        {guard}
        kernel[(triton.cdiv(n, 64),)](x, y, n, BLOCK=64)
"""
TILES = """
    @triton.jit
    def kernel(x, y, M, N, x_row, y_row, B: tl.constexpr):
        m = tl.program_id(0) * B + tl.arange(0, B)
        n = tl.program_id(1) * B + tl.arange(0, B)
        inside = (m[:, None] < M) & (n[None, :] < N)
        {body}

    def run(x, y):
        M, N = x.shape
        assert y.shape == x.shape
        kernel[(triton.cdiv(M, 16), triton.cdiv(N, 16))](x, y, M, N, x.stride(0), y.stride(0), B=16)
"""
HEADS = """
    @triton.jit
    def kernel(q, o, T, H, G, K: tl.constexpr):
        chunk, both = tl.program_id(0), tl.program_id(1)
        base = (both // {heads} * T * H + both % {heads}) * K
        t, k = chunk * 32 + tl.arange(0, 32), tl.arange(0, K)
        at = base + t[:, None] * H * K + k[None, :]
        tile = tl.load(q + at, t[:, None] < T, 0.0)
        {body}
        tl.store(o + at, tile, t[:, None] < T)

    def run(q, groups):
        B, T, H, K = q.shape
        kernel[(triton.cdiv(T, 32), B * H)](q, torch.empty_like(q), T, H, groups.shape[0], K)
"""


def vector(body, length="n", guard="pass"):
    return VECTOR.format(body=body, length=length, guard=guard)


def heads(body="pass", split="H"):
    return HEADS.format(body=body, heads=split)


PAIRS = {
    "a load beside a masked store": (
        vector("tl.store(y + i, tl.load(x + i«, i < n¦»), i < n)"),
        "warning: reads past an axis of `x` unless n is a multiple of 64, as for n=65",
    ),
    "a grid that rounds up, and no mask": (
        vector("tl.store(y + i, tl.load(x + i))", guard="«assert n % 64 == 0¦pass»"),
        "warning: writes past an axis of `y` unless n is a multiple of 64",
    ),
    "a buffer that is padded to whole tiles": (
        vector("tl.store(y + i, tl.load(x + i, i < n))", length="«triton.cdiv(n, 64) * 64¦n»"),
        "warning: writes past an axis of `y`",
    ),
    "an atomic that adds the padding's zeros": (
        vector("tl.atomic_add(y + i, tl.load(x + i, i < n, 0.0)«, i < n¦»)"),
        "hint: updates past an axis of `y`",
    ),
    "a mask that lets one more through": (
        vector("tl.store(y + i, 1.0, i «<¦<=» n)"),
        "warning: writes past an axis of `y`",
    ),
    "a mask that leaves out the start": (
        vector("tl.store(y + i, 1.0, «i¦lane» < n)"),
        "warning: writes past an axis of `y`",
    ),
    "no lower bound": (
        vector("tl.store(y + i, tl.load(x + i - 1, «(i > 0) & ¦»(i < n)), i < n)"),
        "warning: reads element -1 of `x`",
    ),
    "one partial sum too few": (
        vector("tl.store(y + tl.program_id(0), tl.sum(tl.load(x + i, i < n, 0.0)))", "«(n + 63)¦n» // 64"),
        "warning: `y` has no room for the last tile unless n is a multiple of 64, as for n=65",
    ),
    "a program id that is not scaled": (
        vector("tl.store(y + «i¦tl.program_id(0) + lane», 1.0, «i¦tl.program_id(0) + lane» < n)"),
        "warning: counts blocks of 64",
    ),
    "lanes that end where the row does": (
        """
        @triton.jit
        def kernel(y, W, B: tl.constexpr):
            w = «W - B + ¦»tl.arange(0, B)
            tl.store(y + tl.program_id(0) * W + w, 1.0, w >= 0)

        def run(x):
            rows, W = x.shape
            kernel[(rows,)](torch.empty(rows, W), W, triton.next_power_of_2(W))
        """,
        "warning: writes past an axis of `y` unless W is a power of 2, as for W=19",
    ),
    "a loop over whole tiles": (
        """
        @triton.jit
        def kernel(x, y, n):
            total = tl.zeros([32], tl.float32)
            for start in range(0, n, 32):
                total += tl.load(x + tl.program_id(0) * n + start + tl.arange(0, 32))
            tl.store(y + tl.program_id(0), tl.sum(total))

        def run(x):
            rows, n = x.shape
            «assert n % 32 == 0¦pass»
            kernel[(rows,)](x, torch.empty(rows), n)
        """,
        "hint: reads past an axis of `x` unless n is a multiple of 32, as for n=33",
    ),
    "one grid axis for all tiles": (
        """
        @triton.jit
        def kernel(y, M, N):
            pid, across = tl.program_id(0), tl.cdiv(N, 16)
            m = (pid // across * 16 + tl.arange(0, 16))[:, None]
            n = (pid % across * 16 + tl.arange(0, 16))[None, :]
            tl.store(y + m * N + n, 1.0, «(m < M) & ¦»(n < N))

        def run(x):
            M, N = x.shape
            kernel[(triton.cdiv(M, 16) * triton.cdiv(N, 16),)](torch.empty(M, N), M, N)
        """,
        "hint: writes past the end of `y` unless M is a multiple of 16, as for M=17",
    ),
    "a packed sequence": (
        """
        @triton.jit
        def kernel(x, y, cu_seqlens):
            first = tl.load(cu_seqlens + tl.program_id(0))
            length = tl.load(cu_seqlens + tl.program_id(0) + 1) - first
            for start in range(0, length, 32):
                t = start + tl.arange(0, 32)
                tl.store(y + first + t, tl.load(x + first + t, t < length)«, t < length¦»)

        def run(x, cu_seqlens):
            kernel[(len(cu_seqlens) - 1,)](x, torch.empty_like(x), cu_seqlens)
        """,
        "warning: writes past an axis of `y` unless each sequence's length is a multiple of 32",
    ),
    "a scratch buffer with the other axis": (
        """
        @triton.jit
        def kernel(x, sums, N, B: tl.constexpr):
            i = tl.arange(0, B)
            tl.store(sums + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * N + i, i < N, 0.0)))

        def run(x):
            M, N = x.shape
            kernel[(M,)](x, torch.empty(«M¦N»), N, triton.next_power_of_2(N))
        """,
        "warning: `sums` is sized by N where the kernel goes by M",
    ),
    "a block pointer that checks one axis": (
        TILES.format(
            body="""place = (tl.program_id(0) * B, tl.program_id(1) * B)
        tile = tl.load(tl.make_block_ptr(x, (M, N), (x_row, 1), place, (B, B), (1, 0)), boundary_check=(0, 1))
        out = tl.make_block_ptr(y, (M, N), (y_row, 1), place, (B, B), (1, 0))
        tl.store(out, tile, boundary_check=(0,« 1¦»))"""
        ),
        "warning: writes past an axis of `y` unless N is a multiple of 16, as for N=17",
    ),
    "a mask that lies across its offsets": (
        TILES.format(
            body="tl.store(y + m[:, None] * y_row + n[None, :], 1.0, «inside¦inside.T»)",
        ),
        "warning: tests the rows of `y` along its columns",
    ),
    "the stride of another tensor": (
        TILES.format(
            body="""tile = tl.load(x + m[:, None] * x_row + n[None, :], inside)
        tl.store(y + m[:, None] * «y_row¦x_row» + n[None, :], tile, inside)"""
        ),
        "warning: `y` is walked with x",
    ),
    "a start that is not scaled": (
        TILES.format(
            body="""rows = tl.program_id(0) * B« * y_row¦» + tl.arange(0, B) * y_row
        tl.store(y + rows[:, None] + n[None, :], 1.0, inside)"""
        ),
        "warning: the block's start is multiplied by 1",
    ),
    "the last row of a chunk": (
        heads("tile += tl.load(q + base + («min(chunk * 32 + 32, T)¦chunk * 32 + 32» - 1) * H * K + k)"),
        "warning: reads past an axis of `q` unless T is a multiple of 32, as for T=33",
    ),
    "a loop over the rows of a chunk": (
        heads(
            """for row in range(«min(32, T - chunk * 32)¦32»):
            tile += tl.load(q + base + (chunk * 32 + row) * H * K + k)"""
        ),
        "warning: reads past an axis of `q` unless T is a multiple of 32, as for T=33",
    ),
    "two strides for one axis": (
        heads("tile += tl.load(q + base + chunk * 32 * «H * ¦»K + k)"),
        "warning: steps along an axis of `q` by K",
    ),
    "a program id split by another size": (heads(split="«H¦G»"), "warning: is split by"),
}


def found_in(path):
    """Without the note that a caller's tensor may be a view, which is another check's."""
    findings = Workspace(path.parent, editor=True).check(path)
    assert not findings.internal_errors, findings.internal_errors[0].traceback
    ours = [each for each in findings.diagnostics if each.rule in RULES]
    return [each for each in ours if "is walked as if" not in each.message]


def written(folder, name, side):
    return write_project(folder / str(side), re.sub("«(.*?)¦(.*?)»", rf"\{side}", PAIRS[name][0]))


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_wrong_one_is_reported(name, tmp_path):
    severity, _, words = PAIRS[name][1].partition(": ")
    (found,) = found_in(written(tmp_path, name, 2))
    assert words in found.message
    assert (found.severity, found.witness is not None) == (severity, True)
    assert found_in(written(tmp_path, name, 1)) == []


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("a load beside a masked store", "tl.load(x + i, mask=i < n, other=0)"),
        ("a grid that rounds up, and no mask", "    assert n % 64 == 0\n    kernel["),
    ],
)
def test_the_quick_fix_removes_the_finding(name, added, tmp_path):
    path = written(tmp_path, name, 2)
    (found,) = found_in(path)
    (edit,) = found.fix.edits
    lines, row, column = path.read_text().split("\n"), edit.span.line - 1, edit.span.column - 1
    lines[row] = lines[row][:column] + edit.text + lines[row][column:]
    path.write_text("\n".join(lines))
    assert added in path.read_text()
    assert found_in(path) == []

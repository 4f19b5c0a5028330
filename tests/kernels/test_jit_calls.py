"""Jit functions that call one another, within a file and across files."""

import pytest

TILES = """
    WIDTH = tl.constexpr(8)

    @triton.jit
    def tile(x, ROWS: tl.constexpr, COLUMNS: tl.constexpr = WIDTH):
        return tl.load(x + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :])

    @triton.jit
    def moments(block):
        return tl.sum(block, 1), tl.sum(block * block, 0)

    def on_host(block):
        return block
"""

MAIN = """
    {imports}

    @triton.jit
    def kernel(x, BLOCK: tl.constexpr):
        {body}

    def main():
        kernel[(1,)](torch.ones(256), 16)
"""


@pytest.mark.parametrize(
    ("imports", "name"),
    [
        ("from blocks.tiles import tile", "tile"),
        ("from blocks.tiles import tile as fetch", "fetch"),
        ("from blocks.tiles import *", "tile"),
        ("from blocks import exported", "exported"),
        ("from blocks import tiles", "tiles.tile"),
        ("import blocks.tiles", "blocks.tiles.tile"),
    ],
)
def test_a_shape_comes_back_from_another_file(judged, imports, name):
    others = {"blocks__tiles": TILES, "blocks__init": "from .tiles import tile as exported"}
    body = f"block = {name}(x, BLOCK).to(tl.float16)  # revealed: float16[BLOCK, 8]"
    judged(MAIN.format(imports=imports, body=body), **others)
    body = f"block = {name}(x, BLOCK) + tl.arange(0, 4)  # error: [block-shape-mismatch]"
    judged(MAIN.format(imports=imports, body=body), **others)


@pytest.mark.parametrize(
    "body",
    [
        "rows, columns = moments(tile(x, BLOCK).to(tl.int64))  # revealed: int64[8]",
        "block = tile(x, COLUMNS=2 * WIDTH, ROWS=BLOCK // 2).to(tl.int8)  # revealed: int8[BLOCK//2, 16]",
        "block = tile(x)  # error: [kernel-call-arguments]",
        "block = tile(x, BLOCK, COLS=4)  # error: [kernel-call-arguments]",
        "block = tile(x, 24)  # error: [block-not-power-of-two]",
        "block = tile(x, tl.program_id(0))  # error: [constexpr-required]",
        "sums = moments(tl.arange(0, BLOCK))  # error: [block-axis]",
        "a, b, c = moments(tile(x, BLOCK))  # error: [unpack-count]",
        "block = on_host(tile(x, BLOCK))  # error: [kernel-host-call]",
    ],
)
def test_a_fault_in_another_file_is_reported_at_the_call(judged, body):
    judged(MAIN.format(imports="from tiles import *", body=body), tiles=TILES)


@pytest.mark.parametrize(("size", "mark"), [(16, ""), (12, "  # error: [block-not-power-of-two]")])
def test_a_kernel_of_another_file_is_checked_at_its_launch(judged, size, mark):
    judged(f"from tiles import *\ndef main():\n    fill[(1,)](torch.ones(256), {size}){mark}", tiles=FILL)


FILL = """
    @triton.jit
    def fill(x, BLOCK: tl.constexpr):
        tl.store(x + tl.arange(0, BLOCK), 0)
"""


@pytest.mark.parametrize(("axis", "mark"), [(0, ""), (1, "  # error: [block-axis]")])
def test_a_helper_can_be_a_constexpr_argument(judged, axis, mark):
    judged(f"""
        @triton.jit
        def total(block):
            return tl.sum(block, 0)

        @triton.jit
        def kernel(x, REDUCE: tl.constexpr):
            tl.store(x, tl.max(REDUCE(tl.zeros((4, 8), tl.float32)), {axis})){mark}

        def main():
            kernel[(1,)](torch.ones(4), total)
    """)

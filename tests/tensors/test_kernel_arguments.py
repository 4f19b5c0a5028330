"""Layouts and contents of tensors that kernels are given."""

from snippets import check


def test_a_flat_copy_into_the_transpose_of_a_column_major_buffer():
    source = """
        @triton.jit
        def copy(x, y, n):
            i = tl.arange(0, 64)
            tl.store(y + i, tl.load(x + i, mask=i < n), mask=i < n)  {mark}

        copy[(1,)](torch.ones(4, 8), torch.empty(4, 8){})
    """
    check(source.format(".t(), 32", mark=""))
    check(source.format(".t(), 33", mark="# error: [out-of-bounds]"))


def test_whole_tiles_stepping_back_from_the_ragged_one():
    source = """
        @triton.heuristics(hidden_library.tiles())
        @triton.jit
        def kernel(y, N, TILE: tl.constexpr):
            y += tl.program_id(0) * N
            last = tl.cdiv(N, TILE) * TILE - TILE
            i = tl.arange(0, TILE)
            tl.load(y + i, i < N)  {mark}
            for back in range(TILE, N, TILE):
                tl.store(y + last - back + tl.arange(0, TILE), 2.0)

        def run(y):
            M, N = y.shape
            kernel[{})
    """
    check(source.format("(M,)](torch.empty(M, N), N", mark=""))
    check(source.format("(3,)](torch.empty(2, 64), 64, TILE=64", mark="# error: [out-of-bounds]"))


def test_an_axis_along_which_the_data_picks():
    source = """
        @triton.jit
        def kernel(scales, experts):
            n = tl.arange(0, 64)
            for group in range(4):
                tl.load(scales + tl.load(experts) * 64 + n + group, n < 64)  {mark}

        kernel[(1,)](torch.ones(4, 64), torch.zeros(1, dtype={}))
    """
    check(source.format("torch.int32", mark=""))
    check(source.format("torch.float32", mark="# error: [block-dtype]"))

"""Calls drawn from a launcher's source are valid, varied, and shrink."""

from itertools import pairwise

import pytest

from kernelsight.checking import Analyser
from kernelsight.fuzz.kernels.drawing import draw, simpler
from kernelsight.fuzz.kernels.planning import families_of
from kernelsight.results import UsageError
from kernelsight.source.index import Index

SOURCE = '''
import torch
import triton
import triton.language as tl

@triton.jit
def scale_kernel(x, w, y, width, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + cols
    live = cols < width
    tl.store(y + at, tl.load(x + at, mask=live) * tl.load(w + cols, mask=live), mask=live)

def scale(x, w, twice=False, gain=3.0):
    rows, width = x.shape
    assert width % 3 == 0 and rows <= width
    assert x.dtype in (torch.float32, torch.bfloat16)
    y = torch.empty_like(x)
    scale_kernel[(rows,)](x, w, y, width, triton.next_power_of_2(width))
    return y * gain if twice else y

def documented(x, w):
    """Scales x (rows, width) by w (1, width)."""
    scale_kernel[(x.shape[0],)](x, w, torch.empty_like(x), x.shape[1], triton.next_power_of_2(x.shape[1]))

def plain(x, w):
    assert w.shape == (1, 1, x.shape[1])
    return x * w[0]

@triton.jit
def add_kernel(x, other, stride, WIDTH: tl.constexpr):
    tl.static_assert(WIDTH >= 8)
    at = tl.program_id(0) * stride + tl.arange(0, WIDTH)
    tl.store(x + at, tl.load(x + at) + tl.load(other + at))

def add(x, other):
    rows, width = x.shape
    assert rows > 0 and other.is_contiguous()
    add_kernel[(rows,)](x, other.view(-1, width), width, width)

@triton.jit
def place_kernel(table, where, rows, WIDTH: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, WIDTH)
    tl.store(table + tl.load(where + row) * WIDTH + cols, tl.load(rows + row * WIDTH + cols))

def place(table, where, rows):
    entries, width = table.shape
    (count,) = where.shape
    assert rows.shape == (count, width)
    place_kernel[(count,)](table, where, rows, width)

@triton.jit
def sum_kernel(x, edges, y):
    row, total = tl.program_id(0), 0.0
    for at in range(tl.load(edges + row), tl.load(edges + row + 1)):
        total += tl.load(x + at)
    tl.store(y + row, total)

def sums(x, cu_seqlens):
    (total,), count = x.shape, cu_seqlens.shape[0] - 1
    assert cu_seqlens.dim() == 1
    sum_kernel[(count,)](x, cu_seqlens, x.new_empty(count))
'''


@pytest.fixture
def families(tmp_path):
    path = tmp_path / "subject.py"
    path.write_text(SOURCE)
    index = Index(tmp_path, None)

    def of(name, *inputs, against=None):
        return families_of(Analyser(index), index.module_at(path), name, inputs, against and (path, against))

    return of


def calls(families):
    return [dict(draw(families, seed).trial.arguments) for seed in range(120)]


def test_calls_meet_the_asserts_and_fit_the_walks(families):
    for call in calls(families("scale")):
        rows, width = call["x"].shape
        assert width % 3 == 0 and rows <= width
        assert call["w"].shape == (width,)


def test_everything_that_is_admitted_varies(families):
    drawn = calls(families("scale"))
    tensors = [call["x"] for call in drawn]
    assert {each.dtype for each in tensors} == {"float32", "bfloat16"}
    assert {each.contents.kind for each in tensors} == {"random", "large", "very negative", "zero"}
    assert {call.get("twice", False) for call in drawn} == {False, True}
    assert {call.get("gain", 3.0) for call in drawn} == {3.0, 1.5}
    assert {0, 1} <= {each.strides[0] for each in tensors if each.strides}
    assert min(each.shape[0] for each in tensors) == 1
    assert max(each.shape[1] for each in tensors) > 500


def test_a_shape_is_a_guess_unless_the_docstring_or_the_reference_gives_it(families):
    assert draw(families("scale"), 0).guessed == ("w",)
    for found, leading in (families("documented"), (1,)), (families("scale", against="plain"), (1, 1)):
        assert draw(found, 0).guessed == ()
        assert all(call["w"].shape == (*leading, call["x"].shape[1]) for call in calls(found))


def test_a_viewed_argument_covers_its_walk_and_static_asserts_hold(families):
    for call in calls(families("add")):
        assert call["other"].shape == call["x"].shape and call["other"].strides is None
        assert call["x"].shape[1] in {2**power for power in range(3, 13)}


def test_indices_that_scatter_are_distinct_and_in_range(families):
    drawn = calls(families("place"))
    for call in drawn:
        indices = call["where"].contents.values
        assert len(set(indices)) == call["rows"].shape[0]
        assert min(indices) >= 0 and max(indices) < call["table"].shape[0]
    assert any(call["table"].shape[0] > call["rows"].shape[0] for call in drawn)


def test_offsets_are_ragged_and_end_with_their_tensor(families):
    spreads = set()
    for call in calls(families("sums")):
        edges = call["cu_seqlens"].contents.values
        lengths = [end - start for start, end in pairwise(edges)]
        assert (edges[0], edges[-1]) == (0, call["x"].shape[0]) and min(lengths) > 0
        spreads.add(max(lengths) - min(lengths))
    assert max(spreads) > 10


def test_an_input_narrows_the_calls_and_a_kernel_names_its_launcher(families):
    found = families("scale_kernel", "x: bfloat16[R, 12]")
    assert {each.entry for each in found} == {"scale"}
    assert {(call["x"].dtype, call["x"].shape[1]) for call in calls(found)} == {("bfloat16", 12)}
    with pytest.raises(UsageError, match="no parameter 'z'"):
        families("scale", "z: float32[2]")


def test_shrinking_ends_at_the_smallest_valid_call_that_still_fails(families):
    found = families("scale")

    def fails(case):
        return dict(case.trial.arguments)["x"].shape[0] >= 4

    for case in filter(fails, (draw(found, seed) for seed in range(40))):
        while smaller := next(filter(fails, simpler(found, case)), None):
            case = smaller
        x = dict(case.trial.arguments)["x"]
        assert (x.shape, x.dtype, x.strides, x.contents.kind) == ((4, 6), "float32", None, "random")

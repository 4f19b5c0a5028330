"""How the programs of a launch share their work: races, memory left unwritten, and recompilation."""

import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from kernelsight import Workspace
from snippets import write_project

RULES = ("program-race", "uninitialised-memory", "recompilation", "grid-mismatch")


def findings(source):
    with tempfile.TemporaryDirectory() as folder:
        found = Workspace(Path(folder), editor=True).check(write_project(folder, dedent(source)))
    assert not found.internal_errors, found.internal_errors[0].traceback
    return [each for each in found.diagnostics if each.rule in RULES]


def verdicts(source):
    return [f"{each.severity} {each.rule}" for each in findings(source)]


SPLIT = """
    @triton.jit
    def kernel(x, scale, out, rows, width, B: tl.constexpr):
        row, part = {ids}
        c = part * B + tl.arange(0, B)
        v = tl.load(x + row * width + c, mask=c < width, other=0.0)
        {store}

    def run(x, scale, out):
        rows, width = x.shape
        parts = triton.cdiv(width, 64)
        {stated}
        kernel[{grid}](x, scale, out, rows, width, B=64)
"""
TWO_AXES = {"ids": "tl.program_id(0), tl.program_id(1)", "grid": "rows, parts", "stated": ""}
ONE_AXIS = {
    "ids": "tl.program_id(0) // tl.cdiv(width, B), tl.program_id(0) % tl.cdiv(width, B)",
    "grid": "(rows * parts,)",
    "stated": "",
}


@pytest.mark.parametrize("layout", [TWO_AXES, ONE_AXIS], ids=["two axes", "one axis"])
@pytest.mark.parametrize(
    ("store", "expected"),
    [
        ("tl.store(out + row, tl.sum(v))", ["warning program-race"]),
        ("tl.store(out + row, tl.load(out + row) + 1)", ["warning program-race"]),
        ("tl.store(out + row, tl.load(scale + row))", ["hint program-race"]),
        ("v = tl.load(scale + row); tl.store(out + row, v)", ["hint program-race"]),
        ("tl.store(out + row, tl.sum(v), mask=part == 0)", []),
        ("tl.store(out + part * rows + row, tl.sum(v))", []),
        ("tl.atomic_add(out + row, tl.sum(v))", []),
        ("tl.store(x + row * width + c, v * 2, mask=c < width)", []),
    ],
)
def test_programs_that_split_a_row(layout, store, expected):
    assert verdicts(SPLIT.format(store=store, **layout)) == expected


def test_one_part_cannot_race():
    source = SPLIT.format(store="tl.store(out + row, tl.sum(v))", **TWO_AXES | {"stated": "assert {}"})
    assert verdicts(source.format("width <= 64")) == []
    (found,) = findings(source.format("width <= 128"))
    assert found.witness.symptom.programs[0][1] != found.witness.symptom.programs[1][1]
    assert 64 < dict(found.witness.trials[0].arguments)["x"].shape[1] <= 128


@pytest.mark.parametrize(("target", "expected"), [("x", ["warning program-race"]), ("y", [])])
def test_a_shift_in_place_reads_what_a_neighbour_writes(target, expected):
    source = f"""
        @triton.jit
        def kernel(x, y, n):
            i = tl.program_id(0) * 32 + tl.arange(0, 32)
            tl.store(y + i, tl.load(x + i + 1, mask=i + 1 < n), mask=i < n)

        def run(x):
            (n,) = x.shape
            y = torch.empty_like(x)
            kernel[(triton.cdiv(n, 32),)](x, {target}, n)
    """
    assert verdicts(source) == expected


PARTIALS = """
    @triton.jit
    def kernel(x, partial, n, share):
        worker = tl.program_id(0)
        if {leaves}:
            return
        tl.store(partial + worker, tl.load(x + worker * share, mask=worker * share < n, other=0.0))

    def run(x, workers: int):
        (n,) = x.shape
        partial = torch.{make}(workers)
        {before}
        kernel[(workers,)](x, partial, n, triton.cdiv(n, workers))
        return {result}
"""
EARLY = {"leaves": "worker * share >= n", "make": "empty", "before": "", "result": "partial.sum()"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["warning uninitialised-memory"]),
        ({"result": "partial"}, ["hint uninitialised-memory"]),
        ({"make": "zeros"}, []),
        ({"before": "partial.zero_()"}, []),
        ({"before": "partial[1:] = 0"}, []),
        ({"before": "unknown.fill(partial)"}, []),
        ({"result": "partial[:1].sum()"}, []),
        ({"leaves": "worker >= tl.num_programs(0)"}, []),
    ],
)
def test_workers_that_return_early(change, expected):
    assert verdicts("    import unknown\n" + PARTIALS.format(**EARLY | change)) == expected


def test_the_witness_has_a_worker_with_no_share():
    (found,) = findings(PARTIALS.format(**EARLY))
    arguments = dict(found.witness.trials[0].arguments)
    (n,), workers = arguments["x"].shape, arguments["workers"]
    assert (workers - 1) * -(-n // workers) >= n
    assert [edit.text for edit in found.fix.edits] == ["zeros"]


@pytest.mark.parametrize("update", ["tl.atomic_add(y, v)", "tl.store(y, tl.load(y) + v)"])
@pytest.mark.parametrize(("make", "expected"), [("empty", ["warning uninitialised-memory"]), ("zeros", [])])
def test_adding_to_fresh_memory(update, make, expected):
    source = f"""
        @triton.jit
        def kernel(x, y):
            v = tl.load(x)
            {update}

        def run(x):
            y = x.new_{make}(1)
            kernel[(1,)](x, y)
            return y
    """
    assert verdicts(source) == expected


COPY = """
    @triton.jit
    def kernel(x, y, n):
        i = tl.program_id(0) * 128 + tl.arange(0, 128)
        tl.store(y + i, tl.load(x + i{mask}){mask})

    def run({parameter}):
        for word in ("start",):
            print(word)
        x, y = torch.ones(n), torch.empty(n)
        kernel[({grid},)](x, y, n)
        {after}
        return y
"""


@pytest.mark.parametrize(
    ("mask", "grid", "after", "expected"),
    [
        ("", "n // 128", "", ["hint uninitialised-memory"]),
        ("", "n // 128", "y[n // 128 * 128 :] = 1", []),
        (", mask=i < n", "triton.cdiv(n, 256)", "", ["warning grid-mismatch"]),
        (", mask=i < n", "triton.cdiv(n, 128)", "", []),
    ],
)
def test_a_grid_that_stops_early(mask, grid, after, expected):
    assert verdicts(COPY.format(mask=mask, grid=grid, after=after, parameter="n: int")) == expected


@pytest.mark.parametrize(("after", "expected"), [("", ["warning grid-mismatch"]), ("y[512:] = 1", [])])
def test_only_a_writer_excuses_a_short_launch(after, expected):
    source = COPY.format(mask="", grid="4", after=after, parameter="").replace("x, y = ", "n = 1024; x, y = ")
    assert verdicts(source) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("rows", ["warning recompilation"]),
        ("triton.cdiv(rows, 8)", ["warning recompilation"]),
        ("x.numel()", ["warning recompilation"]),
        ("triton.cdiv(rows, 64)", ["hint recompilation"]),
        ("width", []),
        ("triton.next_power_of_2(rows)", []),
        ("min(rows, 16)", []),
        ("rows > 1024", []),
    ],
)
def test_a_constexpr_is_followed_to_its_source(value, expected):
    source = f"""
        @triton.jit
        def kernel(x, VALUE: tl.constexpr):
            tl.store(x + tl.program_id(0), VALUE)

        def run(x):
            x = x.view(-1, x.shape[-1])
            rows, width = x.shape
            kernel[(rows,)](x, {value})
    """
    assert verdicts(source) == expected


@pytest.mark.parametrize(
    ("key", "expected"), [("seq_len", ["hint recompilation"]), ("heads", []), ("width", [])]
)
def test_a_tuning_key_is_left_to_the_audit(key, expected):
    source = f"""
        @triton.autotune([triton.Config({{}}, num_warps=n) for n in (2, 4)], key=["{key}"])
        @triton.jit
        def kernel(x, seq_len, heads, width):
            tl.store(x + tl.program_id(0), 0.0)

        def run(x):
            batch, seq_len, heads, width = x.shape
            kernel[(batch * seq_len * heads,)](x, seq_len, heads, width)
    """
    assert verdicts(source) == expected

"""Limits that a launch meets only for sizes, views or devices that its caller chooses."""

from math import prod

import pytest

from snippets import check

ROWS = """
    @triton.jit
    def kernel(x, y, stride, n):
        row = {row}
        i = tl.arange(0, 16)
        start = {start}{mark}
        tl.store(y + {output}, tl.load(x + start + i, mask=i < n), mask=i < n)

    def launch(x):
        x = x.contiguous()
        rows, n = x.shape
        {guard}
        y = torch.empty_like(x)
        kernel[(rows,)](x, y, x.stride(0), n)
"""
WIDE = "tl.program_id(0).to(tl.int64)"


def rows(mark="", row="tl.program_id(0)", start="row * stride", output="start + i", guard="pass"):
    mark = mark and f"  # {mark}: [offset-overflow]"
    return check(ROWS.format(row=row, start=start, output=output, guard=guard, mark=mark), audit=True)


def argument(finding, name):
    return dict(finding.witness.trials[0].arguments)[name]


def test_the_witness_of_a_wrapped_offset_has_a_row_that_starts_past_the_limit():
    (finding,) = rows("hint")
    count, length = argument(finding, "x").shape
    (program, _, _) = finding.witness.symptom.programs[0]
    assert program < count and program * length >= 2**31
    assert finding.fix.edits[0].text == "tl.cast(row, tl.int64)"


@pytest.mark.parametrize(
    "repair",
    [
        {"row": WIDE},
        {"start": "tl.cast(row, tl.int64) * stride"},
        {"start": "row * tl.cast(stride, tl.int64)"},
        {"guard": "assert x.numel() < 2**31"},
    ],
)
def test_widening_a_factor_or_stating_the_limit_mends_it(repair):
    rows(**repair)


@pytest.mark.parametrize(
    "evidence", [{"start": "(row * stride).to(tl.int64)"}, {"output": "row.to(tl.int64) * n + i"}]
)
def test_code_that_expects_large_tensors_gets_a_warning(evidence):
    rows("warning", **evidence)


@pytest.mark.parametrize(("cast", "mark"), [("", "  # hint: [offset-overflow]"), (".to(tl.int64)", "")])
def test_a_loaded_index_wraps_in_a_tensor_whose_shape_is_never_asked_for(cast, mark):
    found = check(
        f"""
        @triton.jit
        def kernel(cache, table, y, per_block, per_item):
            block = tl.load(table + tl.program_id(0)){cast}{mark}
            i = tl.arange(0, 64)
            tl.store(y + tl.program_id(0), tl.sum(tl.load(cache + block * per_block + i * per_item)))

        def launch(cache, table):
            y = torch.empty(8, device=cache.device)
            kernel[(8,)](cache, table, y, cache.stride(0), cache.stride(1))
        """,
        audit=True,
    )
    for finding in found:
        assert prod(argument(finding, "cache").shape) > 2**31
        assert argument(finding, "table").dtype == "int32"


@pytest.mark.parametrize(("cast", "mark"), [("", "  # hint: [offset-overflow]"), (".to(tl.int64)", "")])
@pytest.mark.parametrize(
    ("cache", "table"), [("self.cache", "table"), ("cache", "batch.table"), ("self.cache", "batch.table")]
)
def test_a_loaded_index_wraps_in_tensors_that_objects_hold(cache, table, cast, mark):
    check(
        f"""
        @triton.jit
        def kernel(cache, table, y, per_block, per_item):
            block = tl.load(table + tl.program_id(0)){cast}{mark}
            i = tl.arange(0, 64)
            tl.store(y + tl.program_id(0), tl.sum(tl.load(cache + block * per_block + i * per_item)))

        class Pool:
            def gather(self, cache, table, batch):
                y = torch.empty(8, device={cache}.device)
                kernel[(8,)]({cache}, {table}, y, {cache}.stride(0), {cache}.stride(1))
        """,
        audit=True,
    )


VIEW = """
    @triton.jit
    def kernel(x, gate, y, stride, n, BLOCK: tl.constexpr):
        row, i = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
        v = tl.load(x + row * stride + i, mask=i < n, other=0.0)
        tl.store(y + row * n + i, v + tl.load(gate + row * {gate_stride} + i, mask=i < n), mask=i < n)

    def {name}(x, gate):
        rows, n = x.shape
        assert gate.shape == x.shape
        {guard}
        y = x.new_empty(rows, n)
        kernel[(rows,)](x, gate, y, {stride}, n, triton.next_power_of_2(n)){mark}
        return y
"""
DENSE_GATE = "gate = gate.contiguous()"


def view(mark="", guard=DENSE_GATE, stride="n", gate_stride="n", name="launch"):
    mark = mark and f"  # {mark}: [wrong-stride]"
    source = VIEW.format(mark=mark, guard=guard, stride=stride, gate_stride=gate_stride, name=name)
    return check(source, audit=True)


@pytest.mark.parametrize(
    ("guard", "stride", "last_stride"),
    [
        ("pass", "n", 2),
        ("pass", "x.stride(0)", 2),
        ("assert x.stride(1) == 1", "n", 1),
        ("x = x if x.stride(-1) == 1 else x.contiguous()", "n", 1),
    ],
)
def test_the_witness_is_a_view_that_the_launcher_admits(guard, stride, last_stride):
    (finding,) = view("hint", f"{DENSE_GATE}; {guard}", stride)
    given = argument(finding, "x")
    assert given.strides == (2 * given.shape[1], last_stride)


@pytest.mark.parametrize(
    ("guard", "stride"),
    [
        ("x = x.contiguous()", "n"),
        ("assert x.is_contiguous()", "n"),
        ("x = x if x.is_contiguous() else x.contiguous()", "n"),
        ("assert x.stride(-1) == 1", "x.stride(0)"),
    ],
)
def test_a_guard_on_the_path_excludes_the_view(guard, stride):
    view("", f"{DENSE_GATE}; {guard}", stride)


def test_a_private_helper_is_left_to_its_callers():
    view("hint")
    view(name="_launch")


def test_one_tensor_walked_with_the_stride_of_another_is_a_warning():
    view("warning", "assert x.stride(-1) == 1", "x.stride(0)", gate_stride="stride")


@pytest.mark.parametrize(
    ("decorator", "gradient", "mark"),
    [("", "dy", "  # warning: [wrong-stride]"), ("", "dy.contiguous()", ""), ("@dense", "dy", "")],
)
def test_a_gradient_may_be_expanded(decorator, gradient, mark):
    check(f"""
        @triton.jit
        def double(x, y, n):
            i = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
            tl.store(y + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)

        def dense(function):
            return lambda ctx, x: function(ctx, x.contiguous())

        class _Double(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return 2 * x

            {decorator}
            @staticmethod
            def backward(ctx, dy):
                dx, n = dy.new_empty(dy.shape), dy.numel()
                double[(triton.cdiv(n, 64),)]({gradient}, dx, n){mark}
                return dx
    """)


BLOCK = """
    @triton.jit
    def kernel(x, n, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK){mark}
        tl.store(x + i, 0.0, mask=i < n)

    def launch(x):
        x = x.contiguous()
        batch, heads, width = x.shape
        {guard}
        kernel[(1,)](x, {size}, {block})
"""


@pytest.mark.parametrize(
    ("size", "block", "guard", "mark"),
    [
        ("width", "width", "pass", "warning"),
        ("width", "min(width, 64)", "assert width % 16 == 0", "warning"),
        ("width", "width", "assert width in (32, 64, 128)", ""),
        ("width", "width", "assert width == triton.next_power_of_2(width)", ""),
        ("width", "width", "assert width & (width - 1) == 0", ""),
        ("width", "width", "assert not width & (width - 1)", ""),
        ("width", "width", "import math; assert math.log2(width).is_integer()", ""),
        ("width", "triton.next_power_of_2(width)", "pass", ""),
        ("batch", "triton.next_power_of_2(batch)", "pass", "hint"),
        ("batch", "triton.next_power_of_2(batch)", "assert batch > 0", ""),
    ],
)
def test_a_size_of_the_caller_as_a_block_length(size, block, guard, mark):
    mark = mark and f"  # {mark}: [block-not-power-of-two]"
    for finding in check(BLOCK.format(size=size, block=block, guard=guard, mark=mark), audit=True):
        length = argument(finding, "x").shape[0 if size == "batch" else 2]
        assert length.bit_count() != 1


GRID = """
    @triton.jit
    def kernel(y):
        tl.atomic_add(y, 1.0)

    def launch(x):
        rows, width = x.shape
        {guard}
        kernel[{grid}](x.new_zeros(1){options}){mark}
"""


@pytest.mark.parametrize(
    ("grid", "guard", "is_too_long"),
    [
        ("(1, triton.cdiv(rows, 16))", "pass", True),
        ("(1, rows)", "assert rows <= 4096", False),
        ("(rows, triton.cdiv(width, 16))", "pass", False),
    ],
)
def test_rows_on_a_later_grid_axis(grid, guard, is_too_long):
    mark = "  # hint: [launch-grid]" * is_too_long
    for finding in check(GRID.format(grid=grid, guard=guard, options="", mark=mark), audit=True):
        assert argument(finding, "x").shape[0] / 16 > 65_535


@pytest.mark.parametrize(
    ("gpu", "warps", "fits"), [("H100", 32, True), ("H100", 64, False), ("MI300X", 32, False)]
)
def test_a_program_has_at_most_1024_threads(gpu, warps, fits):
    mark = "" if fits else "  # error: [launch-arguments]"
    check(GRID.format(grid="(1,)", guard="pass", options=f", num_warps={warps}", mark=mark), f'gpu = "{gpu}"')


@pytest.mark.parametrize(
    ("allocation", "mark"),
    [
        ("torch.zeros(1)", "warning"),
        ("torch.zeros(1, device='cuda')", "hint"),
        ("torch.zeros(1, device=torch.device('cuda:0'))", "hint"),
        ("torch.zeros(1, device=x.device)", ""),
        ("torch.zeros(1).to(x.device)", ""),
        ("x.new_zeros(1)", ""),
    ],
)
def test_an_output_on_another_device(allocation, mark):
    check(
        f"""
        @triton.jit
        def kernel(x, y):
            tl.store(y, tl.load(x))

        def launch(x):
            assert x.device.type == "cuda"
            y = {allocation}{mark and f"  # {mark}: [device-mismatch]"}
            kernel[(1,)](x, y)
        """,
        audit=True,
    )

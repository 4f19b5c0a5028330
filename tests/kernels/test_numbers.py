"""Faults in the numbers themselves, found with no sizes, contents or dtypes given."""

import pytest

from kernelsight import Workspace

ROWS = """
@triton.jit
def kernel(x, g, y, n, B: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64) * n, tl.arange(0, B)
    live, earlier = i < n, i[None, :] <= i[:, None]
    raw = tl.load(x + row + i, mask=live{other})
    v, t = raw.to(tl.float32), tl.load(g + row + i, mask=live, other=0.0).to(tl.float32)
    tl.store(y + row + i, {value}, mask=live)

def run(x, g):
    {guard}
    x, g = x.contiguous(), g.contiguous()
    rows, n = x.shape
    y = torch.empty(rows, n, device=x.device)
    kernel[(rows,)](x, g, y, n, B=triton.next_power_of_2(n))
    return y
"""
RULES = ("nan-or-inf", "padding-in-reduction", "half-precision-sum", "block-dtype", "dot-dtype-mismatch")
HALVES = "assert x.dtype in (torch.float16, torch.float32)"


@pytest.fixture
def found(tmp_path):
    def find(source):
        path = tmp_path / "subject.py"
        path.write_text(f"import torch\nimport triton\nimport triton.language as tl\n{source}")
        report = Workspace(tmp_path).check(path)
        assert not report.internal_errors
        return [each for each in report.diagnostics if each.rule in (*RULES, "kernel-type-change")]

    return find


def rows(value, other=", other=0.0", guard="pass"):
    return ROWS.format(value=value, other=other, guard=guard)


def grades(diagnostics):
    assert all(each.witness for each in diagnostics)
    return [(each.rule, "audit" if each.precondition else each.severity) for each in diagnostics]


def fixed(source, diagnostic):
    (edit,) = diagnostic.fix.edits
    lines = source.splitlines()
    at = edit.span.line - 4
    lines[at] = lines[at][: edit.span.column - 1] + edit.text + lines[at][edit.span.end_column - 1 :]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("value", "is_wrong"),
    [
        ("tl.sum(tl.exp(t[:, None] - t[None, :]) * earlier * v[None, :], 1)", True),
        ("tl.sum(tl.where(earlier, v[None, :], 0.0) * tl.exp(t[:, None] - t[None, :]), 1)", True),
        ("tl.sum(tl.exp(t[:, None] - t[None, :]) * v[None, :], 1)", True),
        ("tl.sum(tl.where(earlier, tl.exp(t[:, None] - t[None, :]) * v[None, :], 0.0), 1)", False),
        ("tl.sum(tl.exp(tl.minimum(t[:, None] - t[None, :], 0.0)) * earlier * v[None, :], 1)", False),
        ("tl.sum(tl.exp(-tl.abs(t[:, None] - t[None, :])) * earlier * v[None, :], 1)", False),
        ("tl.log(1 + tl.exp(v))", True),
        ("tl.log(tl.exp(v + t) + 1.0) * t", True),
        ("tl.where(v < 20, tl.log(1 + tl.exp(v)), v)", False),
        ("tl.maximum(v, 0.0) + tl.log(1 + tl.exp(-tl.abs(v)))", False),
        ("(tl.exp(2 * v) - 1) / (tl.exp(2 * v) + 1)", True),
        ("1 / (1 + tl.exp(-v))", False),
    ],
)
def test_an_exponential_that_overflows_must_be_dropped_or_held_down(found, value, is_wrong):
    assert grades(found(rows(value))) == [("nan-or-inf", "warning")] * is_wrong


@pytest.mark.parametrize(
    ("value", "guard", "expected"),
    [
        ("tl.sigmoid(raw)", HALVES, [("block-dtype", "warning")]),
        ("tl.sqrt(raw * raw + 1)", "pass", [("block-dtype", "audit")]),
        ("tl.sigmoid(raw)", "assert x.dtype == torch.float32", []),
        ("tl.sigmoid(raw)", "x = x.float()", []),
        ("tl.sigmoid(raw * t)", HALVES, []),
        ("tl.sigmoid(raw / 2)", HALVES, []),
        ("t + tl.sum(raw * raw)", HALVES, [("half-precision-sum", "warning")]),
        ("t + tl.sum(raw * raw)", "pass", [("half-precision-sum", "audit")]),
        ("t + tl.sum(tl.where(i == 0, raw, 0))", HALVES, []),
        ("t + tl.sum(raw, dtype=tl.float32)", HALVES, []),
    ],
)
def test_a_value_follows_the_callers_type_until_it_meets_float32(found, value, guard, expected):
    diagnostics = found(rows(value, guard=guard))
    assert grades(diagnostics) == expected
    assert all(dict(each.witness.trials[0].arguments)["x"].dtype == "float16" for each in diagnostics)


@pytest.mark.parametrize(
    ("value", "is_wrong"),
    [("v - tl.sum(v)", True), ("v - tl.sum(tl.where(live, v, 0.0))", False), ("v * 2", False)],
)
def test_undefined_lanes_matter_only_where_they_are_counted(found, value, is_wrong):
    assert grades(found(rows(value, other=""))) == [("padding-in-reduction", "audit")] * is_wrong


@pytest.mark.parametrize(
    "source",
    [
        rows("v - tl.sum(v)", other=""),
        rows("tl.sigmoid(raw)"),
        rows("t + (raw * raw).sum()"),
        rows("tl.sum(tl.exp(t[:, None] - t[None, :]) * earlier.to(tl.float32) * v[None, :], 1)"),
    ],
)
def test_the_quick_fix_removes_the_finding(found, source):
    (diagnostic,) = found(source)
    assert found(fixed(source, diagnostic)) == []


ATTENTION = """
@triton.jit
def kernel(q, k, o, T, W, M: tl.constexpr, N: tl.constexpr):
    rows, d = tl.program_id(0) * M + tl.arange(0, M), tl.arange(0, 16)
    b_q = tl.load(q + rows[:, None] * 16 + d[None, :], mask=rows[:, None] < T, other=0.0)
    top, total = tl.full([M], -float("inf"), tl.float32), tl.zeros([M], tl.float32)
    for start in range(0, {stop}, N):
        keys = start + tl.arange(0, N)
        s = tl.dot(b_q, tl.load(k + keys[None, :] * 16 + d[:, None], mask=keys[None, :] < T, other=0.0))
        {masking}
        new = tl.maximum(top, tl.max(s, 1))
        {guard}
        total = total * tl.exp(top - new) + tl.sum(tl.exp(s - new[:, None]), 1)
        top = new
    tl.store(o + rows, total, mask=rows < T)

def run(q, k, window: int):
    T = q.shape[0]
    o = torch.empty(T, device=q.device)
    kernel[(triton.cdiv(T, 64),)](q.contiguous(), k.contiguous(), o, T, window, M=64, N=32)
    return o
"""
CAUSAL = "s = tl.where(keys[None, :] <= rows[:, None], s, -float('inf'))"
WINDOW = CAUSAL + "; s = tl.where(rows[:, None] - keys[None, :] < W, s, -float('inf'))"


@pytest.mark.parametrize(
    ("stop", "masking", "guard", "rule"),
    [
        ("T", WINDOW, "pass", "nan-or-inf"),
        ("T", WINDOW, "new = tl.where(new > -float('inf'), new, 0.0)", None),
        ("T", WINDOW.replace("-float('inf')", "-1e9"), "pass", None),
        ("T", CAUSAL, "pass", None),
        ("T", "pass", "pass", "padding-in-reduction"),
        ("T", "s = tl.where(keys[None, :] < T, s, -float('inf'))", "pass", None),
        ("tl.program_id(0) * M", "pass", "pass", None),
    ],
)
def test_an_online_softmax_needs_a_score_in_its_first_tile_and_none_from_padding(
    found, stop, masking, guard, rule
):
    source = ATTENTION.format(stop=stop, masking=masking, guard=guard)
    assert grades(found(source)) == [(rule, "warning")] * bool(rule)


LOOP = """
@triton.jit
def kernel(x, y, steps):
    i = tl.arange(0, 16)
    tile = i[:, None] * 16 + i[None, :]
    state = {start}
    for turn in range(steps):
        b_x = tl.load(x + turn * 256 + tile)
        {update}
    tl.store(y + tile, state)

def run(x):
    assert x.dtype in (torch.bfloat16, torch.float32)
    y = torch.empty(16, 16, device=x.device)
    kernel[(1,)](x.contiguous(), y, x.shape[0])
    return y
"""
WIDE, OWN = "tl.full((16, 16), 1.0, tl.float32)", "tl.zeros((16, 16), x.dtype.element_ty)"


@pytest.mark.parametrize(
    ("start", "update", "rule"),
    [
        (OWN, "state += b_x", "half-precision-sum"),
        (WIDE, "state += b_x", None),
        (WIDE, "state = tl.dot(b_x, state.to(b_x.dtype))", "half-precision-sum"),
        (WIDE, "state += tl.dot(b_x, state.to(b_x.dtype))", None),
        (WIDE, "state = tl.dot(b_x, state)", "dot-dtype-mismatch"),
        (WIDE, "state = tl.dot(b_x.to(tl.float32), state)", None),
        (OWN, "state += b_x.to(tl.float32)", "kernel-type-change"),
    ],
)
def test_the_state_of_a_loop_under_half_input(found, start, update, rule):
    assert grades(found(LOOP.format(start=start, update=update))) == [(rule, "warning")] * bool(rule)

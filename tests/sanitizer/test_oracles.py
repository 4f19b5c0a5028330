"""Each oracle objects to its fault, at its line, and lets the harmless likeness of that fault pass."""

import json
import subprocess
import sys

import pytest

SOURCE = """\
import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({"STEP": 4}), triton.Config({"STEP": 8})], key=[])
@triton.jit
def kernel(x, y, n, STEP: tl.constexpr):
    row = tl.program_id(0)
    total = 0.0
    for start in range(0, n, STEP):
        column = start + tl.arange(0, STEP)
        v = tl.load(x + row * n + column, mask=column < n, other=0).to(tl.float32)
        total += tl.sum(v, 0)
    if n > 100:
        total = 0.0
    tl.store(y + row, total)


def launch(x):
    dense = x.contiguous()
    y = torch.empty(len(x), dtype=x.dtype, device="cuda")
    kernel[(len(x),)](dense, y, x.shape[1])
    return y
"""
DRIVER = """\
import importlib, json, sys, torch
from kernelsight.sanitizer import device, oracles, running, watching

device.stand_in_gpu("H100", "cuda", 90, 32, 132, 232448)
sys.path.insert(0, ".")
for name, options in json.loads(sys.argv[1]).items():
    launch = importlib.import_module(name).launch
    dtype = getattr(torch, options.pop("dtype", "float32"))
    watcher = oracles.Oracles(overwrites=oracles.writes_inputs(launch))
    end = running.outcome_of(watcher, [lambda tensor: launch(tensor((3, 5), dtype, **options))])
    is_fault = isinstance(end, watching.Observed)
    unreached = [line for path, line in oracles.unreached_lines() if path.endswith(f"{name}.py")]
    print(json.dumps([[end.kind, end.line] if is_fault else end and repr(end), unreached]))
"""
STORE, SUM = "tl.store(y + row, total)", "tl.sum(v, 0)"
LARGE = {"contents": "large"}
OVERWRITE = (STORE, f"{STORE}; tl.store(x + row * n, total)")
PTX = "{ .reg .pred p; setp.gt.f32 p, $1, 0.; @p mul.f32 $0, $1, 2.0; @!p ex2.approx.ftz.f32 $0, $1; }"
ASSEMBLY = f'z = tl.inline_asm_elementwise("{PTX}", "=r,r", [total], tl.float32, True, 1)'
MEANT = ("MEANT", "tl.where(total > 0, 2 * total, tl.exp2(total))")
# The edits, the input, and the kind and line of the finding.
CASES = {
    "sound": ([], {}, None),
    "sound in bfloat16": ([], {"dtype": "bfloat16", "strides": [1, 3]}, None),
    "bound": ([("column < n", "column <= n")], {}, ["stray access", 13]),
    "race": ([("y + row,", "y + row // 2,")], {}, ["race", 17]),
    "equal writes": ([(STORE, "tl.store(y + tl.arange(0, 4), 1.0, tl.arange(0, 4) < 3)")], {}, None),
    "atomic sum": ([(STORE, "tl.atomic_add(y, total)"), ("empty", "zeros")], {}, None),
    "sum into empty": ([(STORE, "tl.atomic_add(y, total)")], {}, ["unwritten", 17]),
    "undefined lanes": ([(", other=0", "")], {}, ["padding", 13]),
    "unused lanes": ([(", other=0", ""), (SUM, "tl.sum(tl.where(column < n, v, 0), 0)")], {}, None),
    "config": ([("range(0, n, STEP)", "range(0, n, 4)")], {}, ["config", 8]),
    "layout": ([("x.contiguous()", "x")], {"strides": [1, 3]}, ["layout", 8]),
    "softplus": ([(SUM, "tl.sum(tl.log(1 + tl.exp(v)) * v, 0)")], LARGE, ["not finite", 17]),
    "softplus in bfloat16": (
        [(SUM, "tl.sum(tl.log(1 + tl.exp(v)) * v, 0)")],
        LARGE | {"dtype": "bfloat16"},
        ["not finite", 17],
    ),
    "true overflow": ([(SUM, "tl.sum(tl.exp(v) * v, 0)")], LARGE, None),
    "root of a negative": ([(SUM, "tl.sum(tl.sqrt(v), 0)")], {}, None),
    "overwritten": ([OVERWRITE], {}, ["overwritten", 17]),
    "said to overwrite": ([OVERWRITE, ("launch(x)", "launch(x, inplace=True)")], {}, None),
    "returns its input": ([OVERWRITE, ("return y", "return x")], {}, None),
    "assembly": (
        [(STORE, f"{ASSEMBLY}; tl.store(y + row + 9 * (tl.abs(z - MEANT) > 1e-5), z)"), MEANT],
        {},
        None,
    ),
    "assembly, misread": (
        [(STORE, f"{ASSEMBLY}; tl.store(y + row + 9 * (tl.abs(z - total) > 1e-5), z)")],
        {},
        ["stray access", 17],
    ),
    "counts its calls": (
        [("return y", "launch.n = getattr(launch, 'n', 0) + 1; return y + launch.n")],
        {},
        None,
    ),
    "refused": ([("arange(0, STEP)", "arange(0, STEP + 1)")], {}, ["compile error", 12]),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """From one process, since the stand-in for the GPU lasts."""
    folder, inputs = tmp_path_factory.mktemp("oracles"), {}
    for number, (edits, options, _) in enumerate(CASES.values()):
        source = SOURCE
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        (folder / f"case_{number}.py").write_text(source)
        inputs[f"case_{number}"] = options
    command = [sys.executable, "-c", DRIVER, json.dumps(inputs)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return dict(zip(CASES, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_told_from_its_likeness(outcomes, name):
    assert outcomes[name][0] == CASES[name][2]


def test_lines_that_never_ran_are_known(outcomes):
    assert outcomes["sound"][1] == [16]

"""Whole campaigns of launchers, in real workers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from kernelsight import Workspace
from kernelsight.cli import main
from kernelsight.fuzzing import FuzzOptions, FuzzPlan, KernelPlan

SOURCE = """\
import torch
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    if n < 0:
        x = -x
    tl.store(y_ptr + offsets, x * 2, mask=offsets < n)


def double(x):
    (n,) = x.shape
    assert x.is_contiguous() and x.dtype == torch.float32
    y = torch.empty_like(x)
    _double[(triton.cdiv(n, 16),)](x, y, n, BLOCK=16)
    return y


def reference(x):
    return x + x


def rewrite(graph_module):
    return graph_module
"""
RIGHT, STRAYS = "x * 2, mask=offsets < n", "x * 2, mask=offsets <= n"


@pytest.fixture
def source(tmp_path: Path, monkeypatch) -> Path:
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "ops.py"
    path.write_text(SOURCE)
    return path


def run_alone(*arguments):
    return subprocess.run([sys.executable, "-I", *arguments], capture_output=True, text=True)


def test_a_kernel_plans_its_launcher_and_a_pass_stays_a_pass(source):
    workspace = Workspace(source.parent)
    plan = workspace.fuzz_plan(source, "_double")
    assert isinstance(plan, KernelPlan)
    assert (plan.name, plan.span.line) == ("double", 15)
    assert isinstance(workspace.fuzz_plan(source, "rewrite"), FuzzPlan)


def test_a_stray_store_is_shrunk_and_its_script_passes_once_mended(source, capsys):
    source.write_text(SOURCE.replace(RIGHT, STRAYS))
    assert main(["fuzz", "ops.py::double", "--seed", "0:20", "-o", "found.py", "--format", "json"]) == 1
    found = json.loads(capsys.readouterr().out)["finding"]
    place = [found[key] for key in ("kind", "kernel", "line", "program", "lane")]
    assert place == ["stray access", "_double", 12, [0, 0, 0], [1]]
    assert found["call"].startswith("double(x=float32[1]")
    source.unlink()
    ran = run_alone("found.py")
    assert (ran.returncode, "reproduced:" in ran.stdout) == (1, True), ran.stderr
    script = Path("found.py")
    script.write_text(script.read_text().replace(STRAYS, RIGHT))
    assert run_alone(script).returncode == 0


def test_a_wrong_result_gives_a_test_that_follows_the_project(source):
    source.write_text(SOURCE.replace("x * 2", "x * 3"))
    options = FuzzOptions(stop=20, form="pytest")
    report = Workspace(source.parent).fuzz(source, "double", options, against=(source, "reference"))
    assert report.finding.kind == "wrong result"
    assert [each.span.path for each in report.diagnostics()] == [source]
    Path("test_found.py").write_text(report.finding.reproducer)
    ran = run_alone("-m", "pytest", "test_found.py")
    assert (ran.returncode, "reproduced:" in ran.stdout) == (1, True), ran.stdout
    source.write_text(SOURCE)
    assert run_alone("test_found.py").returncode == 0


def test_a_right_kernel_is_clean_and_its_dead_line_is_named(source, capsys):
    assert main(["fuzz", "ops.py::double", "--against", "ops.py::reference", "--seed", "0:12"]) == 0
    assert "Never reached: ops.py:11\n" in capsys.readouterr().out


def test_a_launcher_that_refuses_everything_is_untested(source, capsys):
    source.write_text(SOURCE.replace("    y = torch", "    assert x.sum().isnan()\n    y = torch"))
    assert main(["fuzz", "ops.py::double", "--seed", "0:4"]) == 3
    assert "untested: the code refuses it at ops.py:18: assert x.sum().isnan()" in capsys.readouterr().out


def test_a_worker_that_dies_costs_one_seed(source):
    dies = "    if not os.path.exists(MARK):\n        open(MARK, 'w').close()\n        exec('os._exit(9)')\n"
    head = f"import os\nMARK = {str(source.with_name('died'))!r}\n"
    source.write_text(head + SOURCE.replace("    y = torch", f"{dies}    y = torch"))
    report = Workspace(source.parent).fuzz(source, "double", FuzzOptions(stop=2, seconds=None))
    assert (report.skipped, report.inputs, report.finding) == (1, 1, None)


def test_options_of_passes_are_refused(source, capsys):
    assert main(["fuzz", "ops.py::double", "--strides"]) == 2
    assert "options for a pass" in capsys.readouterr().err

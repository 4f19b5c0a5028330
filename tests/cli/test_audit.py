"""Unstated preconditions are reported only to those who ask."""

import json
import subprocess
import sys

from snippets import write_project

SOURCE = """
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)

def launch(x):
    out = torch.empty(x.shape, device=x.device)
    double[(triton.cdiv(x.numel(), 64),)](x, out, x.numel(), BLOCK=64)
    return out
"""


def checked(folder, *flags):
    command = [sys.executable, "-m", "kernelsight", "check", "main.py", "--format", "json", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def test_the_flag_and_the_setting_report_a_warning_with_its_witness(tmp_path):
    write_project(tmp_path, SOURCE)
    assert checked(tmp_path) == (0, [])
    status, (found,) = asked = checked(tmp_path, "--audit")
    assert (status, found["severity"]) == (1, "warning")
    assert found["witness"].startswith("launch(x=") and "strides" in found["witness"]
    (tmp_path / "pyproject.toml").write_text("[tool.kernelsight]\naudit = true\n")
    assert checked(tmp_path) == asked

"""Unusual text keeps its positions, and code that would never end is given up on."""

import subprocess
import sys

import pytest

from kernelsight import Workspace

HEAD = "import torch, triton\nimport triton.language as tl\n"
KERNEL = "@triton.jit\ndef fill(out):\n    größe = '😀'; cols = tl.arange(0, 96)\n"
SOURCE = HEAD + KERNEL


def places(tmp_path, data):
    path = tmp_path / "a folder" / "é 😀.py"
    path.parent.mkdir()
    path.write_bytes(data)
    found = Workspace(tmp_path).check(path)
    assert found.internal_errors == ()
    return [(d.span.line, d.span.column) for d in found.diagnostics if d.rule == "block-not-power-of-two"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SOURCE.replace("\n", "\r\n"), "utf-8-sig"),
        (SOURCE.replace("\n", "\r"), "utf-8"),
        (SOURCE.replace("    ", "\t"), "utf-8"),
        (f"{HEAD}\f\n# \u2028\x85\n\f{KERNEL}", "utf-8"),
        (f"#!/bin/python\n# coding: latin-1\n{SOURCE}".replace("😀", "é").replace("\n", "\r"), "latin-1"),
        (f"# Not a coding comment.\n{SOURCE}encoding: str".replace("\n", "\r"), "utf-8"),
        ("# coding: latin-1\n" + SOURCE.replace("😀", "é"), "latin-1"),
        (f"{HEAD}type Pair[T] = tuple[T, T]\ndef first[T](x: T): return t'{{x}}'\n{KERNEL}", "utf-8"),
        (f"{HEAD}s = f'{{d['a']}}'\ntry: pass\nexcept A, B: pass\n{KERNEL}", "utf-8"),
    ],
)
def test_the_mistake_is_found_at_its_place(tmp_path, text, encoding):
    before = text.replace("\r\n", "\n").replace("\r", "\n").partition("tl.arange")[0].split("\n")
    assert places(tmp_path, text.encode(encoding)) == [(len(before), len(before[-1]) + 1)]


def test_an_import_cycle_and_a_deleted_file(tmp_path):
    (tmp_path / "a.py").write_text(f"from b import *\nfrom b import N, LOOP\n{SOURCE.replace('96', 'N')}")
    (tmp_path / "b.py").write_text(f"{HEAD}from a import *\nfrom a import LOOP\nN = tl.constexpr(96)\n")
    workspace = Workspace(tmp_path, editor=True)
    assert [d.rule for d in workspace.check(tmp_path / "a.py").diagnostics] == ["block-not-power-of-two"]
    (tmp_path / "b.py").unlink()
    workspace.file_changed(tmp_path / "b.py")
    found = workspace.check(tmp_path / "a.py")
    assert found.diagnostics == found.internal_errors == ()


ENDLESS = [
    "y = torch.ones(10**10**10, 1 << 10**12)",
    "y = torch.ones(0x" + "f" * 5000 + ")",
    "y = [0] * 10**12, 'a' * 10**12, list(range(10**12))",
    "for i in range(10**9): x = x + 1",
    "while True: x = torch.cat([x, x])",
    "s = '\\\\'" + "; s = repr(s)" * 60,
    "s = [1]" + "; s = s + s" * 60,
    "s = (1,)" + "; s = (*s, *s)" * 60,
    "s = (1,)" + "; s = (s, s)" * 60 + "; y = torch.tensor(s)",
    "a, b, c = x.shape" + "; a = (a + b) // c + a // 3" * 60 + "; y = torch.ones(a)",
    "y = " + "x + " * 900 + "x",
]


@pytest.mark.skipif(sys.platform != "linux", reason="sets limits on memory and CPU time")
def test_endless_code_is_given_up_on_and_hides_nothing(tmp_path):
    functions = "".join(f"def f{number}(x):\n    {line}\n" for number, line in enumerate(ENDLESS))
    unrolled = "@triton.jit\ndef long(out):\n    for i in tl.static_range(10**9): tl.store(out + i, 0)\n"
    (tmp_path / "endless.py").write_text(SOURCE + functions + unrolled, encoding="utf-8")
    limits = 'ulimit -v 2000000; ulimit -t 60; exec "$@"'
    capped = ["sh", "-c", limits, "sh", sys.executable, "-m", "kernelsight"]
    checked, listed, shown = (
        subprocess.run([*capped, *command, "endless.py"], cwd=tmp_path, capture_output=True, text=True)
        for command in (["check"], ["check", "--select", "analysis-limit"], ["shapes"])
    )
    assert (checked.stderr, shown.stderr, shown.returncode) == ("", "", 0)
    assert "block-not-power-of-two" in checked.stdout and "Found 1 error in" in checked.stdout
    assert "cut short" in checked.stdout and "Found 2 hints in" in listed.stdout
    assert "hint[analysis-limit]: This integer would take over 512 MiB" in listed.stdout


def test_deep_nesting_is_refused_with_its_cause(tmp_path):
    path = tmp_path / "deep.py"
    path.write_text("y = " + "(" * 500 + "1" + ")" * 500)
    [found] = Workspace(tmp_path).check(path).diagnostics
    assert found.rule == "analysis-limit" and "nested" in found.message


def nested(header, depth, body):
    return (
        "".join(f"{'    ' * level}{header}\n" for level in range(1, depth + 1)) + "    " * (depth + 1) + body
    )


def test_a_mistake_after_nested_loops_is_still_found(tmp_path):
    path = tmp_path / "loops.py"
    loops = nested("for i in range(10):", 18, "y = y + 1\n")
    path.write_text(f"import torch\ndef f():\n    y = torch.ones(3)\n{loops}    return y @ torch.ones(4)\n")
    assert [found.rule for found in Workspace(tmp_path).check(path).diagnostics] == ["matmul-mismatch"]


def test_a_function_that_spends_its_budget_says_so(tmp_path):
    path = tmp_path / "loops.py"
    path.write_text("import torch\ndef f():\n" + nested("while True:", 3, "pass\n"))
    (found,) = Workspace(tmp_path).check(path).diagnostics
    assert (found.rule, found.severity, found.span.line) == ("analysis-limit", "hint", 2)
    assert "30,000 steps" in found.message

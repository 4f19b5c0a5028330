"""Releases, targets and forks. What older releases do is taken from their source."""

import inspect

import pytest
import triton.language as tl

from kernelsight import Workspace
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.kernels.triton.api import table
from kernelsight.source.index import Index
from snippets import check, write_project

KERNEL = """
{head}
@triton.jit
def kernel(x, n, FLAG: tl.constexpr):
    i = tl.arange(0, 16)
    tile = tl.zeros((16, 16), tl.float16)
    {line}
"""
API, SYNTAX = "[api-not-in-version]", "[kernel-unsupported-syntax]"
SMALL_DOT = "tl.dot(tl.zeros((16, 8), tl.float32), tl.zeros((8, 16), tl.float32))"


def line_gives(line, expected, version=None, more="", head=""):
    settings = (f'triton-version = "{version}"\n' if version else "") + more
    return check(KERNEL.format(head=head, line=f"{line}  # {expected}"), settings)


@pytest.mark.parametrize(
    ("line", "rule", "refusing", "accepting"),
    [
        ("tl.make_block_ptr(x, [n], [1], [0], [16], [0])", API, "3.9", "3.8"),
        ("tl.gather(i, i, 0)", API, "3.2", "3.3"),
        ("tl.cumsum(i, 0, dtype=tl.int64)", API, "3.3.1", "3.4"),
        ("tl.range(n, flatten=True)", API, "3.2", "3.3"),
        ("tl.program_id(0)[:, None]", API, "3.9", "3.8"),
        ("0 < n < 4", SYNTAX, "3.8", "3.9"),
        ("n > 0 and n < 9 and n != 4", SYNTAX, "3.3", "3.4"),
        ("[k + 1 for k in (n, n)]", SYNTAX, "3.4", "3.5"),
        (SMALL_DOT, "[dot-too-small]", "3.7", "3.8"),
        ("tl.dot(tl.zeros((8, 16), tl.float16), tile)", "[dot-too-small]", "3.4", "3.5"),
        ("tl.dot(tile.to(tl.float64), tile.to(tl.float64))", "[dot-dtype-mismatch]", "3.4", "3.5"),
        ("tl.dot(tile, tile, tile)", "[dot-dtype-mismatch]", "3.7", "3.8"),
        ("tl.dot(tile[None, None], tile[None, None])", "[dot-shape-mismatch]", "3.2", "3.6"),
        ("tl.atomic_add(x.to(tl.pointer_type(tl.bfloat16)), 1.0)", "[block-dtype]", "3.3", "3.4"),
    ],
)
def test_a_fault_follows_the_release(line, rule, refusing, accepting):
    line_gives(line, f"error: {rule}", refusing)
    line_gives(line, "", accepting)
    line_gives(line, f"hint: {rule}", f"{refusing}+git1a2b")


def test_a_name_or_call_that_no_release_takes():
    (found,) = line_gives("tl.maximun(i, i)", "error: [kernel-undefined-name]", "3.6")
    assert "Did you mean `maximum`" in found.message
    line_gives("tl.maximun(i, i)", "hint: [kernel-undefined-name]", "3.12")
    line_gives("tl.load(x, masks=n > 0)", "error: [kernel-call-arguments]", "3.6")
    line_gives("tl.arange(16)", "error: [kernel-call-arguments]", "3.6")
    line_gives(
        "tanh(tile)", "error: [kernel-undefined-name]", "3.6", head="from triton.language.math import tanh"
    )


@pytest.mark.parametrize(
    ("installed", "gather", "length"),
    [
        ({}, "", "error: [block-not-power-of-two]"),
        ({"triton": "3.2.0"}, f"error: {API}", "error: [block-not-power-of-two]"),
        ({"pytorch-triton": "3.2.0"}, f"hint: {API}", "error: [block-not-power-of-two]"),
        ({"triton": "3.2.0", "triton-ascend": "3.2.0"}, "", "hint: [block-not-power-of-two]"),
        *[
            ({name: "3.2.0.post1"}, f"error: {API}", "error: [block-not-power-of-two]")
            for name in ("triton-rocm", "triton-xpu", "pytorch-triton-rocm", "triton-windows")
        ],
        ({"triton-rocm": "3.2.0+git4b3bb1f8"}, f"hint: {API}", "error: [block-not-power-of-two]"),
        ({"triton": "unknown"}, "", "error: [block-not-power-of-two]"),
    ],
)
def test_the_environment_gives_the_version(monkeypatch, installed, gather, length):
    monkeypatch.setattr(Index, "installed_version", lambda self, name: installed.get(name))
    line_gives("tl.gather(i, i, 0)", gather)
    line_gives("tl.arange(0, 192)", length)


def test_code_that_asks_what_triton_has_is_left_alone():
    line_gives("tl.gather(i, i, 0)", "", "3.2", head='HAS = hasattr(tl, "gather")')
    line_gives("if NEW_VERSION: tl.gather(i, i, 0)", "", "3.2", head="from compat import NEW_VERSION")
    shimmed = KERNEL.format(head="from compat import gather", line="gather(i, i, 0)")
    check(shimmed, 'triton-version = "3.2"', compat='gather = tl.gather if hasattr(tl, "gather") else None')
    line_gives("if FLAG: tl.gather(i, i, 0)", f"hint: {API}", "3.2")


@pytest.mark.parametrize(
    ("more", "head", "mark"),
    [
        ("triton-fork = true", "", ""),
        ("", "import torch_npu", "hint: [block-not-power-of-two]"),
        ("", "import triton.language.extra.tlx as tlx", "hint: [block-not-power-of-two]"),
    ],
)
def test_upstream_limits_are_hints_on_a_fork_unless_it_is_declared(more, head, mark):
    line = f"y = tl.arange(0, 192); tl.vendor_op(y)  # {mark} # revealed: int32[192]\n"
    line_gives(line, "", "3.9", more, head)


@pytest.mark.parametrize(
    ("name", "length", "unknown"),
    [("norm_input", "error", "error"), ("norm_npu", "hint", "hint"), ("triton_ascend", "hint", None)],
)
def test_a_vendors_word_in_a_files_name_only_weakens_findings(tmp_path, name, length, unknown):
    (tmp_path / "pyproject.toml").write_text('[tool.kernelsight]\ntriton-version = "3.9"\n')
    source = KERNEL.format(head="", line="tl.vendor_op(tl.arange(0, 192))")
    write_project(tmp_path, "", **{name: source})
    found = Workspace(tmp_path).check(tmp_path / f"{name}.py").diagnostics
    severities = {each.rule: each.severity for each in found}
    assert severities["block-not-power-of-two"] == length
    assert severities.get("kernel-undefined-name") == unknown


def test_limits_follow_the_gpu():
    line_gives("tile.to(tl.float8e4nv)", "error: [block-dtype]", more='gpu = "A100"')
    line_gives("tile.to(tl.float8e4nv)", "", more='gpu = "L4"')
    line_gives(SMALL_DOT, "", "3.6", 'gpu = "MI300X"')


def test_descriptors_made_on_the_host():
    check("""
        from triton.tools.tensor_descriptor import TensorDescriptor
        def main():
            x = torch.empty(64, 64)
            TensorDescriptor.from_tensor(x, [16, 16])
            TensorDescriptor.from_tensor(x, [16, 24])  # error: [block-not-power-of-two]
            TensorDescriptor.from_tensor(x, [16])  # error: [descriptor-limit]
            TensorDescriptor.from_tensor(x.t(), [16, 16])  # error: [descriptor-limit]
            TensorDescriptor(x, [64, 6], [6, 1], [16, 4])  # error: [descriptor-limit]
    """)


def test_the_table_agrees_with_the_installed_release():
    newest = {name: own[3, 9] for name, own in table().items() if (3, 9) in own and "." not in name}
    assert set(tl.__all__) - set(newest) <= {"make_block_ptr", "advance"}
    for name, signatures in newest.items():
        real = getattr(tl, name)
        if signatures and inspect.isfunction(real := getattr(real, "fn", real)):
            listed = [part.strip("*=") for part in signatures[0].strip("()").split(",") if part.strip("*")]
            parameters = inspect.signature(real).parameters.values()
            assert listed == [p.name for p in parameters if p.name[0] != "_" and p.kind != p.VAR_KEYWORD]


def test_every_function_has_a_rule_or_gives_an_unknown_in_silence():
    for name, releases in table().items():
        release, signatures = max(releases.items())
        if signatures and "." not in name and f"triton.language.{name}" not in LIBRARY.rules:
            given = ", ".join("i" for part in signatures[0].strip("()").split(",") if part.isidentifier())
            line_gives(f"tl.{name}({given})", "", "{}.{}".format(*release))


def test_integers_that_differ_only_in_sign_can_be_joined():
    line_gives("tl.join(i.to(tl.uint32), i)", "")

"""Launchers are read with their options decided, and findings come with calls that are valid."""

from kernelsight import Workspace

KERNEL = """
import torch
import triton
import triton.language as tl

@triton.heuristics({"HAS_BIAS": lambda args: args["bias"] is not None})
@triton.jit
def shift(x, bias, y, n, scale, HAS_BIAS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n) * scale
    if HAS_BIAS:
        v += tl.load(bias + i, mask=i < n)
        tl.store(y + i, v)
    tl.store(y + i, v, mask=i < n)
"""
LAUNCHER = """
def {name}(x: torch.Tensor, scale: float, bias: torch.Tensor | None = None):
    (n,) = x.shape
    y = torch.empty(n, device=x.device)
    shift[(triton.cdiv(n, 64),)](x, bias, y, n, scale, BLOCK=64)
    return y
"""
SOURCE = KERNEL + LAUNCHER.format(name="run")


def strays(workspace, path, **options):
    findings = workspace.check(path, **options)
    assert not findings.internal_errors
    return [each for each in findings.diagnostics if each.rule == "out-of-bounds"]


def written(folder, source, name="kernels.py"):
    (folder / "pyproject.toml").touch()
    (folder / name).write_text(source)
    return folder / name


def test_a_fault_under_an_option_names_it_and_has_a_whole_call(tmp_path):
    (found,) = strays(Workspace(tmp_path), written(tmp_path, SOURCE))
    assert found.span.line == 13
    assert "assuming bias is given" in found.message
    arguments = dict(found.witness.trials[0].arguments)
    assert arguments["x"].shape == arguments["bias"].shape
    assert arguments["x"].shape[0] % 64
    assert isinstance(arguments["scale"], float)


def test_a_private_launcher_gets_only_what_its_callers_let_through(tmp_path):
    private = KERNEL + LAUNCHER.format(name="_run")
    caller = "\ndef run(x: torch.Tensor, bias=None):\n    {}\n    return _run(x, 1.0, bias)\n"
    for statement, count in (("pass", 1), ("assert x.shape[0] % 64 == 0", 0)):
        path = written(tmp_path, private + caller.format(statement))
        assert len(strays(Workspace(tmp_path), path)) == count


def test_a_kernel_is_checked_with_its_launcher_in_another_file(tmp_path):
    imports = "import torch\nimport triton\nfrom kernels import shift\n"
    written(tmp_path, imports + LAUNCHER.format(name="run"), "ops.py")
    (found,) = strays(Workspace(tmp_path), written(tmp_path, KERNEL))
    assert found.span.line == 13
    assert found.witness.trials[0].path.name == "ops.py"


def test_trials_come_after_the_first_report_and_move_with_an_edit(tmp_path):
    workspace, path, early = Workspace(tmp_path, editor=True), written(tmp_path, SOURCE), []
    (found,) = strays(workspace, path, early=early.append)
    assert not any(each.rule == "out-of-bounds" for each in early[0].diagnostics)
    workspace.set_buffer(path, "\n\n" + SOURCE)
    (moved,) = strays(workspace, path, early=early.append)
    assert moved.span.line == found.span.line + 2
    assert moved.witness is found.witness
    workspace.set_buffer(path, SOURCE.replace("y + i, v)", "y + i, v, mask=i < n)"))
    assert not strays(workspace, path, early=early.append)


def test_a_step_of_a_package_is_held_to_its_sizes_only_in_an_audit(tmp_path):
    package = tmp_path / "pack"
    package.mkdir()
    (tmp_path / "pyproject.toml").touch()
    path = package / "kernels.py"
    path.write_text(SOURCE.replace(", mask=i < n", ""))
    (package / "api.py").write_text("from pack.kernels import run\n")
    for exports, severity in (("", "hint"), ("from pack.kernels import run\n", "warning")):
        (package / "__init__.py").write_text(exports)
        assert {each.severity for each in strays(Workspace(tmp_path), path)} == {severity}


def test_a_tensor_that_only_lends_its_strides_is_as_long_as_its_walk(tmp_path):
    source = """
import torch
import triton
import triton.language as tl

@triton.jit
def add(x, y, out, sy0, sy1, N: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, N)
    tl.store(out + row * N + i, tl.load(x + row * N + i) + tl.load(y + row * sy0 + i * sy1))

def run(x: torch.Tensor, y: torch.Tensor):
    M, N = x.shape
    x, y = x.contiguous(), y.contiguous()
    out = torch.empty_like(x)
    add[(M,)](x, y, out, y.stride(0), y.stride(1), N)
    return out
"""
    findings = Workspace(tmp_path).check(written(tmp_path, source)).diagnostics
    (found,) = [each for each in findings if each.rule == "block-not-power-of-two"]
    arguments = dict(found.witness.trials[0].arguments)
    assert arguments["y"].shape == arguments["x"].shape

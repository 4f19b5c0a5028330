"""A witness's script observes its symptom, and stops doing so when the code in it is mended."""

from dataclasses import replace

import pytest

from kernelsight import Workspace
from kernelsight.reproducer.replay import replay_script
from kernelsight.results import Diagnostic, ReproducerOptions, Span
from kernelsight.witness import Contents, Symptom, TensorInput, Trial, Witness, Written

SOURCE = """\
import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({"SPLIT": 1}), triton.Config({"SPLIT": 2})], key=["n"])
@triton.jit
def kernel(x, y, stride, n, rows, BLOCK: tl.constexpr, SPLIT: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    column = tl.arange(0, BLOCK)
    v = tl.load(x + row * stride + column, mask=column < n, other=0).to(tl.float32)
    total = tl.sum(tl.sigmoid(v) * v, 0)
    tl.store(y + row, total)


def launch(x, scale=1):
    x = x.contiguous()
    rows, n = x.shape
    y = torch.empty(rows, dtype=x.dtype, device=x.device)
    with torch.cuda.device(x.device):
        kernel[(rows,)](x, y, x.stride(0), n, rows, BLOCK=triton.next_power_of_2(n))
    return y
"""
SMALL = TensorInput((3, 5))
# For each symptom: the sound text, the faulty text, and the input.
FAULTS = {
    "stray access": ("mask=column < n", "mask=column <= n", SMALL),
    "race": ("y + row,", "y + row // SPLIT,", SMALL),
    "unwritten": ("[(rows,)]", "[(rows - 1,)]", SMALL),
    "wraps": ("id(0).to(tl.int64)", "id(0)", TensorInput((2**21 + 1, 1024), "bfloat16")),
    "launch limit": ("[(rows,)]", "[(1, rows)]", TensorInput((65536, 2))),
    "layout": ("x = x.contiguous()", "x = x.detach()", TensorInput((3, 5), strides=(1, 3))),
    "device": ("device=x.device", 'device="cuda"', SMALL),
    "not finite": (
        "tl.sigmoid(v)",
        "tl.exp(v) / (1 + tl.exp(v))",
        replace(SMALL, contents=Contents("large")),
    ),
    "padding": ("tl.sigmoid(v) * v", "tl.sigmoid(v) + v", SMALL),
    "precision": ("(v) * v, 0)", "(v).to(tl.float16), 0)", TensorInput((3, 8), "float16")),
    "raises": ("other=0).to(tl.float32)", "other=0) + 0", TensorInput((3, 5), "float16")),
    "recompiles": ("n, rows, BLOCK: ", "n, rows: tl.constexpr, BLOCK: ", SMALL),
}


@pytest.fixture
def replayed(write, run):
    def outcome(source, symptom, *calls, line=12, edit=("", ""), entry="launch", **trial):
        root = write({"kernels.py": source})
        path = root / "kernels.py"
        witness = Witness(tuple(Trial(path, entry, tuple(call.items()), **trial) for call in calls), symptom)
        finding = Diagnostic(Span(path, line, 4, line, 8), "some-rule", "warning", "it goes wrong")
        script = replay_script(Workspace(root)._index, finding, witness, ReproducerOptions())
        head, mark, code = script.text.rpartition("The code under watch")
        assert edit[0] in code
        return run(replace(script, text=head + mark + code.replace(*edit)))

    return outcome


@pytest.mark.parametrize("kind", FAULTS)
def test_a_symptom_shows_until_it_is_mended(replayed, kind):
    sound, faulty, x = FAULTS[kind]
    calls = [{"x": x}, {"x": TensorInput((4, 5))}] if kind == "recompiles" else [{"x": x}]
    symptom = Symptom(kind, "kernel", config=(("SPLIT", 2),))
    before = replayed(SOURCE.replace(sound, faulty), symptom, *calls)
    assert (before.status, "reproduced: kernels.py:12: some-rule" in before.output) == (1, True), (
        before.output
    )
    after = replayed(SOURCE.replace(sound, faulty), symptom, *calls, edit=(faulty, sound))
    assert (after.status, "reproduced" in after.output) == (0, False), after.output


@pytest.mark.parametrize(
    ("statement", "status"),
    [("assert x.shape[1] % 8 == 0", 0), ("x = x.view(7, -1)", 2), ("return x", 2)],
    ids=["refused", "another error", "no launch"],
)
@pytest.mark.parametrize("kind", ["stray access", "raises"])
def test_only_the_fault_is_reproduced(replayed, kind, statement, status):
    sound, faulty, x = FAULTS[kind]
    edit = ("x = x.contiguous()", statement)
    outcome = replayed(SOURCE.replace(sound, faulty), Symptom(kind, "kernel"), {"x": x}, edit=edit)
    assert (outcome.status, "reproduced" in outcome.output) == (status, False), outcome.output


COMPILED_MEANING = """\
import torch
import triton
import triton.language as tl
from triton.language.extra.libdevice import tanh

flip = tl.trans
assert torch.cuda.get_device_capability()[0] >= 7


@triton.jit
def kernel(x, y, scale, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    square = i[:, None] * BLOCK + i[None, :]
    v = tl.load(x + square, mask=i[:, None] < n and i[None, :] < n, other=0)
    total = tl.dot(v, flip(v + v)) + (tl.sort(i * 5 % BLOCK) - i)[None, :]
    for step in range(2):
        total += step.to(tl.float32) * scale.to(tl.float32)
    tl.store(y + square, max(tanh(total / 16), -0.25) + v.sum(1)[:, None])


class Layer(torch.nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(16, dtype=dtype))

    def forward(self, x):
        assert x.is_cuda and self.bias.device == x.device and not x.cpu().is_cuda
        y = torch.empty(16, 16, device="cuda")
        kernel[(1,)](x, y, 0.5, 11, 16)
        v = torch.nn.functional.pad(x[:11, :11], (0, 5, 0, 5))
        total = v.float() @ (v + v).float().T + 0.5
        assert torch.allclose(y, (total / 16).tanh().clamp(min=-0.25) + v.sum(1)[:, None], atol=1e-5)
"""


def test_kernels_compute_what_torch_does(replayed):
    call, built = {"x": TensorInput((16, 16), "bfloat16")}, (("dtype", Written("torch.bfloat16")),)
    outcome = replayed(
        COMPILED_MEANING, Symptom("stray access", "kernel"), call, entry="Layer.forward", constructor=built
    )
    assert "Passed: the call runs" in outcome.output
    assert "bf16 arithmetic" in outcome.output and "libdevice's tanh" in outcome.output


def test_a_gradient_can_be_the_view(replayed):
    function = """

class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, unused=None, flag=False):
        return x * 2

    @staticmethod
    def backward(ctx, dy):
        assert dy.is_cuda
        return launch(dy)[:, None].expand(dy.shape), None, None
"""
    source = SOURCE.replace("x = x.contiguous()", "pass") + function
    call = {"x": replace(SMALL, requires_grad=True), "flag": True}
    options = {"entry": "Twice.apply", "backward": True}
    assert "the gradient of" in replayed(source, Symptom("layout", "kernel"), call, **options).output
    edit = ("launch(dy)", "launch(dy.contiguous())")
    assert (
        "Passed: the call runs"
        in replayed(source, Symptom("layout", "kernel"), call, edit=edit, **options).output
    )


def test_a_sum_that_a_loop_keeps_in_a_half_type(replayed):
    loop = """\
    total = tl.zeros((), tl.float16)
    for i in range(n):
        total = (total + tl.load(x + i).to(tl.float32)).to(total.dtype)
"""
    source = SOURCE.replace("    total = tl.sum(tl.sigmoid(v) * v, 0)\n", loop)
    symptom, call = Symptom("precision", "kernel"), {"x": TensorInput((3, 5), "float16")}
    assert "is added to again in program (0, 0, 0)" in replayed(source, symptom, call).output
    assert replayed(source, symptom, call, edit=("(), tl.float16", "(), tl.float32")).status == 0


def test_an_earlier_kernel_that_fails_too_does_not_hide_the_error(replayed):
    earlier = "\n\n@triton.jit\ndef earlier(N: tl.constexpr):\n    lanes = tl.arange(0, N)\n"
    source = SOURCE.replace("triton.next_power_of_2(n)", "n").replace(
        "    with", "    earlier[(1,)](n)\n    with"
    )
    outcome = replayed(source + earlier, Symptom("raises", "kernel"), {"x": SMALL}, line=10)
    assert outcome.status == 1 and "earlier, which fails too" in outcome.output


def test_a_finding_of_the_checker_is_replayed_beside_names_like_the_sanitizers(write, run):
    source = SOURCE.replace("x = x.contiguous()", "x = replay(x)") + (
        "\n\nmath = 1\n\n\ndef replay(x):\n    return x if math else None\n"
    )
    path = write({"kernels.py": source}) / "kernels.py"
    workspace = Workspace(path.parent)
    [found] = [d for d in workspace.check(path, audit=True).diagnostics if d.rule == "wrong-stride"]
    outcome = run(workspace.reproducer(path, found.span.line, rule=found.rule))
    assert outcome.status == 1 and "for a view of the same values" in outcome.output


def test_inline_assembly_is_passed_over_only_where_values_do_not_matter(replayed):
    assembly = 'tl.inline_asm_elementwise("brev.b32 $0, $1;", "=r,r", [v], tl.float32, True, 1)'
    source = SOURCE.replace("tl.sigmoid(v)", assembly).replace("y + row,", "y + row + 1,")
    assert replayed(source, Symptom("stray access", "kernel"), {"x": SMALL}).status == 1
    assert replayed(source, Symptom("not finite", "kernel"), {"x": SMALL}).status == 2


def test_a_reduction_that_calls_tritons_own_max(replayed):
    source = SOURCE.replace("y + row,", "y + rows + tl.argmax(v, 0),")
    outcome = replayed(source, Symptom("stray access", "kernel"), {"x": SMALL})
    assert outcome.status == 1 and "outside `y`" in outcome.output


def test_a_placeholder_is_no_mended_launcher(replayed):
    source = SOURCE + '\n\ndef absent(x):\n    raise NotImplementedError("needs a library")\n'
    assert replayed(source, Symptom("stray access", "kernel"), {"x": SMALL}, entry="absent").status == 2


def test_a_launcher_behind_a_probe_is_taken_before_its_placeholder(replayed):
    guarded = """
if torch.cuda.is_available():
    def start(x):
        return launch(x)
else:
    def start(x):
        raise NotImplementedError("needs a GPU")
"""
    source = SOURCE.replace("y + row,", "y + row + 1,") + guarded
    assert replayed(source, Symptom("stray access", "kernel"), {"x": SMALL}, entry="start").status == 1

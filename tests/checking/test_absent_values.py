"""None and unbound names under a launcher's options. Each witness is run."""

import pytest

from snippets import check, write_project
from triton_oracle import compile_main

LAUNCHER = """
@triton.jit
def add(x, extra, HAS_EXTRA: tl.constexpr):
    i = tl.arange(0, 16)
    if HAS_EXTRA:
        tl.store(x + i, tl.load(extra + i))

def launch(x: torch.Tensor, bias=None, keep=False):
    assert x.shape == (16,) and x.is_contiguous()
    {body}
    add[(1,)](x, x, False)
"""
NONE, UNBOUND = "  # warning: [none-used]", "  # warning: [unbound-under-option]"
SCALED = "scaled = bias * 2 if bias is not None else None"


def source(*lines):
    return LAUNCHER.format(body="\n    ".join(lines))


@pytest.mark.parametrize(
    ("lines", "call"),
    [
        ([SCALED, f"scaled.float(){NONE}"], "launch(x)"),
        ([SCALED, f"scaled[0]{NONE}"], "launch(x)"),
        ([SCALED, f"x + scaled{NONE}"], "launch(x)"),
        ([SCALED + NONE, "add[(1,)](x, scaled, True)"], "launch(x)"),
        ([SCALED, f"torch.empty_like(scaled){NONE}"], "launch(x)"),
        ([SCALED, f"if bias is None: scaled.float(){NONE}"], "launch(x)"),
        ([f"step = bias.stride(0){NONE}", "add[(1,)](x, bias, bias is not None)"], "launch(x)"),
        (["copy = None if keep else x", f"copy.float(){NONE}"], "launch(x, keep=True)"),
        (["if keep: old = x.clone()", f"old.float(){UNBOUND}"], "launch(x)"),
        (
            ["if x.requires_grad: dx = x.clone()", f"for _ in range(x[0].int().item()): dx += 1{UNBOUND}"],
            "launch(x)",
        ),
    ],
)
def test_an_option_leaves_a_value_absent(tmp_path, lines, call):
    (found,) = check(source(*lines))
    arguments = dict(found.witness.trials[0].arguments)
    assert arguments.get("bias") is None
    assert bool(arguments.get("keep")) == ("keep" in call)
    main = f"\ndef main():\n    x = torch.ones(16)\n    {call}\n"
    script = write_project(tmp_path, source(*lines) + main)
    try:
        error = compile_main(script).error
    except (AttributeError, TypeError, UnboundLocalError) as raised:
        error = raised
    assert error


@pytest.mark.parametrize(
    "lines",
    [
        [SCALED, "if bias is not None: scaled.float()"],
        [SCALED, "add[(1,)](x, scaled, bias is not None)"],
        [SCALED, "assert bias is not None", "scaled.float()"],
        [SCALED, "if keep: assert bias is not None", "if keep: scaled.float()"],
        [SCALED, "if keep:", "    if bias is None: return", "if keep: scaled.float()"],
        [SCALED, "if torch.is_tensor(bias): scaled.float()"],
        [SCALED, "try: scaled.float()", "except AttributeError: pass"],
        ["if keep: old = x.clone()", "if keep and bias is None: old.float()"],
    ],
)
def test_a_path_that_excludes_the_option(lines):
    check(source(*lines, "size = x.numel()  # revealed: 16"))


@pytest.mark.parametrize("lines", [["print(keep)", "bias.float()"], [SCALED, "if keep: scaled.float()"]])
def test_what_the_code_does_not_provide_for_is_a_precondition(lines):
    (found,) = check(source(*lines[:-1], lines[-1] + "  # hint: [none-used]"), audit=True)
    assert "`bias`" in found.precondition


def test_only_launchers_are_checked():
    body = source(SCALED, "scaled.float()")
    check(body.replace("add[(1,)](x, x, False)", "size = x.numel()  # revealed: 16"))


@pytest.mark.parametrize(("annotation", "mark"), [("torch.Tensor | None", NONE), ("object", "")])
def test_an_annotation_makes_an_argument_optional(annotation, mark):
    body = source(f"step = bias.stride(0){mark}", "add[(1,)](x, bias, bias is not None)")
    check(body.replace("bias=None", f"bias: {annotation}"))


def test_a_precondition_names_every_option_that_it_needs():
    lines = SCALED + "  # hint: [none-used]", "add[(1,)](x, scaled, keep)"
    (found,) = check(source(*lines), audit=True)
    assert found.precondition == "`bias` is given or `keep` is False"

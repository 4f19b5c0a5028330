"""The modules of PyTorch that Inductor's kernels import. They hold jit functions and Triton's own modules."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.kernels.triton.language.registry import in_kernel

HELPERS = "torch._inductor.runtime.triton_helpers."
_MODULES = r"torch\._inductor\.(runtime\.)?triton_(helpers|compat)\."

LIBRARY.alias(rf"{_MODULES}libdevice\b", "triton.language.extra.libdevice")
LIBRARY.alias(rf"{_MODULES}math\b", "triton.language.math")
LIBRARY.alias(rf"{_MODULES}tl\b", "triton.language")
LIBRARY.alias(rf"{_MODULES}triton\b", "triton")
LIBRARY.alias(r"torch\._inductor\.triton_helpers\.", HELPERS)


def may_be_jit(name: str) -> bool:
    """Whether a dotted name is in a part of PyTorch that has jit functions."""
    return name.startswith(("torch._inductor.", "torch.sparse._triton_ops."))


def _as_in_language(helper: str, function: str) -> None:
    def rule(frame: Frame, *operands: Val) -> Val:
        return LIBRARY.rules[f"triton.language.{function}"](frame, Arguments(list(operands), {}))

    LIBRARY.rules[HELPERS + helper] = in_kernel(helper, rule)


# These differ from the language's own only in passing NaN on.
_as_in_language("maximum", "maximum")
_as_in_language("minimum", "minimum")

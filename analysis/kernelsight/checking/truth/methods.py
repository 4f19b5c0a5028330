"""A method that answers a question, and is tested without being called."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY, External, Method
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.functions import Bound, Function
from kernelsight.sizes import UNINTENDED
from kernelsight.tensors.attributes import PresumedMethod

# Not `size`, which is a number on the NumPy array that a presumed tensor may really be.
_TENSOR_QUESTIONS = frozenset(
    f"torch.Tensor.{name}"
    for name in ("all", "any", "dim", "is_complex", "is_contiguous", "is_floating_point", "item", "numel")
)


def check_called(frame: Frame, node: ast.Attribute, value: Val) -> None:
    if _is_question(value, node.attr):
        site = Site(frame.module, node)
        detail = f"`{site.text}` is not called, so it is always true"
        fix = site.fix("Call it", f"{site.text}()", safe=False)
        frame.report(Fault("method-not-called", detail, UNINTENDED, fix=fix), node)


def _is_question(value: Val, name: str) -> bool:
    if isinstance(value, Method):
        return value.name in _TENSOR_QUESTIONS and value.name.endswith(f".{name}")
    if isinstance(value, PresumedMethod):
        return (
            value.member == name == "is_contiguous"
        )  # A config may have a flag with any of the others' names.
    if isinstance(value, External):
        is_function = value.name in LIBRARY.rules or name in ("is_available", "is_initialized")
        return is_function and value.name.startswith("torch.") and name.startswith("is_")
    if isinstance(value, Bound) and isinstance(value.function, Function):
        match value.function.node:
            case ast.FunctionDef(name=own, decorator_list=[], returns=ast.Name("bool")):
                return own == name and len(value.function.signature.parameters) == 1
    return False

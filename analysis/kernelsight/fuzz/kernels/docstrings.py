"""The shapes that a docstring gives its parameters, as in "x (rows, width)" or "q: of shape `[B, T, K]`"."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from kernelsight.checking.specs import SpecReader, parsed
from kernelsight.results import UsageError
from kernelsight.sizes import Kind
from kernelsight.tensors.tensor import Tensor, unknown_tensor

_SHAPE = r"`*[(\[](?P<dims>[\w\s,+*]+)[)\]]"


def docstring_of(function: ast.AST) -> str:
    return ast.get_docstring(function) or "" if isinstance(function, ast.FunctionDef) else ""


def documented_tensors(function: ast.AST, sizes: Mapping[str, int]) -> dict[str, Tensor]:
    """One name is one size in all of them."""
    if not isinstance(function, ast.FunctionDef):
        return {}
    text, specs, tensors = docstring_of(function), SpecReader(sizes), {}
    for parameter in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs):
        name = parameter.arg
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else "Tensor"
        if "Tensor" not in annotation or not (dims := _dims(name, text)):
            continue
        try:
            shape = specs.value(parsed(f"[{dims}]", name), name, name).shape
        except UsageError:
            continue
        dtype = unknown_tensor(name, Kind.INPUT).dtype
        tensors[name] = Tensor(shape, dtype, contiguous=None, name=name)
    return tensors


def _dims(name: str, text: str) -> str | None:
    in_prose = rf"(?<![\w.])`?{name}`?(?: and \w+)?:? (?:is |are |of |has )?(?:shape )?{_SHAPE}"
    # An item of a list of arguments goes on over the lines that are indented further.
    item = re.search(rf"^( *){name}\b[^:\n]*:.*(?:\n\1 +.*)*", text, re.MULTILINE)
    found = re.search(rf"[sS]hape:? (?:of |is )?{_SHAPE}", item[0]) if item else None
    if found:
        return found["dims"]
    # Without a comma, it is as likely a type or a remark.
    return next((each["dims"] for each in re.finditer(in_prose, text) if "," in each["dims"]), None)

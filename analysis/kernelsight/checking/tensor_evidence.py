"""What a function's own text shows about a variable that the interpreter cannot tell to be a tensor."""

from __future__ import annotations

import ast
import re

from kernelsight.checking.variables import variables_of
from kernelsight.interpreter.objects.functions import Function

_TENSOR = re.compile(r"(Optional\[|None\|)?(torch\.)?(Float|Long|Bool|Int|Half)?Tensor(\]|\|None)?")
_NEED_DIMS = frozenset(
    "chunk contiguous expand expand_as masked_fill permute reshape transpose unsqueeze view".split()  # noqa: SIM905
)


def is_declared_tensor(function: Function, name: str) -> bool:
    """Whether a parameter is annotated as a tensor, or as one or None."""
    parameter = function.signature.parameters.get(name)
    if parameter is None or parameter.annotation is None:
        return False
    return _TENSOR.fullmatch(re.sub(r"""typing\.|[ "']""", "", ast.unparse(parameter.annotation))) is not None


def is_used_with_dims(function: Function, name: str) -> bool:
    """Whether it is reshaped or sliced somewhere, as only an array can be."""
    variables = variables_of(function.node)
    for read in variables.reads[name]:
        match use := variables.parents[read]:
            case ast.Attribute(attr=method) if method in _NEED_DIMS:
                if getattr(variables.parents[use], "func", None) is use:
                    return True
            case ast.Subscript(slice=ast.Tuple(parts)) if any(isinstance(part, ast.Slice) for part in parts):
                return True
    return False

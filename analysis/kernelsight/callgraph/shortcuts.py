"""The calls that a search for callers need not enter.

A function that is given only tensors and numbers calls nothing but what it names, and whatever names
the callee is read by itself anyway.
"""

import ast
from collections.abc import Mapping

from kernelsight.interpreter.core.choices import Choice
from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.library import LIBRARY, External
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.interpreter.objects.functions import Function
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.tensor import Tensor


def only_computes(function: Function, values: Mapping[str, Val]) -> bool:
    """Whether a plain function works on tensors, and is neither given an object nor builds one."""
    node = function.node
    if function.owner or function.closure is not None or LIBRARY.is_stub(function.module):
        return False
    if not isinstance(node, ast.FunctionDef) or not all(map(_is_data, values.values())):
        return False
    return _works_on_tensors(node, values) and not _builds_objects(node)


def _is_data(value: Val) -> bool:
    if type(value) is Choice:
        return all(map(_is_data, value.options()))
    if type(value) is tuple:
        return all(map(_is_data, value))
    if isinstance(value, Opaque):
        return not value.candidates
    return not isinstance(value, Value) or isinstance(value, Tensor | DType | Condition | External)


def _works_on_tensors(node: ast.FunctionDef, values: Mapping[str, Val]) -> bool:
    if any(isinstance(value, Tensor) for value in values.values()):
        return True
    annotations = (ast.unparse(each.annotation) for each in node.args.args if each.annotation)
    return any("Tensor" in text or "constexpr" in text for text in annotations)


def _builds_objects(node: ast.FunctionDef) -> bool:
    """Its caller may go on to call a method of what it returns."""
    body = (inner for statement in node.body for inner in ast.walk(statement))
    callees = (getattr(inner.func, "id", "") for inner in body if isinstance(inner, ast.Call))
    return any(name[:1].isupper() and not name.endswith("Error") for name in callees)

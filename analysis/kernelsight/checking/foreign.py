"""Parameters and files that hold another library's arrays, to which torch's rules do not apply."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.program import ModuleValue
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import Assumed, Assumption, Grade, grade
from kernelsight.source.module import Module, per_module

_FRAMEWORKS = frozenset({"jax", "mindspore", "mlx", "mxnet", "numpy", "paddle", "tensorflow", "tinygrad"})
_ARRAY_LIBRARIES = _FRAMEWORKS | {"cupy", "cutlass", "numba", "tilelang"}
_ARRAY_CLASSES = frozenset({"Tensor", "ndarray", "NDArray", "array", "Array"})
_COMPILERS = frozenset({"jit", "njit", "kernel", "prim_func"})
_IMPORT = re.compile(r"^[ \t]*(?:import[ \t]+([\w., \t]+)|from[ \t]+(\w+))", re.MULTILINE)


def foreign_origin(function: Function, parameter: ast.arg) -> str | None:
    """The library that the parameter's annotation, or the function's compiling decorator, is from."""
    if origin := _library_of(function, parameter.annotation, _ARRAY_CLASSES):
        return origin
    for decorator in getattr(function.node, "decorator_list", ()):
        if origin := _library_of(function, getattr(decorator, "func", decorator), _COMPILERS):
            return origin
    return None


def _library_of(function: Function, written: ast.expr | None, names: frozenset[str]) -> str | None:
    if getattr(written, "attr", getattr(written, "id", None)) not in names:
        return None
    while isinstance(written, ast.Attribute):
        written = written.value
    if not isinstance(written, ast.Name):
        return None
    root = function.evaluate_outside(written)
    if isinstance(root, External):
        dotted = root.name
    else:
        module = root.module if isinstance(root, ModuleValue | Function | Class) else None
        dotted = module.name if module else ""
    package = dotted.partition(".")[0]
    return package if package in _ARRAY_LIBRARIES else None


@per_module
def _is_foreign(module: Module) -> bool:
    imported = set(re.findall(r"\w+", " ".join(map(" ".join, _IMPORT.findall(module.text)))))
    return imported.isdisjoint(("torch", "triton", "executorch")) and bool(imported & _FRAMEWORKS)


class ForeignArrays(Domain):
    def assumptions(self, frame: Frame, fault: Fault) -> Iterable[Assumption]:
        if grade(fault.assumes) > Grade.HINT and _is_foreign(frame.module):
            yield Assumption(Assumed.TORCH)

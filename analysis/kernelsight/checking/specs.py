"""Values as users describe them, such as `float16[B, T, 768]`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping

from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Val
from kernelsight.results import UsageError
from kernelsight.sizes import Dim, Kind, floordiv, fresh
from kernelsight.tensors.dtypes import FLOAT32, DType
from kernelsight.tensors.tensor import Tensor

EXAMPLE = "as in 'x: float32[1, 3, 224, 224]'"
_OPERATORS: dict[type, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: floordiv,
}


def parsed(text: str, problem: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(problem) from None


class SpecReader:
    """One name is one size in all that it reads. Raises `UsageError`, starting with `where`."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._sizes = sizes
        self.symbols: dict[str, Dim] = {}
        self.used: dict[str, int] = {}
        """The values of `sizes` that were mentioned."""

    def value(self, node: ast.expr, name: str, where: str) -> Val:
        match node:
            case ast.Subscript(value=dtype, slice=inside):
                dims = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                return Tensor(tuple(self._dim(dim, where) for dim in dims), _dtype(dtype, where), name=name)
            case ast.List(elts=dims):
                return Tensor(tuple(self._dim(dim, where) for dim in dims), FLOAT32, name=name)
            case ast.Tuple(elts=items):
                return tuple(self.value(item, name, where) for item in items)
            case ast.Constant(value=constant):
                return constant
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
                return -number
        raise UsageError(f"{where} gives neither a tensor nor a constant, {EXAMPLE}")

    def _dim(self, node: ast.expr, where: str) -> Dim:
        match node:
            case ast.Constant(value=number) if type(number) is int:
                return number
            case ast.Name() | ast.Attribute(value=ast.Name()):
                name = ast.unparse(node)
                if name in self._sizes:
                    return self.used.setdefault(name, self._sizes[name])
                return self.symbols.setdefault(name, fresh(name, Kind.INPUT, low=1))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                sides = self._dim(left, where), self._dim(right, where)
                if not (type(op) is ast.FloorDiv and sides[1] == 0):
                    size = _OPERATORS[type(op)](*sides)
                    if not (isinstance(size, int) and size < 0):
                        return size
        raise UsageError(f"{where}: {ast.unparse(node)} is not a size")


def _dtype(node: ast.expr, where: str) -> DType:
    name = ast.unparse(node).removeprefix("torch.")
    dtype = LIBRARY.constants.get(f"torch.{name}")
    if not isinstance(dtype, DType):
        raise UsageError(f"{where}: {name} is not a dtype, such as float32, bfloat16 or int64")
    return dtype

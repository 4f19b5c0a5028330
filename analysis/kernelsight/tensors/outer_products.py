"""`[N]` against `[N, 1]`, which torch silently makes `[N, N]`."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.sizes import UNINTENDED, Rest, at_defaults, pretty
from kernelsight.tensors.agreement import is_vague
from kernelsight.tensors.tensor import Tensor

_ARITHMETIC = frozenset({"add", "sub", "mul", "div", "eq", "ne", "min", "max", "minimum", "maximum", "where"})


def warn_of_outer_product(frame: Frame, name: str, left: Tensor, right: Tensor) -> None:
    if name not in _ARITHMETIC or not isinstance(frame.node, ast.BinOp | ast.Call | ast.Compare):
        return
    for column, vector in ((left, right), (right, left)):
        shape = frame.facts.shape(column.shape)
        if len(shape) != 2 or shape[1] != 1 or frame.facts.shape(vector.shape) != shape[:1]:
            continue
        size = shape[0]
        if isinstance(size, Rest) or is_vague(size) or at_defaults(size) == 1 or column.axis_was_added:
            continue
        n = pretty(size)
        detail = f"{name} of [{n}, 1] and [{n}] gives [{n}, {n}], every element against every other"
        frame.report(Fault("accidental-outer-product", detail, UNINTENDED))

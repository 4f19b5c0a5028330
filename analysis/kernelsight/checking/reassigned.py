"""Attributes that a constructor sets only as placeholders for what other code assigns."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.tensor import Tensor, unknown_tensor

_ASSIGNMENT_FROM_OUTSIDE = re.compile(r"\b(?!self\b)\w+\.(\w+)\s*=(?!=)")


@lru_cache(maxsize=4)
def _assigned_later(cls: ast.ClassDef) -> frozenset[str]:
    return frozenset(
        node.attr
        for method in cls.body
        if isinstance(method, ast.FunctionDef) and method.name != "__init__"
        for node in ast.walk(method)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )


@per_module
def _assigned_from_outside(module: Module) -> frozenset[str]:
    return frozenset(_ASSIGNMENT_FROM_OUTSIDE.findall(module.text))


def forget_reassigned(frame: Frame, subject: Val, function: Function) -> None:
    """`forward` may be the first call on a new object, but another method may come after any other."""
    if not isinstance(subject, Instance) or function.name.endswith("forward"):
        return
    for name, value in list(subject.attributes.items()):
        if isinstance(value, Tensor) and name in _assigned_later(subject.cls.node):
            frame.write(subject.attributes, name, unknown_tensor(name))
        elif (value is None or (type(value) is int and value == 0)) and (
            name in _assigned_later(subject.cls.node) or name in _assigned_from_outside(subject.cls.module)
        ):
            frame.write(subject.attributes, name, Opaque(name))

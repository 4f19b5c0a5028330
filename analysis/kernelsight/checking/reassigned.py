"""Attributes that a constructor sets only as placeholders for what other code assigns."""

from __future__ import annotations

import ast
import re
from collections import ChainMap
from collections.abc import Iterable
from functools import lru_cache

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import Assumed, Assumption
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.tensor import Tensor, unknown_tensor

_MAY_ASSIGN = re.compile(r"\.(?<!self\.)\w+[^\n(=]*=(?!=)")


def _stores(nodes: Iterable[ast.AST]) -> list[ast.Attribute]:
    return [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]


@lru_cache(maxsize=4)
def _assigned_later(cls: ast.ClassDef) -> frozenset[str]:
    methods = (each for each in cls.body if isinstance(each, ast.FunctionDef) and each.name != "__init__")
    return frozenset(node.attr for method in methods for node in _stores(ast.walk(method)))


@per_module
def _assigned_from_outside(module: Module) -> frozenset[str]:
    stores = _stores(module.file.nodes_on_lines_with(_MAY_ASSIGN))
    return frozenset(node.attr for node in stores if getattr(node.value, "id", None) != "self")


@per_module
def _assigned_by_subclasses(module: Module) -> frozenset[tuple[str, str]]:
    """Each base's name, with each attribute that a subclass in this file sets."""
    classes = [node for node in module.definitions.values() if isinstance(node, ast.ClassDef)]
    return frozenset(
        (base.id, store.attr)
        for node in classes
        for base in node.bases
        if isinstance(base, ast.Name) and base.id in module.definitions
        for store in _stores(ast.walk(node))
    )


def _is_set_elsewhere(cls: Class, name: str) -> bool:
    return (
        name in _assigned_later(cls.node)
        or name in _assigned_from_outside(cls.module)
        or (cls.node.name, name) in _assigned_by_subclasses(cls.module)
    )


def forget_reassigned(frame: Frame, subject: Val, function: Function) -> None:
    """`forward` may be the first call on a new object, but another method may come after any other."""
    if not isinstance(subject, Instance):
        return
    cls, comes_first = subject.cls, function.name.endswith("forward")
    for key, value in list(ChainMap(subject.attributes, *(base.members for base in cls.classes())).items()):
        name = str(key)
        if isinstance(value, Tensor):
            if not comes_first and name in _assigned_later(cls.node):
                frame.write(subject.attributes, name, unknown_tensor(name))
        elif value is False and not comes_first and name in _assigned_later(cls.node):
            frame.write(subject.attributes, name, Opaque(name, scalar=True))
        elif value is None or (type(value) is int and value <= 0):
            is_blank = not value and not comes_first and name in subject.attributes
            if (is_blank and _is_set_elsewhere(cls, name)) or not _keeps(frame, cls, name, value):
                frame.write(subject.attributes, name, Opaque(name))


def _keeps(frame: Frame, cls: Class, name: str, value: int | None) -> bool:
    """-1 may be an axis, but whoever uses it as a size has replaced it first, as a subclass replaces 0."""
    if value is None or (value == 0 and (cls.node.name, name) not in _assigned_by_subclasses(cls.module)):
        return True
    return frame.presume(Assumption(Assumed.PLACEHOLDER, f"that {name} stays {value}"))

"""Applies the checks that hold on every path, and so read a function's text and not its values."""

from __future__ import annotations

import ast

from kernelsight.checking.dropped.options import impossible_comparisons, unused_options
from kernelsight.checking.dropped.stores import unread_values
from kernelsight.checking.variables import variables_of
from kernelsight.interpreter.core.frame import Frame
from kernelsight.source.module import Module, per_module


@per_module
def _uses_torch(module: Module) -> bool:
    return "import torch" in module.text or "from torch" in module.text


@per_module
def _is_damaged(module: Module) -> bool:
    """A line that does not parse may hold the read that seems to be missing."""
    return bool(module.file.damaged)


def check_definition(frame: Frame, node: ast.stmt, is_member: bool = False) -> None:
    module = frame.module
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            check_definition(frame, member, is_member=True)
    elif isinstance(node, ast.FunctionDef) and _uses_torch(module) and not _is_damaged(module):
        variables = variables_of(node)
        faults = [*unread_values(module, variables), *impossible_comparisons(module, variables)]
        if not is_member or node.name == "__init__":
            faults += unused_options(node, variables)
        for fault in faults:
            frame.report(fault)

"""Questions about a whole file. Their answers are small, so an edit that keeps them repeats no check."""

from __future__ import annotations

import ast
import re

from kernelsight.passes.code import file_of, mentions, nodes_in
from kernelsight.source.module import Module, per_module


@per_module
def text_matches(module: Module, pattern: str) -> bool:
    return re.search(pattern, module.text) is not None


@per_module
def has_name(module: Module, name: str) -> bool:
    """Whether a variable or an attribute is called this."""
    return name in module.text and mentions(file_of(module), name)


@per_module
def has_string(module: Module, text: str) -> bool:
    return text in module.text and any(each.value == text for each in nodes_in(file_of(module), ast.Constant))


@per_module
def assigns_attribute(module: Module, name: str) -> bool:
    attributes = nodes_in(file_of(module), ast.Attribute)
    return any(each.attr == name and type(each.ctx) is ast.Store for each in attributes)

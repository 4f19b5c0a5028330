"""A parameter that an option gives the wrong shape is mended where it is made, not where it is joined."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import replace

from kernelsight.interpreter.core.values import Site
from kernelsight.results import Diagnostic, Related
from kernelsight.source.file import lines_of
from kernelsight.source.module import Module


def at_parameter(found: Diagnostic, module: Module, cls: ast.AST, options: Collection[str]) -> Diagnostic:
    """The finding, on the line that makes the parameter if it is about one whose shape names an option."""
    if found.rule != "join-mismatch":
        return found
    nodes, line = list(ast.walk(cls)), found.span.line
    fields = {name.rpartition(".")[2] for name in options}
    made: dict[str, ast.Call] = {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Call(callee) as call):
                if ast.unparse(callee).endswith("Parameter") and fields & _names_in(call):
                    made[name] = call
    joins = (node for node in nodes if isinstance(node, ast.Call) and module.file.span(node) == found.span)
    used = set[str]().union(*map(_names_in, joins))
    if not used & made.keys():
        methods = (node for node in nodes if isinstance(node, ast.FunctionDef) and line in lines_of(node))
        earlier = [node for each in methods for node in ast.walk(each) if isinstance(node, ast.Assign)]
        sources = (node for node in earlier if node.lineno < line and used & _names_in(node.targets[0]))
        used = set[str]().union(*(_names_in(node.value) for node in sources))
    if len(culprits := used & made.keys()) != 1:
        return found
    failing = Related(found.span, "it fails here")
    return replace(found, span=Site(module, made[culprits.pop()]).span, related=(failing, *found.related))


def _names_in(node: ast.AST) -> set[str]:
    named = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in named} - {"self"}

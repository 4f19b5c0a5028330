"""Questions about the code around an operation, for the exemptions that no value shows."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Protocol, TypeVar, cast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.source.module import Module, per_module

T = TypeVar("T")
Kind = TypeVar("Kind", bound=ast.AST)


class Code(Protocol):
    """A site, a function or a class."""

    @property
    def module(self) -> Module: ...
    @property
    def node(self) -> ast.AST: ...


def once_per_code(answer: Callable[[Code], T]) -> Callable[[Code], T]:
    """Keep each answer for as long as its version of the file lives."""

    @per_module
    def kept(module: Module, node: ast.AST) -> T:
        return answer(Site(module, node))

    @wraps(answer)
    def recall(code: Code) -> T:
        return kept(code.module, code.node)

    return recall


def file_of(module: Module) -> Site:
    return Site(module, module.file.tree)


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes` without `Load` and `Store`, in a third of its time."""
    found: list[ast.AST] = []
    for field in node._fields:
        child = getattr(node, field, None)
        if type(child) is list:
            found += [each for each in child if isinstance(each, ast.AST)]
        elif field != "ctx" and isinstance(child, ast.AST):
            found.append(child)
    return found


@once_per_code
def _by_kind(code: Code) -> dict[type, list[ast.AST]]:
    found: dict[type, list[ast.AST]] = {}
    nodes = [code.node]
    for node in nodes:
        found.setdefault(type(node), []).append(node)
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            nodes += children(node)
    return found


def nodes_in(code: Code, *kinds: type[Kind]) -> list[Kind]:
    """Kind by kind, and outer nodes before inner ones."""
    found = _by_kind(code)
    return cast("list[Kind]", [node for kind in kinds for node in found.get(kind, ())])


def around(frame: Frame, *kinds: type[Kind]) -> Iterator[Kind]:
    """The nodes of all the functions that are under way."""
    for each in frame.stack():
        if each.function:
            yield from nodes_in(each.function, *kinds)


@once_per_code
def names_in(code: Code) -> frozenset[str]:
    """Of variables and attributes."""
    variables = (node.id for node in nodes_in(code, ast.Name))
    return frozenset([*variables, *(node.attr for node in nodes_in(code, ast.Attribute))])


def mentions(code: Code, *names: str) -> bool:
    return not names_in(code).isdisjoint(names)


def mentioned_around(frame: Frame, *names: str) -> bool:
    return any(each.function and mentions(each.function, *names) for each in frame.stack())


def stores_of(code: Code, name: str | None) -> list[ast.Name]:
    return [node for node in nodes_in(code, ast.Name) if node.id == name and type(node.ctx) is ast.Store]


def _path_to(wanted: ast.AST, line: int, node: ast.AST) -> list[ast.AST] | None:
    """From the parent of `wanted` up to `node`, looking only into what spans its line."""
    for child in children(node):
        if child is wanted:
            return [node]
        first = getattr((getattr(child, "decorator_list", None) or [child])[0], "lineno", line)
        if first <= line <= getattr(child, "end_lineno", line) and (path := _path_to(wanted, line, child)):
            return [*path, node]
    return None


@once_per_code
def ancestors(code: Code) -> list[ast.AST]:
    """What lies around a piece of code, innermost first."""
    if not (line := getattr(code.node, "lineno", 0)):
        return []
    top = code.module.statement_at(line)
    if top and top is not code.node and (path := _path_to(code.node, line, top)):
        return path
    return _path_to(code.node, line, code.module.file.tree) or []


def parent(code: Code) -> ast.AST | None:
    return next(iter(ancestors(code)), None)


def enclosing(code: Code, kind: type[Kind]) -> Kind | None:
    return next((each for each in ancestors(code) if isinstance(each, kind)), None)


def last_name(node: ast.AST | None) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", None)


def callee_of(node: ast.expr) -> ast.expr:
    """What is called, or the expression itself if it is no call."""
    return node.func if isinstance(node, ast.Call) else node


def method_call(site: Site) -> tuple[ast.Call, ast.Attribute] | None:
    node = site.node
    return (node, node.func) if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def written_argument(call: ast.AST, position: int, keyword: str = "") -> ast.expr | None:
    if not isinstance(call, ast.Call) or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    named = (each.value for each in call.keywords if each.arg == keyword)
    return call.args[position] if position < len(call.args) else next(named, None)


def peek(frame: Frame, node: ast.expr) -> Val:
    """The value of a name or its attribute, which has been evaluated once already; else None."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name):
        return None
    current = frame.node
    try:
        with frame.run.discarding():
            return frame.eval(node)
    finally:
        frame.node = current

"""The branches of a class that its constructor's options decide, read from the source alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from kernelsight.source.module import Module
from kernelsight.source.names import blocks_of
from kernelsight.trials.options import Given, Setting

MOST_DEPTH = 6


class Unknown(Enum):
    VALUE = "unknown"


Guards = tuple[tuple[ast.expr, bool], ...]
"""Tests, each with the answer that leads on."""
Values = Mapping[str, Setting]
Answer = Setting | Unknown


class Branch(NamedTuple):
    guards: Guards
    method: ast.FunctionDef
    rejects: bool = False
    """It raises, or an assert fails."""
    is_expression: bool = False


def branches_in(method: ast.FunctionDef, block: Sequence[ast.stmt], guards: Guards = ()) -> Iterator[Branch]:
    for statement in block:
        match statement:
            case ast.If(test, body, otherwise):
                for side, holds in ((body, True), (otherwise, False)):
                    if side:
                        inner = (*guards, (test, holds))
                        yield Branch(inner, method, isinstance(side[-1], ast.Raise))
                        yield from branches_in(method, side, inner)
                if isinstance(body[-1], ast.Return) and not otherwise:
                    guards = (*guards, (test, False))
                    yield Branch(guards, method)
            case ast.Assert(test):
                yield Branch((*guards, (test, False)), method, rejects=True)
            case ast.Assign(value=ast.IfExp(test)) | ast.Return(ast.IfExp(test)):
                for holds in (True, False):
                    yield Branch((*guards, (test, holds)), method, is_expression=True)
            case ast.For() | ast.While() | ast.With() | ast.Try():
                for inner_block in blocks_of(statement):
                    yield from branches_in(method, inner_block, guards)


class Tests:
    """Answers a class's tests for given options, as far as those alone settle them."""

    def __init__(self, module: Module, constructor: ast.FunctionDef, options: Values) -> None:
        self._module, self._constructor, self._options = module, constructor, options
        self._attributes: dict[str, ast.expr] = {}
        for statement in constructor.body:
            match statement:
                case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                    self._attributes[name] = value
                case ast.AnnAssign(ast.Attribute(ast.Name("self"), name), _, ast.expr() as value):
                    self._attributes[name] = value

    def options_in(self, branch: Branch) -> dict[str, list[str]]:
        """Each option that it depends on, with the strings that stand in the same tests."""
        found: dict[str, list[str]] = {}
        for test, _ in branch.guards:
            nodes = list(self._parts(test, branch.method is self._constructor, 0))
            words = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
            for node in nodes:
                if isinstance(node, ast.Name):
                    found.setdefault(node.id, []).extend(words)
        return found

    def _parts(self, test: ast.expr, sees_options: bool, depth: int) -> Iterator[ast.AST]:
        match test:
            case ast.Name(name) if sees_options and name in self._options:
                yield test
            case ast.Constant():
                yield test
            case ast.Attribute(ast.Name("self"), name) if name in self._attributes and depth < MOST_DEPTH:
                yield from self._parts(self._attributes[name], True, depth + 1)
            case ast.Call(ast.Name(), [argument], []):
                yield from self._parts(argument, sees_options, depth)
            case ast.BoolOp() | ast.UnaryOp() | ast.Compare() | ast.IfExp() | ast.Tuple() | ast.List():
                for child in ast.iter_child_nodes(test):
                    if isinstance(child, ast.expr):
                        yield from self._parts(child, sees_options, depth)

    def is_taken(self, branch: Branch, changes: Values) -> bool | None:
        """None if that depends on more than the options."""
        options = {**self._options, **changes}
        scope = options if branch.method is self._constructor else {}
        answers = [(_truth(self._value(test, scope, options, 0)), holds) for test, holds in branch.guards]
        if any(answer is (not holds) for answer, holds in answers):
            return False
        return None if any(answer is None for answer, _ in answers) else True

    def _value(self, node: ast.expr, scope: Mapping[str, Answer], options: Values, depth: int) -> Answer:
        def of(part: ast.expr) -> Answer:
            return self._value(part, scope, options, depth)

        match node:
            case ast.Constant(None | bool() | int() | str() as constant):
                return constant
            case ast.Name(name):
                return scope.get(name, Unknown.VALUE)
            case ast.Attribute(ast.Name("self"), name) if name in self._attributes and depth < MOST_DEPTH:
                return self._value(self._attributes[name], options, options, depth + 1)
            case ast.UnaryOp(ast.Not(), operand) if (truth := _truth(of(operand))) is not None:
                return not truth
            case ast.IfExp(test, then, otherwise) if (truth := _truth(of(test))) is not None:
                return of(then if truth else otherwise)
            case ast.BoolOp(operator, parts):
                values = [of(part) for part in parts]
                deciding = [each for each in values if _truth(each) is isinstance(operator, ast.Or)]
                return deciding[0] if deciding else Unknown.VALUE if Unknown.VALUE in values else values[-1]
            case ast.Compare(left, [operator], [right]):
                is_member = isinstance(operator, ast.In | ast.NotIn)
                items = getattr(right, "elts", None) if is_member else [right]
                if items is None or not (is_member or isinstance(operator, _EQUALITIES)):
                    return Unknown.VALUE
                value, others = of(left), [of(item) for item in items]
                if Unknown.VALUE in (value, *others) or (value is Given.PRESENT and others != [None]):
                    return Unknown.VALUE
                return (value in others) is isinstance(operator, ast.In | ast.Is | ast.Eq)
            case ast.Call(ast.Name(name), [argument], []) if depth < MOST_DEPTH:
                match self._module.definitions.get(name):
                    case ast.FunctionDef(
                        args=ast.arguments(args=[only]), body=[*_, ast.Return(ast.expr() as result)]
                    ):
                        return self._value(result, {only.arg: of(argument)}, options, depth + 1)
        return Unknown.VALUE


_EQUALITIES = (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)


def _truth(value: Answer) -> bool | None:
    return None if value is Unknown.VALUE else bool(value)

"""Options that change nothing, and comparisons with a value that an option cannot have."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import get_close_matches

from kernelsight.checking.variables import Variables, is_within
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.interpreter.objects.signatures import Signature
from kernelsight.sizes import PRECONDITION, UNINTENDED
from kernelsight.source.module import Module

LEAST_LIKENESS = 0.8
LEAST_STATEMENTS = 3


def unused_options(function: ast.FunctionDef, variables: Variables) -> Iterator[Fault]:
    """Of a constructor or a plain function. Any other method may have its parameters from an interface."""
    if function.decorator_list or function.args.kwarg or len(function.body) < LEAST_STATEMENTS:
        return
    if "locals" in variables.reads:
        return
    signature = Signature(function.args)
    for name, default in signature.defaults.items():
        if (
            isinstance(default, ast.Constant)
            and not name.startswith("_")
            and _is_idle(variables, name, default)
        ):
            yield Fault(
                "unused-option",
                f"the option `{name}` is accepted, and never used or passed on",
                PRECONDITION,
                node=signature.parameters[name],
                precondition=f"no caller expects `{name}` to have an effect",
            )


def _is_idle(variables: Variables, name: str, default: ast.Constant) -> bool:
    """Whether it is never read, or only to fill in its own default and to validate it."""
    if not variables.reads[name]:
        # None is the default of what is only accepted so that callers need not tell functions apart.
        return default.value is not None
    is_filled_in = False
    for read in variables.reads[name]:
        match next(outer for outer, _ in variables.around(read) if isinstance(outer, ast.stmt)):
            case ast.Assign([ast.Name(target)]) if target == name:
                is_filled_in = True
            case ast.Assert():
                pass
            case _:
                return False
    return is_filled_in


def impossible_comparisons(module: Module, variables: Variables) -> Iterator[Fault]:
    for statement in variables.statements:
        if not (limit := _limit(statement)):
            continue
        name, allowed = limit
        if any(store.lineno >= statement.lineno for store in variables.stores[name]):
            continue
        last = variables.block_of(statement)[-1]
        compared = [
            (constant, test)
            for read in variables.reads[name]
            if is_within(read, statement, last) and not is_within(read, statement)
            for test in [variables.parents[read]]
            for constant in _compared_strings(test)
        ]
        untested = sorted(allowed - {constant for constant, _ in compared})
        for constant, test in compared:
            if constant in allowed:
                continue
            detail = f"`{name}` is compared with {constant!r}, which line {statement.lineno} rules out"
            # Without a near miss it is likelier a branch that was retired.
            meant = _misspelt(constant, sorted(allowed), untested)
            yield Fault(
                "impossible-comparison",
                detail,
                UNINTENDED if meant else PRECONDITION,
                advice=f"Did you mean {meant!r}?" if meant else None,
                related=[Site(module, statement).note("the values that it can have")],
                node=test,
                precondition=f"`{name}` is not meant to be {constant!r}",
            )


def _misspelt(constant: str, allowed: list[str], untested: list[str]) -> str | None:
    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text)).casefold()

    same = [each for each in allowed if letters(each) and letters(each) == letters(constant)]
    # `v2` and `relu6` are other settings than `v1` and `relu`.
    close = (
        [] if any(map(str.isdigit, constant)) else get_close_matches(constant, untested, 1, LEAST_LIKENESS)
    )
    return next(iter(same + close), None)


def _limit(statement: ast.stmt) -> tuple[str, set[str]] | None:
    """The variable that a statement holds to a list of constants, and the strings among them."""
    match statement:
        case ast.Assert(ast.Compare(ast.Name(name), [ast.In()], [values])) | ast.If(
            ast.Compare(ast.Name(name), [ast.NotIn()], [values]), [ast.Raise()], []
        ):
            items = getattr(values, "elts", ())
            if items and all(isinstance(item, ast.Constant) for item in items):
                return name, {item.value for item in items if isinstance(item.value, str)}
    return None


def _compared_strings(test: ast.AST) -> list[str]:
    match test:
        case ast.Compare(ast.Name(), [ast.Eq() | ast.NotEq()], [ast.Constant(str(constant))]):
            return [constant]
        case ast.Compare(ast.Name(), [ast.In() | ast.NotIn()], [ast.Tuple(items) | ast.List(items)]):
            return [
                each.value for each in items if isinstance(each, ast.Constant) and isinstance(each.value, str)
            ]
    return []

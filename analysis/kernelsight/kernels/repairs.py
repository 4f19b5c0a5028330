"""Quick fixes for kernels. Each gives None where the code is not written in the form that it can edit."""

from __future__ import annotations

import ast
from dataclasses import replace

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Site
from kernelsight.results import Edit, Fix, Span
from kernelsight.source.module import Module


def _language(module: Module) -> str | None:
    """The file's own name for `triton.language`."""
    for node in ast.walk(module.file.tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if prefix + alias.name == "triton.language":
                    return alias.asname or alias.name
    return None


def _before(span: Span, text: str) -> Edit:
    return Edit(replace(span, end_line=span.line, end_column=span.column), text)


def _after(span: Span, text: str) -> Edit:
    return Edit(replace(span, line=span.end_line, column=span.end_column), text)


def widened(frame: Frame) -> Fix | None:
    call, language = frame.node, _language(frame.module)
    if not isinstance(call, ast.Call) or len(call.args) != 1 or not language:
        return None
    operand = Site(frame.module, call.args[0])
    is_tight = isinstance(operand.node, ast.Name | ast.Call | ast.Subscript)
    text = operand.text if is_tight else f"({operand.text})"
    return operand.fix("Convert the operand to float32", f"{text}.to({language}.float32)")


def as_cast(frame: Frame, node: ast.Attribute) -> Fix | None:
    language = _language(frame.module)
    calls = (
        (each for each in ast.walk(frame.function.node) if isinstance(each, ast.Call))
        if frame.function
        else ()
    )
    call = next((each for each in calls if each.func is node), None)
    if call is None or not language or node.attr != "to" or len(call.args) != 1 or call.keywords:
        return None
    value, dtype = (Site(frame.module, part).text for part in (node.value, call.args[0]))
    return Site(frame.module, call).fix(f"Use {language}.cast", f"{language}.cast({value}, {dtype})")


def annotated(frame: Frame, assignment: Site) -> Fix | None:
    node, language = assignment.node, _language(assignment.module)
    if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Name) or not language:
        return None
    name = node.targets[0]
    names = (
        [each for each in ast.walk(frame.function.node) if isinstance(each, ast.Name)]
        if frame.function
        else []
    )
    # A constexpr cannot be assigned twice.
    if [each for each in names if each.id == name.id and isinstance(each.ctx, ast.Store)] != [name]:
        return None
    return Site(assignment.module, name).fix(
        f"Make {name.id} a constexpr", f"{name.id}: {language}.constexpr"
    )


def parenthesised(frame: Frame, node: ast.Compare) -> Fix | None:
    """`a < b & c < d` becomes `(a < b) & (c < d)`."""
    middles = [each for each in node.comparators[:-1] if isinstance(each, ast.BinOp)]
    if len(middles) != len(node.ops) - 1 or any(
        not isinstance(m.op, ast.BitAnd | ast.BitOr) for m in middles
    ):
        return None
    span = frame.module.file.span
    edits = [_before(span(node), "("), _after(span(node), ")")]
    for middle in middles:
        edits += [_after(span(middle.left), ")"), _before(span(middle.right), "(")]
    return Fix("Put each comparison in parentheses", tuple(edits))


def renamed(keyword: Site, name: str) -> Fix:
    span, old = keyword.span, getattr(keyword.node, "arg", "")
    edit = Edit(replace(span, end_line=span.line, end_column=span.column + len(old)), name)
    return Fix(f"Change to {name}", (edit,), safe=False)


def restored(decorator: Site, setting: str, name: str) -> Fix | None:
    """`reset_to_zero` is right only for a buffer that starts at zero, so it is not a safe fix."""
    call = decorator.node
    if not isinstance(call, ast.Call) or any(keyword.arg in (setting, None) for keyword in call.keywords):
        return None
    spans = [decorator.module.file.span(part) for part in (*call.args, *call.keywords)]
    edit = _after(max(spans), f', {setting}=["{name}"]')
    return Fix(f'Add {setting}=["{name}"]', (edit,), safe=setting == "restore_value")

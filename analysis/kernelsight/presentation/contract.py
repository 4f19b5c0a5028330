"""What a launcher or a kernel assumes of its caller, and whether its accesses are proved in bounds."""

from __future__ import annotations

import ast
import textwrap

from kernelsight.checking import Analysis
from kernelsight.kernels.launch import Launch
from kernelsight.results import Diagnostic
from kernelsight.source.file import lines_of

WIDTH = 80
MOST_ASSUMPTIONS = 6
PROVED = "Every access is proved in bounds, for all sizes that the launcher admits."


def contract_lines(analysis: Analysis, node: ast.AST) -> list[str]:
    """`node` is a kernel, a definition that launches one, or a launch."""
    launches = [each for each in analysis.launches if _involves(analysis, node, each)]
    if not launches:
        return []
    places = [lines_of(node)]
    places += (
        lines_of(each.kernel.node) for each in launches if each.kernel.function.module is analysis.module
    )
    assumed: dict[str, int] = {}
    for found in sorted(analysis.diagnostics, key=lambda found: found.span):
        if found.precondition and _touches(found, places):
            assumed.setdefault(found.precondition, found.span.line)
    clauses = [f"{text} (line {line})" for text, line in assumed.items()]
    if len(clauses) > MOST_ASSUMPTIONS:
        clauses[MOST_ASSUMPTIONS - 1 :] = [f"{len(clauses) - MOST_ASSUMPTIONS + 1} more: see `check --audit`"]
    lines = []
    for position, clause in enumerate(clauses):
        label = "Assumes: " if position == 0 else " " * 9
        lines += textwrap.wrap(clause, WIDTH, initial_indent=label, subsequent_indent=" " * 11)
    return [*lines, PROVED] if all(map(analysis.is_proved_in_bounds, launches)) else lines


def _involves(analysis: Analysis, node: ast.AST, launch: Launch) -> bool:
    if isinstance(node, ast.Call):
        return launch.site.node is node
    is_inside = launch.site.module is analysis.module and launch.site.span.line in lines_of(node)
    return launch.kernel.node is node or is_inside


def _touches(found: Diagnostic, places: list[range]) -> bool:
    spans = (found.span, *(each.span for each in found.related if each.span.path == found.span.path))
    return any(span.line in place for span in spans for place in places)

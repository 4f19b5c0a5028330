"""Inlay hints: the type and shape of each assigned name and returned expression."""

from __future__ import annotations

from kernelsight.checking import Analysis
from kernelsight.presentation.views import label_of, views_of
from kernelsight.results import ShapeHint


def shape_hints(analysis: Analysis) -> list[ShapeHint]:
    views, file = views_of(analysis), analysis.module.file
    hints = []
    for nodes in views.assignments.values():
        for node in nodes:
            labels = (label_of(seen) for _, seen in views.recorded(node))
            span = file.span(node)
            # A repaired line is not what the user sees, so its columns mean nothing.
            if span.line not in file.damaged and (label := next(filter(None, labels), None)):
                name = "return" if node in views.returned else file.segment(node)
                hints.append(ShapeHint(span, name, label))
    return sorted(hints, key=lambda hint: hint.span)

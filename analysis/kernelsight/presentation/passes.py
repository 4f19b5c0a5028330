"""The hover of a pass: its level, its operators, its registration and its place in each pipeline."""

from __future__ import annotations

import ast

from kernelsight.checking import Analyser
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class
from kernelsight.passes.code import callee_of
from kernelsight.passes.operators import Operator, emitted_operators, matched_operators
from kernelsight.passes.pipelines import PipelineFinder
from kernelsight.passes.pipelines.finder import PipelineSlot
from kernelsight.passes.pipelines.levels import level_of
from kernelsight.source.module import Module

MOST_OPERATORS = 12
MOST_PIPELINES = 8


def pass_lines(analyser: Analyser, finder: PipelineFinder, defined: Val, near: Module) -> list[str]:
    """Empty unless `defined` is a pass class, or a function on graphs that a pipeline holds."""
    level = level_of(defined)
    if level is None or LIBRARY.is_stub(defined.module) or getattr(defined, "owner", None):
        return []
    places = list(finder.places(analyser.program, defined, near))
    if not places and not isinstance(defined, Class):
        return []
    headline = [defined.name, f"{level.label} pass"]
    registration = finder.registration(analyser.program, defined, near)
    if registration and registration.opt_level:
        headline.append(f"opt_level {ast.unparse(registration.opt_level)}")
    first, last = defined.node.lineno, defined.node.end_lineno
    entries = [
        entry
        for entry in analyser.analyse(defined.module).entries
        if first <= getattr(entry.node, "lineno", 0) <= last
    ]
    more = len(places) - MOST_PIPELINES
    return [
        " · ".join(headline),
        *_operators("matches", matched_operators(entries)),
        *_operators("emits", emitted_operators(entries)),
        *map(_place, places[:MOST_PIPELINES]),
        *[f"and {more} more places"] * (more > 0),
    ]


def _operators(verb: str, operators: list[Operator]) -> list[str]:
    labels = [f"edge.{each.label}" if each.dialect == "edge" else each.label for each in operators]
    more = len(labels) - MOST_OPERATORS
    shown = labels[:MOST_OPERATORS] + [f"and {more} more"] * (more > 0)
    return [f"{'' if position else verb:8}{label}" for position, label in enumerate(shown)]


def _place(place: PipelineSlot) -> str:
    entries, file = place.listing.entries, place.module.file
    where = f"{file.path.name}:{entries[place.position].lineno}"
    text = f"{place.position + 1} of {len(entries)} in {place.listing.name or 'a list'} ({where})"
    return text + (f", after {ast.unparse(callee_of(entries[place.position - 1]))}" if place.position else "")

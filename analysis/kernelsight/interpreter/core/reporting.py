"""From a fault to a diagnostic: what it assumes, how grave it is, and where it is shown."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.results import Diagnostic, Fix, Severity
from kernelsight.rules import find_rule
from kernelsight.sizes import Assumption, Grade, grade, in_words
from kernelsight.source.module import Module, per_module

if TYPE_CHECKING:
    from kernelsight.interpreter.core.frame import Frame

MOST_RELATED = 6
_SEVERITIES: dict[Grade, Severity] = {
    Grade.ERROR: "error",
    Grade.WARNING: "warning",
    Grade.AUDIT: "hint",
    Grade.HINT: "hint",
}


def assumptions_behind(frame: Frame, fault: Fault) -> tuple[Assumption, ...]:
    """The fault's own, those of the path and of the values that it names, and those that domains add."""
    run = frame.run
    found = [*fault.assumes, *run.enclosing, *run.facts.assumptions_behind(fault.about)]
    for more in run.hooks.assumptions:
        found += more(frame, fault)
    return tuple(dict.fromkeys(each for each in found if not fault.holds_without(each)))


def report(frame: Frame, fault: Fault, node: ast.AST | None = None) -> None:
    """Record a fault on the innermost line of the checked file that led to it."""
    run = frame.run
    if run.module is None or run.is_discarding:
        return
    assumptions = assumptions_behind(frame, fault)
    presumed = tuple(each for each in assumptions if each in run.presumed)
    if (level := grade(each for each in assumptions if each not in presumed)) is Grade.SILENT:
        return
    level = min(level, grade(presumed))
    node = fault.node or node or frame.node
    places = [(outer, node if outer is frame else outer.node) for outer in frame.stack()]
    places = [(outer, at) for outer, at in places if hasattr(at, "lineno")]
    own = next((index for index, (outer, _) in enumerate(places) if outer.module is run.module), None)
    if own is None:
        return
    span = Site(run.module, places[own][1]).span
    last = run.diagnostics[-1] if run.diagnostics else None
    if last and last.span == span and own and (last.severity != "hint" or level < Grade.WARNING):
        return  # One wrong size fails several steps inside a layer or another file's helper.
    related = [*fault.related, *frame.dialect.explain(frame, node)]
    for index, (outer, at) in enumerate(places):
        if index != own and not run.program.library.is_stub(outer.module):
            related.append(
                Site(outer.module, at).note("it fails here" if index < own else "reached from here")
            )
    related += [each.site.note(f"assuming {each.text}") for each in assumptions if each.site and each.text]
    message = f"{fault.detail}{in_words(assumptions)}. {fault.advice or find_rule(fault.rule).advice}"
    notes = tuple({note.span: note for note in reversed(related) if note.span != span}.values())[::-1]
    fix = fault.fix if fault.fix and _can_edit(run.module, fault.fix) else None
    precondition = (fault.precondition or fault.detail) if level is Grade.AUDIT else None
    severity = _SEVERITIES[max(level, Grade.HINT)]
    found = Diagnostic(
        span, fault.rule, severity, message, notes[:MOST_RELATED], fix, fault.witness, precondition
    )
    if level is not Grade.SILENT:
        run.diagnostics.append(found)
    if presumed:
        run.grounds[found] = presumed


@per_module
def _damaged_lines(module: Module) -> frozenset[int]:
    return module.file.damaged


def _can_edit(module: Module, fix: Fix) -> bool:
    """A fix stays in the checked file, and off the lines that had to be repaired before they would parse."""
    return all(
        edit.span.path == module.file.path
        and not any(edit.span.line <= line <= edit.span.end_line for line in _damaged_lines(module))
        for edit in fix.edits
    )

"""The check that a module is recompiled between an edit of its graph and its next run."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.choices import narrow
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.passes.code import ancestors, enclosing, peek
from kernelsight.passes.graph.history import has_history, history_of, note_at, report_at
from kernelsight.passes.repairs import is_plain_step, is_repeatable, line_before, operand
from kernelsight.sizes import UNINTENDED

_EDITED = "<edited>"


def graph_edited(frame: Frame, graph: Val) -> None:
    # Managers recompile after each pass.
    if not any("Manager" in each.prefix for each in frame.stack()):
        history_of(frame).stale[graph] = frame.user_site()
        frame.write(frame.run.assigned, (graph, _EDITED), True)


def recompiled(frame: Frame, graph: Val) -> None:
    """Clear a graph's edits on every path, since `if modified: recompile()` is right."""
    history = history_of(frame)
    history.stale.pop(graph, None)
    if graph in history.left_stale and history.left_stale[graph][1] not in frame.stack():
        del history.left_stale[graph]


def observe_return(frame: Frame, node: ast.Return, value: Val) -> None:
    """Note the edits that a `return` leaves uncompiled, whatever comes further down."""
    if has_history(frame) and (history := history_of(frame)).stale and not enclosing(frame.site, ast.Try):
        for graph, edit in history.stale.items():
            is_own = frame.function and edit.module is frame.module and frame.function.node in ancestors(edit)
            if is_own and narrow(frame.run.assigned.get((graph, _EDITED)), frame.facts) is True:
                history.left_stale[graph] = edit, frame


def _unseen_edit(frame: Frame, graph: Val) -> Site | None:
    history = history_of(frame)
    edit, left = history.left_stale.pop(graph, (None, frame))
    return history.stale.pop(graph, None) or (None if left in frame.stack() else edit)


def check_fresh(frame: Frame, graph: Val) -> None:
    """The module's generated code is being run."""
    if (graph, _EDITED) not in frame.run.assigned or not (edit := _unseen_edit(frame, graph)):
        return
    callee = getattr(frame.node, "func", frame.node)
    if isinstance(callee, ast.Attribute) and callee.attr == "forward":
        callee = callee.value
    fix = None
    if isinstance(callee, ast.expr) and is_repeatable(callee):
        module = peek(frame, callee)
        is_its_module = isinstance(module, Opaque) and module.parts.get("graph") is graph
        is_direct = is_plain_step(frame.site, may_return=True)
        line = f"{operand(Site(frame.module, callee))}.recompile()"
        fix = line_before(frame.site, line, safe=is_its_module and is_direct)
    related = note_at(frame.site, "the old code is run here") + note_at(edit, "the graph is edited here")
    detail = "the module is run after its graph was edited, with no `recompile()` in between"
    report_at(frame, Fault("missing-recompile", detail, UNINTENDED, related=related, fix=fix), edit)

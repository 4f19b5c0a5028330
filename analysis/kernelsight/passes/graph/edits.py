"""Which changes to a graph a run has made: on the current path, and on any."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Site
from kernelsight.passes.code import ancestors
from kernelsight.sizes import Facts

EDIT = Topic[Site]("graph edit")
_LOOPS = (ast.For, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def record_edit(frame: Frame) -> None:
    """The operation under way changes what the graph computes."""
    site = frame.user_site()
    frame.run.notes.add(EDIT, site)
    # Where paths meet, only the facts of both are kept, so these say "on every path to here".
    for key in ((EDIT,), (EDIT, site), (EDIT, _innermost_loop(frame))):
        frame.run.facts = frame.run.facts.knowing(key, True)


def _innermost_loop(frame: Frame) -> ast.AST | None:
    around = (node for each in frame.stack() for node in ancestors(each.site))
    return next((node for node in around if isinstance(node, _LOOPS)), None)


def all_edits(frame: Frame) -> list[Site]:
    return frame.run.notes[EDIT]


def is_surely_edited(place: Site, facts: Facts) -> bool:
    """Whether every path to a place has made an edit, even if the loops behind it never ran."""
    return any(facts.known.get((EDIT, loop)) for loop in (None, *ancestors(place)))


def edit_before(frame: Frame, facts: Facts) -> Site | None:
    """An edit, if every path to the place where `facts` hold has made one, given that its loops ran."""
    if not facts.known.get((EDIT,)):
        return None
    edits = all_edits(frame)
    return next((site for site in edits if facts.known.get((EDIT, site))), edits[0] if edits else None)

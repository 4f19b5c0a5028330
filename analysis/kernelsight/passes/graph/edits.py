"""Which changes to a graph a run has made: on the current path, and on any."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Site
from kernelsight.sizes import Facts

EDIT = Topic[Site]("graph edit")


def record_edit(frame: Frame) -> None:
    """The operation under way changes what the graph computes."""
    site = frame.user_site()
    frame.run.notes.add(EDIT, site)
    # Where paths meet, only the facts of both are kept, so these say "on every path to here".
    frame.run.facts = frame.facts.knowing((EDIT,), True).knowing((EDIT, site), True)


def all_edits(frame: Frame) -> list[Site]:
    return frame.run.notes[EDIT]


def certain_edit(frame: Frame, facts: Facts) -> Site | None:
    """An edit, if every path to the place where `facts` hold has made one."""
    if not facts.known.get((EDIT,)):
        return None
    edits = all_edits(frame)
    return next((site for site in edits if facts.known.get((EDIT, site))), edits[0] if edits else None)

"""What a run has done to graphs: which nodes it made, where it put them, and what it rewired."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.results import Diagnostic, Related

HISTORY: Topic[History] = Topic("graph history")
MOST_NESTING = 3


class InsertionPoint(NamedTuple):
    """An insertion point. The default one is the end of the graph, behind its output."""

    side: Literal["before", "after", "end", "unknown"]
    anchor: Val = None
    site: Site | None = None


class Creation(NamedTuple):
    """Where a node was made, in the source and in the graph."""

    site: Site
    point: InsertionPoint
    serial: int
    is_call: bool


class Containment(NamedTuple):
    """Where a value lies: it is `node.<field>`, or `depth` subscripts inside that."""

    node: Val
    field: str
    depth: int


@dataclass
class History:
    """What happened on any path. What holds on every path to a place is kept in the facts there."""

    is_whole_pass: bool = False
    """The run began at a pass, so no caller can have moved the insertion point or will tidy up."""
    creations: dict[Val, Creation] = field(default_factory=dict)
    fields: dict[Val, Containment] = field(default_factory=dict)
    points: list[InsertionPoint] = field(default_factory=list)
    """The `with` blocks that are open."""
    loose_points: list[InsertionPoint] = field(default_factory=list)
    """Insertion points that were set without `with`."""
    rewired: set[Val] = field(default_factory=set)
    """Nodes whose inputs may have changed."""
    released: set[Val] = field(default_factory=set)
    """Nodes that may have lost users."""
    backwards: dict[Val, Site] = field(default_factory=dict)
    """Old nodes that were given the users of a new one."""
    asks_for_users: bool = False
    lost_track: bool = False
    described: set[Val] = field(default_factory=set)
    """New nodes whose `meta["val"]` may have been set."""
    stale: dict[Val, Site] = field(default_factory=dict)
    """For each graph, its last edit since it was compiled."""
    left_stale: dict[Val, tuple[Site, Frame]] = field(default_factory=dict)
    """For each graph, an edit after which a function returned without compiling, and its frame."""
    provisional: dict[tuple[str, Val], list[Diagnostic]] = field(default_factory=dict)


def history_of(frame: Frame) -> History:
    if not has_history(frame):
        frame.run.notes.add(HISTORY, History())
    return frame.run.notes[HISTORY][0]


def has_history(frame: Frame) -> bool:
    return bool(frame.run.notes[HISTORY])


def holder_of(frame: Frame, value: Val) -> Containment | None:
    """The node among whose arguments a value was found."""
    if not isinstance(value, Opaque) or not has_history(frame):
        return None
    level = list(history_of(frame).fields.items())
    for depth in range(MOST_NESTING):
        for each, holder in level:
            if each is value:
                return holder._replace(depth=depth)
        level = [
            (part, holder)
            for each, holder in level
            if isinstance(each, Opaque)
            for key, part in each.parts.items()
            if type(key) is tuple
        ]
    return None


def unknowns_in(frame: Frame, value: Val, depth: int = MOST_NESTING) -> Iterator[Opaque]:
    """What may be a node among the arguments that a node is given."""
    value = frame.force(value)
    if isinstance(value, Opaque):
        yield value
    elif depth and isinstance(value, Dict):
        yield from unknowns_in(frame, tuple(item for _, item in value.entries(frame.facts)), depth)
    elif depth and (type(value) is tuple or isinstance(value, List)):
        for item in value.items(frame) if isinstance(value, List) else value:
            yield from unknowns_in(frame, item, depth - 1)


def report_at(frame: Frame, fault: Fault, site: Site) -> None:
    """Report on an earlier operation, or on the present one if that is in another file."""
    frame.report(fault, site.node if site.module is frame.module else None)


def report_unless_repaired(frame: Frame, fault: Fault, site: Site, *repairs: tuple[str, Val]) -> None:
    """Report a fault that `withdraw` takes back if a later step mends the graph."""
    count = len(frame.run.diagnostics)
    report_at(frame, fault, site)
    for repair in repairs:
        history_of(frame).provisional.setdefault(repair, []).extend(frame.run.diagnostics[count:])


def withdraw(frame: Frame, repair: str, node: Val) -> None:
    for diagnostic in history_of(frame).provisional.pop((repair, node), ()):
        if diagnostic in frame.run.diagnostics:
            frame.run.diagnostics.remove(diagnostic)


def note_at(site: Site, message: str) -> list[Related]:
    """A related location, unless it is in our stub of a library, which would tell the user nothing."""
    return [] if LIBRARY.is_stub(site.module) else [site.note(message)]

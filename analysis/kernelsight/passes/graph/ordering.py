"""Where new nodes go, and the check that each comes after its inputs."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Site, Val, Value
from kernelsight.passes.code import (
    ancestors,
    callee_of,
    last_name,
    mentioned_around,
    method_call,
    nodes_in,
    parent,
    stores_of,
)
from kernelsight.passes.graph.history import (
    Birth,
    Place,
    history_of,
    holder_of,
    note_at,
    report_unless_repaired,
    withdraw,
)
from kernelsight.passes.repairs import indent_of, statement_of
from kernelsight.results import Fix

UNKNOWN = Place("unknown")
_SORTING = ("legalize_graph", "stable_topological_sort", "_stable_topological_sort", "topo_sort")


class InsertionPoint(Value):
    __slots__ = ("place",)

    def __init__(self, place: Place) -> None:
        self.place = place

    def enter(self, frame: Frame) -> Val:
        history = history_of(frame)
        history.loose_places = [each for each in history.loose_places if each is not self.place]
        history.places.append(self.place)
        return None

    def exit(self, frame: Frame) -> None:
        del history_of(frame).places[-1:]


def inserting(frame: Frame, is_before: bool, arguments: Arguments) -> InsertionPoint:
    anchor = frame.force(next(iter(arguments.values()), None))
    written = getattr(frame.node, "args", ())
    # Every item of a list of unknown length is one value to us, so `nodes[0]` is not told from `nodes[1]`.
    is_item = any(isinstance(each, ast.Subscript) for each in written) and not holder_of(frame, anchor)
    is_known = isinstance(anchor, Opaque) and not is_item
    place = Place("before" if is_before else "after", anchor, frame.site) if is_known else Place("unknown")
    history_of(frame).loose_places.append(place)
    return InsertionPoint(place)


def present_place(frame: Frame, graph_is_built_here: bool) -> Place:
    history = history_of(frame)
    if history.loose_places:
        return UNKNOWN
    managers = [
        item.context_expr
        for each in frame.stack()
        for node in ancestors(each.site)
        if isinstance(node, ast.With)
        for item in node.items
    ]
    if any(not (last_name(callee_of(each)) or "").startswith("inserting_") for each in managers):
        return UNKNOWN
    if history.places:
        return history.places[-1]
    return Place("end") if history.is_whole_pass and not graph_is_built_here and not managers else UNKNOWN


def is_definite(frame: Frame, node: Val) -> bool:
    """False for a value that may stand for several items of one list."""
    if getattr(node, "was_merged", False):
        return False
    if node in history_of(frame).births:
        return True
    names = {name for name, value in frame.scope.items() if value is node}
    return len(names) < 2 or len(names - _aliases(frame)) < 2


def _aliases(frame: Frame) -> set[str | None]:
    """Variables that are only another name for a variable, as in `for dead in (inner, outer)`."""
    return {
        last_name(loop.target)
        for loop in (nodes_in(frame.function, ast.For) if frame.function else ())
        if isinstance(loop.iter, ast.Tuple | ast.List) and frame.function
        if len(stores_of(frame.function, last_name(loop.target))) == 1
    }


def comes_after(frame: Frame, late: Val, early: Val) -> bool:
    """Whether that order is certain."""
    if late is early or not is_definite(frame, late) or not is_definite(frame, early):
        return False
    births = history_of(frame).births
    one, other = births.get(late), births.get(early)
    if one and (not other or one.serial > other.serial):
        side, anchor, _ = one.place
        if side == "end":
            return other is None or other.place.side != "unknown"
        if side == "unknown":
            return False
        return (
            (side == "after" and is_definite(frame, anchor))
            if anchor is early
            else comes_after(frame, anchor, early)
        )
    if other:
        side, anchor, _ = other.place
        if side not in ("before", "after"):
            return False
        return (
            (side == "before" and is_definite(frame, anchor))
            if anchor is late
            else comes_after(frame, late, anchor)
        )
    holder = holder_of(frame, early)
    return holder is not None and holder.depth > 0 and holder.node is late


def moved(frame: Frame, node: Val) -> None:
    births = history_of(frame).births
    if node in births:
        births[node] = births[node]._replace(place=UNKNOWN)
    withdraw(frame, "move", node)


def check_order(frame: Frame, user: Val, source: Val) -> None:
    """`source` has just become an input of `user`, which is None for every user of some old node."""
    births = history_of(frame).births
    if user is None:
        is_wrong = source in births and births[source].place.side == "end"
    else:
        is_wrong = (user in births or source in births) and comes_after(frame, source, user)
    if not is_wrong or mentioned_around(frame, *_SORTING):
        return
    birth = max((births[each] for each in (user, source) if each in births), key=lambda each: each.serial)
    is_user = birth is births.get(user)
    if birth.place.side == "end":
        detail = (
            "with no insertion point this node goes behind the graph's output, yet an earlier node uses it"
        )
    elif is_user:
        detail = "this node is inserted ahead of one of its own inputs"
    else:
        detail = "this node is inserted behind a node that is then made to use it"
    related = note_at(frame.site, "it is used here")
    related += note_at(birth.place.site, "the insertion point is set here") if birth.place.site else []
    fix = _repair(frame, birth, source if is_user else user, is_user)
    fault = Fault("insertion-point", detail, related=related, fix=fix)
    report_unless_repaired(frame, fault, birth.site, ("move", user), ("move", source), ("inputs", user))


def _repair(frame: Frame, birth: Birth, neighbour: Val, goes_after: bool) -> Fix | None:
    side = "after" if goes_after else "before"
    statement, call = statement_of(birth.site), method_call(birth.site)
    if not statement or not call or birth.site.module is not frame.module:
        return None
    opened = method_call(birth.place.site) if birth.place.site else None
    if birth.place.site and opened and birth.place.anchor is neighbour:
        block = parent(statement)
        if isinstance(block, ast.With) and len(block.body) == 1:
            method = Site(birth.place.site.module, opened[1])
            owner = method.module.file.segment(opened[1].value)
            return method.fix(f"Insert it {side} that node", f"{owner}.inserting_{side}", safe=False)
    name = next((str(key) for key, value in frame.scope.items() if value is neighbour), None)
    if neighbour is None and (replacing := method_call(frame.site)):
        name = frame.module.file.segment(replacing[1].value)
    if not name:
        return None
    graph, body = frame.module.file.segment(call[1].value), statement.text.replace("\n", "\n    ")
    text = f"with {graph}.inserting_{side}({name}):\n{indent_of(statement)}    {body}"
    return statement.fix(f"Insert it {side} `{name}`", text, safe=False)

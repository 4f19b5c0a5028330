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
    Creation,
    InsertionPoint,
    history_of,
    holder_of,
    note_at,
    report_unless_repaired,
    withdraw,
)
from kernelsight.passes.repairs import indent_of, statement_of
from kernelsight.results import Fix

UNKNOWN = InsertionPoint("unknown")
_SORTING = ("legalize_graph", "stable_topological_sort", "_stable_topological_sort", "topo_sort")


class Inserting(Value):
    """The context manager that `inserting_before` and `inserting_after` give."""

    __slots__ = ("point",)

    def __init__(self, point: InsertionPoint) -> None:
        self.point = point

    def enter(self, frame: Frame) -> None:
        history = history_of(frame)
        history.loose_points = [each for each in history.loose_points if each is not self.point]
        history.points.append(self.point)

    def exit(self, frame: Frame) -> None:
        del history_of(frame).points[-1:]


def inserting(frame: Frame, is_before: bool, arguments: Arguments) -> Inserting:
    anchor = frame.force(next(iter(arguments.values()), None))
    written = getattr(frame.node, "args", ())
    # Every item of a list of unknown length is one value to us, so `nodes[0]` is not told from `nodes[1]`.
    is_item = any(isinstance(each, ast.Subscript) for each in written) and not holder_of(frame, anchor)
    is_known = isinstance(anchor, Opaque) and not is_item
    point = (
        InsertionPoint("before" if is_before else "after", anchor, frame.site)
        if is_known
        else InsertionPoint("unknown")
    )
    history_of(frame).loose_points.append(point)
    return Inserting(point)


def present_point(frame: Frame, graph_is_built_here: bool) -> InsertionPoint:
    history = history_of(frame)
    if history.loose_points:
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
    if history.points:
        return history.points[-1]
    return (
        InsertionPoint("end")
        if history.is_whole_pass and not graph_is_built_here and not managers
        else UNKNOWN
    )


def is_definite(frame: Frame, node: Val) -> bool:
    """False for a value that may stand for several items of one list."""
    if getattr(node, "was_merged", False):
        return False
    if node in history_of(frame).creations:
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
    creations = history_of(frame).creations
    one, other = creations.get(late), creations.get(early)
    if one and (not other or one.serial > other.serial):
        side, anchor, _ = one.point
        if side == "end":
            return other is None or other.point.side != "unknown"
        if side == "unknown":
            return False
        return (
            (side == "after" and is_definite(frame, anchor))
            if anchor is early
            else comes_after(frame, anchor, early)
        )
    if other:
        side, anchor, _ = other.point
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
    creations = history_of(frame).creations
    if node in creations:
        creations[node] = creations[node]._replace(point=UNKNOWN)
    withdraw(frame, "move", node)


def check_order(frame: Frame, user: Val, source: Val) -> None:
    """`source` has just become an input of `user`, which is None for every user of some old node."""
    creations = history_of(frame).creations
    if user is None:
        is_wrong = source in creations and creations[source].point.side == "end"
    else:
        is_wrong = (user in creations or source in creations) and comes_after(frame, source, user)
    if not is_wrong or mentioned_around(frame, *_SORTING):
        return
    creation = max(
        (creations[each] for each in (user, source) if each in creations), key=lambda each: each.serial
    )
    is_user = creation is creations.get(user)
    if creation.point.side == "end":
        detail = (
            "with no insertion point this node goes behind the graph's output, yet an earlier node uses it"
        )
    elif is_user:
        detail = "this node is inserted ahead of one of its own inputs"
    else:
        detail = "this node is inserted behind a node that is then made to use it"
    related = note_at(frame.site, "it is used here")
    related += note_at(creation.point.site, "the insertion point is set here") if creation.point.site else []
    fix = _repair(frame, creation, source if is_user else user, is_user)
    fault = Fault("insertion-point", detail, related=related, fix=fix)
    report_unless_repaired(frame, fault, creation.site, ("move", user), ("move", source), ("inputs", user))


def _repair(frame: Frame, creation: Creation, neighbour: Val, goes_after: bool) -> Fix | None:
    side = "after" if goes_after else "before"
    statement, call = statement_of(creation.site), method_call(creation.site)
    if not statement or not call or creation.site.module is not frame.module:
        return None
    opened = method_call(creation.point.site) if creation.point.site else None
    if creation.point.site and opened and creation.point.anchor is neighbour:
        block = parent(statement)
        if isinstance(block, ast.With) and len(block.body) == 1:
            method = Site(creation.point.site.module, opened[1])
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

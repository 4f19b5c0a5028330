"""Making, rewiring and erasing nodes, and the checks on the order of those steps."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Site, Val
from kernelsight.passes.assumptions import HAS_USERS
from kernelsight.passes.code import (
    ancestors,
    around,
    enclosing,
    mentioned_around,
    method_call,
    nodes_in,
    parent,
)
from kernelsight.passes.graph.history import (
    Creation,
    history_of,
    holder_of,
    note_at,
    report_at,
    report_unless_repaired,
    unknowns_in,
    withdraw,
)
from kernelsight.passes.graph.ordering import check_order, is_definite, moved, present_point
from kernelsight.passes.operators.narrowing import possible_operators
from kernelsight.passes.repairs import after, line_before, moved_after
from kernelsight.results import Fix

_INPUTS, _ERASED, _STILL_USED = "inputs of", "erased", "erased an input of"
_FEEDS = "feeds its replacement"
_REWIRING = ("users", "replace_all_uses_with", "replace_input_with")


def _know(frame: Frame, kind: str, node: Val, value: Val) -> None:
    frame.run.facts = frame.facts.knowing((kind, node), value)


def _known(frame: Frame, kind: str, node: Val) -> Val:
    return frame.facts.known.get((kind, node))


def _inputs(frame: Frame, node: Val) -> tuple[Val, ...]:
    """What a new node uses on every path to here."""
    return () if node in history_of(frame).rewired else _known(frame, _INPUTS, node) or ()


def created(frame: Frame, node: Val, inputs: Val, is_call: bool, graph_is_built_here: bool) -> None:
    creations = history_of(frame).creations
    creations[node] = Creation(
        frame.user_site(), present_point(frame, graph_is_built_here), len(creations), is_call
    )
    sources = tuple(unknowns_in(frame, inputs))
    _know(frame, _INPUTS, node, sources)
    for source in sources:
        check_order(frame, node, source)


def forget(frame: Frame, node: Val) -> None:
    """Code that we cannot follow has this node, and may do anything to it."""
    history = history_of(frame)
    history.rewired.add(node)
    history.released.add(node)
    history.described.add(node)
    withdraw(frame, "inputs", node)
    moved(frame, node)


def inputs_changed(frame: Frame, node: Val, inputs: Val) -> None:
    history_of(frame).rewired.add(node)
    withdraw(frame, "inputs", node)
    for source in unknowns_in(frame, inputs):
        if source is node and is_definite(frame, node) and not _picks_an_item(frame):
            fault = Fault(
                "self-cycle", "this makes the node one of its own inputs", advice="Use another node."
            )
            report_unless_repaired(frame, fault, frame.site, ("inputs", node))
        else:
            check_order(frame, node, source)


def _picks_an_item(frame: Frame) -> bool:
    statement = Site(frame.module, enclosing(frame.site, ast.stmt) or frame.node)
    return bool(nodes_in(statement, ast.Subscript, ast.IfExp))


def _consumer(frame: Frame, new: Val, old: Val, depth: int = 8) -> Val:
    """`new` or the new node behind it that uses `old`."""
    inputs = _inputs(frame, new) if depth else ()
    if any(each is old for each in inputs):
        return new
    return next((found for each in inputs if (found := _consumer(frame, each, old, depth - 1))), None)


def _check_cycle(frame: Frame, old: Val, new: Val, fix: Fix | None, advice: str | None = None) -> None:
    if is_definite(frame, old) and (consumer := _consumer(frame, new, old)):
        detail = "the replacement is computed from the node that it replaces, so it becomes its own input"
        related = note_at(
            history_of(frame).creations[consumer].site, "this is one of the users to be rewired"
        )
        fault = Fault(
            "self-cycle", detail, advice=advice, related=related, fix=fix if consumer is new else None
        )
        report_unless_repaired(frame, fault, frame.site, ("inputs", consumer))


def _sparing_the_replacement(frame: Frame) -> Fix | None:
    match frame.node:
        case ast.Call(args=[ast.Name(id=name) as last]):
            user = "user" if name != "user" else "other"
            edit = after(
                frame.module.file.span(last), f", delete_user_cb=lambda {user}: {user} is not {name}"
            )
            return Fix(f"Leave `{name}` out", (edit,), safe=f"({name}))" not in frame.site.text)
    return None


def uses_replaced(frame: Frame, old: Val, arguments: Arguments) -> None:
    history = history_of(frame)
    new = frame.force(next(iter(arguments.positional), arguments.keywords.get("replace_with")))
    if (erasure := _known(frame, _ERASED, old)) and is_definite(frame, old):
        _report_early(frame, erasure, "its users are only rewired afterwards", "they are rewired here")
    is_filtered = len(arguments.positional) > 1 or "delete_user_cb" in arguments.keywords or arguments.open
    if isinstance(new, Opaque):
        if not is_filtered:
            _check_cycle(frame, old, new, _sparing_the_replacement(frame))
        _know(frame, _FEEDS, old, _consumer(frame, new, old) if is_filtered else None)
        if old in history.creations and new not in history.creations and not history.released:
            history.backwards[new] = frame.site
        check_order(frame, None, new)
        if frame.force(arguments.keywords.get("propagate_meta", False)) is not False:
            history.described.add(new)
    history.released.add(old)
    for user in history.creations:
        if any(each is old for each in _inputs(frame, user)):
            _know(frame, _INPUTS, user, tuple(each for each in _inputs(frame, user) if each is not old))


def input_replaced(frame: Frame, user: Val, arguments: Arguments) -> None:
    history = history_of(frame)
    if len(arguments.values()) != 2:
        return forget(frame, user)
    old, new = map(frame.force, arguments.values())
    if isinstance(old, Opaque) and isinstance(new, Opaque):
        if (erasure := _known(frame, _ERASED, old)) and is_definite(frame, old):
            _report_early(frame, erasure, "its users are only rewired afterwards", "they are rewired here")
        if new in history.creations and _visits_every_user(frame, history.creations[new].site):
            _check_cycle(frame, old, new, None, "List the users before making the new node.")
        if user not in history.creations:
            _know(frame, _FEEDS, old, _consumer(frame, new, old))
        history.released.add(old)
    return inputs_changed(frame, user, new)


def _visits_every_user(frame: Frame, creation: Site) -> bool:
    """Whether this is the only step of `for user in list(old.users)`, a loop that starts after `creation`."""
    call = method_call(frame.site)
    loop = enclosing(frame.site, ast.For)
    if not call or not loop or not call[0].args or creation.module is not frame.module or len(loop.body) != 1:
        return False
    users = f"{ast.unparse(call[0].args[0])}.users"
    forms = [form.format(each) for each in (users, f"{users}.keys()") for form in ("list({})", "tuple({})")]
    return (
        ast.unparse(loop.iter) in (*forms, f"{users}.copy()")
        and isinstance(loop.body[0], ast.Expr)
        and ast.unparse(loop.target) == ast.unparse(call[1].value)
        and loop not in ancestors(creation)
    )


def _report_early(frame: Frame, erasure: Site, reason: str, note: str) -> None:
    loop = enclosing(erasure, ast.For)
    if loop and loop not in ancestors(frame.site):
        # Two loops may go over different parts of one list.
        return
    fix = moved_after(erasure, frame.site, "Erase it afterwards")
    detail = f"this node is erased while it has users: {reason}"
    report_at(frame, Fault("erase-with-users", detail, related=note_at(frame.site, note), fix=fix), erasure)


def erased(frame: Frame, node: Val) -> None:
    history = history_of(frame)
    is_item = any(isinstance(each, ast.Subscript) for each in getattr(frame.node, "args", ()))
    holder = holder_of(frame, node)
    if not isinstance(node, Opaque) or (is_item and not holder):
        history.lost_track = True
        return
    if erasure := _known(frame, _STILL_USED, node):
        _report_early(frame, erasure, "one of them is only erased afterwards", "its user is erased here")
    consumer = _known(frame, _FEEDS, node)
    if consumer and consumer not in history.rewired and not history.lost_track and is_definite(frame, node):
        related = note_at(history.creations[consumer].site, "this node uses it")
        frame.report(Fault("erase-with-users", "its replacement is computed from this node", related=related))
    elif not history.lost_track and node not in history.released and is_definite(frame, node):
        _check_users(frame, node)
        user = holder.node if holder and holder.depth else None
        # Any other node whose users were moved may be this one, reached by another route.
        is_settled = history.released <= {user} and not history.rewired
        if user is not None and is_settled and (user, "args") not in frame.run.assigned:
            _know(frame, _STILL_USED, user, frame.site)
            if (
                history.is_whole_pass
                and not history.asks_for_users
                and "users" not in node.parts
                and _is_only_removal(frame)
            ):
                detail = "this node is still an input of the one that it was read from"
                frame.report(Fault("erase-with-users", detail, advice="Erase that node first."))
    history.rewired.add(node)
    history.described.add(node)
    withdraw(frame, "inputs", node)
    withdraw(frame, "move", node)
    _know(frame, _ERASED, node, frame.site)


def _is_only_removal(frame: Frame) -> bool:
    """No other step can have taken a node out of the graph, and none asks whether this one is dead."""
    line = frame.site.span.line
    others = [
        each
        for each in around(frame, ast.Attribute)
        if each.attr in ("erase_node", "users")
        or (each.attr == "eliminate_dead_code" and each.lineno <= line)
    ]
    loop = enclosing(frame.site, ast.For)
    return len(others) == 1 and frame.level == 1 and not isinstance(loop and loop.iter, ast.Tuple | ast.List)


def _check_users(frame: Frame, node: Opaque) -> None:
    history = history_of(frame)
    for user, creation in history.creations.items():
        if any(each is node for each in _inputs(frame, user)) and not history.released:
            related = note_at(creation.site, "this node uses it")
            frame.report(Fault("erase-with-users", "a new node still uses this one", related=related))
            return
    if node in history.backwards and not history.rewired and history.released <= history.creations.keys():
        detail = "this node keeps its users, since `replace_all_uses_with` is called the wrong way round"
        related = note_at(history.backwards[node], "this moves the users of the new node to the old one")
        advice = "Call it on the old node, with the new one as its argument."
        frame.report(Fault("erase-with-users", detail, HAS_USERS, advice=advice, related=related))
    if (
        history.rewired
        or history.released
        or not history.is_whole_pass
        or node in history.creations
        or not frame.function
    ):
        return
    made = [
        creation
        for each, creation in history.creations.items()
        if creation.point.anchor is node and creation.is_call
    ]
    if mentioned_around(frame, *_REWIRING):
        return
    if made:
        detail = "a replacement was made for this node, but nothing moved its users over before it is erased"
        related = note_at(made[-1].site, "the replacement is made here")
        frame.report(
            Fault("erase-with-users", detail, HAS_USERS, related=related, fix=_rewiring(frame, made[-1]))
        )
    elif _is_there_for_its_value(frame, node) and not _sets_arguments(frame) and not history.asks_for_users:
        detail = "this node was picked for its operator, and nothing moved its users before it is erased"
        frame.report(Fault("erase-with-users", detail, HAS_USERS))


def _is_there_for_its_value(frame: Frame, node: Opaque) -> bool:
    """Whether a node's operator is pure, and so is only in a graph because something uses it."""
    schemas = [each.schema if each.namespace == "aten" else None for each in possible_operators(frame, node)]
    return bool(schemas) and all(
        each and each.returns.startswith("Tensor") and "!" not in each.text for each in schemas
    )


def _sets_arguments(frame: Frame) -> bool:
    stored = {each.attr for each in around(frame, ast.Attribute) if type(each.ctx) is ast.Store}
    return bool(stored & {"args", "kwargs"}) or mentioned_around(frame, "update_arg", "update_kwarg")


def _rewiring(frame: Frame, creation: Creation) -> Fix | None:
    match parent(creation.site), frame.node:
        case ast.Assign(targets=[ast.Name(id=new)]), ast.Call(args=[old]):
            line = f"{frame.module.file.segment(old)}.replace_all_uses_with({new})"
            return line_before(frame.site, line, safe=False)
    return None

"""Checks that a pass which edits the graph says so."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.records import fields_of
from kernelsight.passes.code import (
    ancestors,
    enclosing,
    file_of,
    last_name,
    mentions,
    nodes_in,
    parent,
    stores_of,
)
from kernelsight.passes.contracts.annotations import FLAG, is_result_class
from kernelsight.passes.contracts.bases import Hook
from kernelsight.passes.contracts.results import Exit
from kernelsight.passes.graph.edits import all_edits, edit_before, is_surely_edited
from kernelsight.passes.graph.flag_repairs import accumulating, raising
from kernelsight.passes.graph.history import note_at
from kernelsight.sizes import UNINTENDED
from kernelsight.source.module import Module, per_module
from kernelsight.source.names import bound_names

_AGGREGATES = ("any", "bool", "len", "sum", "max")


def check_flag(frame: Frame, hook: Hook | None, function: Function, exits: list[Exit]) -> None:
    returns_flag = hook is not None and any(promise.name == "bool" for promise in hook.promises[:1])
    flags = [(exit, *found) for exit in exits if (found := _flag_of(exit, returns_flag))]
    expressions = {exit.node: written for exit, _, written in flags}
    denials = [
        exit for exit, value, written in flags if value is False and _is_local(frame, function, written)
    ]
    never_set = len(denials) == len(exits) and all_edits(frame)
    # After a loop that edits, code that tells two outcomes apart may be asking whether the loop ran.
    denied = {exit.node for exit in denials}
    is_told_apart = any(edit_before(frame, exit.facts) for exit in exits if exit.node not in denied)
    for exit in denials:
        edit = edit_before(frame, exit.facts)
        if edit and (_is_edited(exit) or not is_told_apart):
            subject = "the graph has been edited on this path, but it"
            _report_denial(frame, exit, expressions[exit.node], edit, subject)
        elif never_set and exit is max(denials, key=lambda each: each.node.lineno):
            subject = "the pass edits the graph, but every path"
            _report_denial(frame, exit, expressions[exit.node], all_edits(frame)[0], subject)
    for name in {written.id for _, _, written in flags if isinstance(written, ast.Name)}:
        for assignment in _overwrites(function, name):
            detail = f"`{name}` is overwritten on each iteration, so an earlier edit is forgotten"
            advice = f"Accumulate it, as in `{name} |= ...`."
            fix = accumulating(function, assignment, name)
            frame.report(Fault("modified-flag", detail, UNINTENDED, advice=advice, fix=fix), assignment)
        for assignment in _resets(function, name):
            detail = f"`{name}` is overwritten before it is read, so an earlier edit is forgotten"
            fix = accumulating(function, assignment, name)
            advice = f"Accumulate it, as in `{name} |= ...`."
            frame.report(Fault("modified-flag", detail, UNINTENDED, advice=advice, fix=fix), assignment)
        for edit in [each for each in all_edits(frame) if _is_unrecorded(function, name, each)][:1]:
            detail = f"other branches set `{name}`, but the one with this edit does not"
            fix = raising(function, edit, name)
            frame.report(Fault("modified-flag", detail, UNINTENDED, fix=fix), edit.node)
        for step in _conjunctions(function, name):
            detail = f"`{name}` starts as False and is only combined with `and`, so it stays False"
            advice = f"Accumulate it, as in `{name} |= ...`."
            frame.report(Fault("modified-flag", detail, UNINTENDED, advice=advice), step)


def _is_edited(exit: Exit) -> bool:
    return is_surely_edited(Site(exit.frame.module, exit.node), exit.facts)


def _resets(function: Function, name: str) -> Iterator[ast.Assign]:
    """Steps of the function's own body that replace a flag which nothing has read since it was raised."""
    is_raised = False
    for statement in getattr(function.node, "body", ()):
        site = Site(function.module, statement)
        if any(each.id == name and type(each.ctx) is ast.Load for each in nodes_in(site, ast.Name)):
            is_raised = False
        elif isinstance(statement, ast.Assign) and list(map(last_name, statement.targets)) == [name]:
            is_outcome = isinstance(statement.value, ast.Call) and _is_one_outcome(statement.value)
            # What was rewired and left in the graph is dead code, so removing that tells of the edit too.
            is_sweep = mentions(site, "eliminate_dead_code") and not mentions(function, "erase_node")
            if is_raised and is_outcome and not is_sweep:
                yield statement
            is_raised = is_outcome
        elif stores_of(site, name):
            is_raised = isinstance(statement, ast.For | ast.AugAssign)


def _is_unrecorded(function: Function, name: str, edit: Site) -> bool:
    """Whether an edit is in one arm of a loop's `if`, and only the other arms ever raise the flag."""
    chain = [edit.node, *ancestors(edit)]
    if function.node not in chain or not enclosing(edit, ast.For):
        return False
    chain = chain[: chain.index(function.node) + 1]
    steps = [parent(Site(function.module, each)) for each in stores_of(function, name)]
    if not all(isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant) for each in steps):
        return False
    raising = [Site(function.module, each) for each in steps if each and ast.unparse(each).endswith("True")]
    return bool(raising) and all(_is_in_another_arm(each, chain) for each in raising)


def _is_in_another_arm(step: Site, chain: list[ast.AST]) -> bool:
    own = [step.node, *ancestors(step)]
    fork = next(each for each in own if each in chain)
    if not isinstance(fork, ast.If) or fork is chain[0]:
        return False
    return (own[own.index(fork) - 1] in fork.orelse) != (chain[chain.index(fork) - 1] in fork.orelse)


def _conjunctions(function: Function, name: str) -> list[ast.stmt]:
    """The steps of a flag that has no other way to become true."""
    steps: list[ast.stmt] = []
    stores = stores_of(function, name)
    for store in stores:
        match parent(Site(function.module, store)):
            case ast.Assign(value=ast.Constant(False)) | ast.AnnAssign(value=ast.Constant(False)):
                pass
            case ast.AugAssign(op=ast.BitAnd()) as step:
                steps.append(step)
            case ast.Assign(value=ast.BoolOp(ast.And(), parts)) as step if name in map(last_name, parts):
                steps.append(step)
            case _:
                return []
    return steps if len(steps) < len(stores) else []


def _flag_of(exit: Exit, returns_flag: bool) -> tuple[Val, ast.expr | None] | None:
    """The flag's value, and the expression that gave it if the function itself builds the result."""
    if returns_flag:
        return exit.value, exit.node.value
    if not isinstance(exit.value, Instance) or not is_result_class(exit.value.cls) or FLAG not in exit.fields:
        return None
    if len(exit.fields) == 1:
        return None  # With no graph beside it, the flag only asks for another round.
    call, written = exit.value.site.node, None
    if isinstance(call, ast.Call) and exit.value.site.module is exit.frame.module:
        given = dict(zip(fields_of(exit.value.cls), call.args, strict=False))
        written = (given | {keyword.arg or "": keyword.value for keyword in call.keywords}).get(FLAG)
    return exit.fields[FLAG], written


def _is_local(frame: Frame, function: Function, written: ast.expr | None) -> bool:
    """False for a flag that a callback, which we may not have seen run, could have set."""
    if isinstance(written, ast.Name):
        return not any(written.id in node.names for node in nodes_in(function, ast.Nonlocal))
    if isinstance(written, ast.Attribute) and last_name(written.value) == "self" and function.owner:
        files = {base.module for base in function.owner.classes()}
        return {value for file in files for value in _attribute_values(file, written.attr)} == {"False"}
    match written:
        case ast.Compare(inner, [_], [ast.Constant()]) | ast.Call(ast.Name("bool"), [inner]):
            return _is_tally(function, inner)
    return isinstance(written, ast.Constant)


def _is_tally(function: Function, written: ast.expr) -> bool:
    """A local count or list that starts empty, and that no inner function could add to."""
    match written:
        case ast.Name(name) | ast.Call(ast.Name("len"), [ast.Name(name)]):
            steps = [parent(Site(function.module, each)) for each in stores_of(function, name)]
            starts = [ast.unparse(getattr(each, "value", None) or written) for each in steps]
            return starts in (["0"], ["[]"]) and len(nodes_in(function, ast.FunctionDef, ast.Lambda)) == 1
    return False


@per_module
def _attribute_values(module: Module, name: str) -> tuple[str, ...]:
    """The text of all that a file assigns to attributes of this name."""
    attributes = nodes_in(file_of(module), ast.Attribute)
    stores = [each for each in attributes if each.attr == name and type(each.ctx) is ast.Store]
    values = (getattr(parent(Site(module, each)), "value", None) or each for each in stores)
    return tuple(sorted(set(map(ast.unparse, values))))


def _report_denial(frame: Frame, exit: Exit, written: ast.expr | None, edit: Site, subject: str) -> None:
    related = note_at(edit, "the graph is edited here")
    fix, function = None, exit.frame.function
    if isinstance(written, ast.Constant):
        # A helper that builds the result may serve the paths with no edit too.
        flag = Site(exit.frame.module, written)
        fix = flag.fix("Report the edit", "True", safe=_is_edited(exit) and exit.node in ancestors(flag))
    elif isinstance(written, ast.Name) and function and function.node in ancestors(edit):
        fix = raising(function, edit, written.id)
    detail = f"{subject} reports that nothing was modified"
    frame.report(Fault("modified-flag", detail, UNINTENDED, related=related, fix=fix), exit.node)


def _overwrites(function: Function, name: str) -> Iterator[ast.Assign]:
    """Assignments of one iteration's outcome to `name`, in loops that neither keep it nor stop early."""
    for loop in (Site(function.module, each) for each in nodes_in(function, ast.For)):
        if nodes_in(loop, ast.Break, ast.Return):
            continue
        reads = {each for each in nodes_in(loop, ast.Name) if each.id == name and type(each.ctx) is ast.Load}
        for node in nodes_in(loop, ast.Assign):
            # Acting on the outcome just afterwards keeps nothing of it for the next iteration.
            acted_on = {each.test for each in nodes_in(loop, ast.If) if each.lineno > node.lineno}
            if reads <= acted_on and _is_one_outcome(node.value) and name in bound_names([node]):
                yield node


def _is_one_outcome(value: ast.expr) -> bool:
    match value:
        case ast.Compare(left=left):
            return last_name(left) == "target"
        case ast.Call(func=callee):
            return getattr(callee, "id", None) not in _AGGREGATES
        case ast.Attribute(value=owner, attr=attribute):
            return attribute == FLAG and getattr(owner, "id", None) != "self"
    return isinstance(value, ast.Constant) and value.value is False

"""The check that a node's arguments are replaced, not changed in place."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.containers import List
from kernelsight.passes.assumptions import IS_A_LIST, Assumptions, IntrinsicFault
from kernelsight.passes.code import parent, stores_of
from kernelsight.passes.graph.history import Containment, holder_of
from kernelsight.passes.repairs import is_repeatable, operand, rewritten, statement_of
from kernelsight.results import Fix

MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "sort", "reverse", "clear"}
    | {"update", "popitem", "setdefault"}
)


def check_mutation(frame: Frame, target: Opaque, how: str, operand: Val = None) -> None:
    """`how` is `setitem`, `delitem`, a method's name, or the operator of an augmented assignment."""
    if (holder := holder_of(frame, target)) is None:
        return
    assumes: Assumptions = ()
    if how == "append" and holder.depth:
        # The argument may be a node, whose `append` moves another node behind it.
        if target.parts.keys() & {"op", "target", "meta", "users", "args", "next", "name"}:
            return
        assumes = (IS_A_LIST,)
    elif how not in ("setitem", "delitem", *MUTATORS):
        if not _updates_in_place(target, holder, how, operand):
            return
        assumes = (IS_A_LIST,) if holder.depth else ()
    if holder.depth:
        detail = f"this changes a list that is held in a node's `{holder.field}`, which fx makes immutable"
        advice = "Change a copy, made with `list(...)`, and give that to the node."
    else:
        kind = "a tuple" if holder.field == "args" else "an immutable dict"
        detail = f"a node's `{holder.field}` is {kind}, and cannot be changed in place"
        advice = f"Use `update_{holder.field[:-1]}`, or assign a changed copy to `{holder.field}`."
        if type(holder.node) is Opaque and holder.node.name is None:
            advice = f"Change a copy, made with `{'list' if holder.field == 'args' else 'dict'}(...)`."
    fix = _repair(frame, holder)
    frame.report(IntrinsicFault(frame, "immutable-args", detail, assumes, advice=advice, fix=fix))


def _updates_in_place(target: Opaque, holder: Containment, operator: str, operand: Val) -> bool:
    """Whether an augmented assignment changes its target. On a number or a tuple it makes a new value."""
    if not holder.depth:
        return holder.field == "kwargs" and operator == "or_"
    if operator == "add":
        return isinstance(operand, List) and operand.kind == "list"
    return operator == "mul" and "len()" in target.parts


def _repair(frame: Frame, holder: Containment) -> Fix | None:
    if (statement := statement_of(frame.site)) is None:
        return None

    def text(node: ast.AST) -> str:
        return frame.module.file.segment(node)

    match statement.node:
        case ast.Assign([ast.Subscript(ast.Attribute(owner, "args" | "kwargs" as name), key)], value):
            if not holder.depth and not isinstance(key, ast.Slice | ast.UnaryOp):
                given = f"({text(value)})" if _is_bare_tuple(Site(frame.module, value)) else text(value)
                method = f"update_{name[:-1]}"
                call_text = f"{operand(Site(frame.module, owner))}.{method}({text(key)}, {given})"
                return rewritten(statement, f"Use `{method}`", call_text)
        case ast.AugAssign(ast.Name() | ast.Attribute() as target, operator, value):
            written = ast.unparse(ast.BinOp(target, operator, value))
            # The node never sees what a variable is given.
            is_safe = not holder.depth and isinstance(target, ast.Attribute) and is_repeatable(target)
            return rewritten(statement, "Make a new value", f"{text(target)} = {written}", safe=is_safe)
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(attr="kwargs") as held, "update")) as call):
            if len(call.args) <= 1:
                added = [f"**dict({text(each)})" for each in call.args]
                added += [
                    f"{each.arg!r}: {text(each.value)}" if each.arg else text(each) for each in call.keywords
                ]
                merged = f"{text(held)} = {{**{text(held)}, {', '.join(added)}}}"
                return rewritten(statement, "Assign a copy", merged, safe=is_repeatable(held))
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Attribute(attr="kwargs") as held, "pop"), [key, *_])
        ) | ast.Delete([ast.Subscript(ast.Attribute(attr="kwargs") as held, key)]) if isinstance(
            key, ast.Constant
        ):
            rest = f"{text(held)} = {{k: v for k, v in {text(held)}.items() if k != {text(key)}}}"
            return rewritten(statement, "Assign a copy", rest, safe=is_repeatable(held))
    return _copied_first(frame, holder)


def _is_bare_tuple(value: Site) -> bool:
    """Whether it would be read as the arguments themselves, between the brackets of a call."""
    if not isinstance(value.node, ast.Tuple):
        return False
    match ast.parse(f"f({value.text})", mode="eval").body:
        case ast.Call(args=[only]):
            return ast.dump(only) != ast.dump(value.node)
    return True


def _copied_first(frame: Frame, holder: Containment) -> Fix | None:
    """Copy the value where it gets its name. The node sees the change only if it is then given the copy."""
    changed = frame.node
    if isinstance(changed, ast.Delete):
        changed = changed.targets[0]
    name = getattr(getattr(changed, "value", None), "id", None)
    stores = stores_of(frame.function, name) if frame.function else []
    assignment = parent(Site(frame.module, stores[0])) if len(stores) == 1 else None
    if not isinstance(assignment, ast.Assign):
        return None
    source = Site(frame.module, assignment.value)
    kind = "dict" if holder.field == "kwargs" and not holder.depth else "list"
    return source.fix(f"Copy it with `{kind}`", f"{kind}({source.text})", safe=False)

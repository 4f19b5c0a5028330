"""Reads of a node's `args` and `kwargs`, against the schemas of the operators that it may be."""

from __future__ import annotations

import ast
from difflib import get_close_matches
from functools import partial

from kernelsight.interpreter.core.conditions import compare_sizes, decide, unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import Method
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Repeat, Site, Val
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.sequences import items_of, length
from kernelsight.passes.assumptions import AS_EXPORTED, LEFT_OUT, IntrinsicFault
from kernelsight.passes.code import around, file_of, last_name, mentioned_around, nodes_in, parent, peek
from kernelsight.passes.operators.definitions import schema_of, table_age
from kernelsight.passes.operators.handlers import LOOKUPS
from kernelsight.passes.operators.matching import matched
from kernelsight.passes.operators.narrowing import holder_of, holders, possible_operators, table_items
from kernelsight.passes.operators.schemas import Argument, Schema
from kernelsight.passes.operators.uses import READ, ArgumentRead
from kernelsight.passes.repairs import is_repeatable, rewritten
from kernelsight.results import Fix
from kernelsight.source.module import Module, per_module

# Calls of these usually give every argument, or give them on purpose wherever a pass looks for them.
_USUALLY_COMPLETE = ("aten.conv", "aten.linear.", "aten.slice", "aten.layer_norm.", "aten.hardtanh")
_RARELY_GIVEN = ("step", "bias", "eps")


def _schemas(frame: Frame, holder: Opaque) -> list[Schema]:
    schemas = [schema_of(frame, each) for each in possible_operators(frame, holder)]
    known = [schema for schema in schemas if schema and not schema.is_variadic]
    return known if len(known) == len(schemas) else []


def observe_subscript(frame: Frame, node: ast.Subscript, owner: Val, index: Val) -> None:
    if not holders(frame):
        return
    if isinstance(owner, Dict):
        _check_lookup(frame, owner, index)
    elif isinstance(owner, List):
        if type(index) is int and index >= 0 and (holder := _copied_from(frame, owner)):
            _check_absence(frame, node, holder, index)
    elif type(index) is slice and (holder := holder_of(frame, owner, "args")):
        match parent(frame.site), index.start or 0, index.step:
            case ast.Assign([ast.Tuple(names)]), int(start), None if start >= 0:
                if not any(isinstance(each, ast.Starred) for each in names):
                    _check_absence(frame, node, holder, start + len(names) - 1)
    elif type(index) is int and index >= 0 and (holder := holder_of(frame, owner, "args")):
        if schemas := _schemas(frame, holder):
            _check_position(frame, node, owner, index, schemas)
    elif type(index) is str and (holder := holder_of(frame, owner, "kwargs")):
        _check_keyword(frame, node, node.value, index, _schemas(frame, holder))
        _check_presence(frame, node, index, _schemas(frame, holder))


def _copied_from(frame: Frame, copy: List) -> Opaque | None:
    """The holder of the `args` that a list was made from, if it has not grown since."""
    match copy.items(frame):
        case (Repeat() as some,):
            lengths = (
                (each, getattr(each.parts.get("args"), "parts", {}).get("len()")) for each in holders(frame)
            )
            return next((each for each, count in lengths if count is some.count), None)
    return None


def check_updated_position(frame: Frame, node: Opaque, index: int) -> None:
    """`update_arg` replaces an argument, and cannot add one."""
    if index >= 0 and (node, "args") not in frame.run.assigned and not _reads_position(frame, index):
        _check_absence(frame, frame.node, node, index)


def _check_absence(frame: Frame, node: ast.AST, holder: Opaque, index: int) -> None:
    schemas, args = _schemas(frame, holder), holder.parts.get("args")
    if not all(index < len(each.positional) for each in schemas):
        return
    absent = list(range(index + 1)) if args is None else _too_few(frame, args, index)
    for schema in [each for each in schemas if _may_be_omitted(each, index, absent)][:1]:
        argument = schema.arguments[index]
        detail = (
            f"this needs `{argument.name}` of `{schema.name}`, which export leaves out "
            f"when it has its default, {argument.default}"
        )
        frame.report(
            Fault("optional-argument", detail, LEFT_OUT, advice="Test the number of arguments first."), node
        )


def _check_presence(frame: Frame, node: ast.Subscript, name: str, schemas: list[Schema]) -> None:
    """Report `kwargs[name]` where export leaves it out. It spells out those whose default is None."""
    if not schemas or type(node.ctx) is not ast.Load or _is_looked_at(frame, node, name):
        return
    argument = schemas[0].argument(name)
    default = _python_default(argument) if argument and argument.keyword_only else None
    if default not in (None, "None") and all(each.argument(name) == argument for each in schemas):
        read = f'{frame.module.file.segment(node.value)}.get("{name}", {default})'
        detail = f"export leaves out `{name}` of `{schemas[0].name}` when it has its default, {default}"
        fix = rewritten(frame.site, f"Use `{read}`", read)
        frame.report(Fault("optional-argument", detail, LEFT_OUT, advice=f"Use `{read}`.", fix=fix), node)


@per_module
def _names_keyword(module: Module, name: str) -> bool:
    file = file_of(module)
    indices = {each.slice for each in nodes_in(file, ast.Subscript) if type(each.ctx) is ast.Load}
    return any(each.value == name and each not in indices for each in nodes_in(file, ast.Constant))


def _is_looked_at(frame: Frame, read: ast.Subscript, name: str) -> bool:
    """Whether the file names the keyword other than to index with it, or tests all keywords."""
    if _names_keyword(frame.module, name):
        return True
    tests = _tested(frame)
    return any(last_name(part) == last_name(read.value) and part is not read.value for part in tests)


def observe_comparison(frame: Frame, test: ast.cmpop, left: Val, right: Val) -> Val:
    """`"dim" in kwargs`, written out: a helper that is given the name looks in both places."""
    match frame.node:
        case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()], [kwargs]) as node:
            holder = holder_of(frame, right, "kwargs")
            # Converting to an out variant moves arguments into `kwargs`.
            if holder and not any("!" in each.text for each in _schemas(frame, holder)):
                _check_keyword(frame, node, kwargs, name, _schemas(frame, holder))
    return NotImplemented


def observe_call(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
    if holders(frame) and isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
        name = arguments.positional[0] if arguments.positional else None
        if type(callee) is Method and isinstance(callee.receiver, Dict):
            _check_lookup(frame, callee.receiver, name)
        elif type(name) is str and (holder := holder_of(frame, peek(frame, node.func.value), "kwargs")):
            _check_keyword(frame, node, node.func.value, name, _schemas(frame, holder))


def _check_lookup(frame: Frame, table: Dict, key: Val) -> None:
    """Looking a target up compares it with every key."""
    holder = holder_of(frame, key, "target") if isinstance(key, Opaque) else None
    if holder and not possible_operators(frame, holder):
        matched(frame, table_items(frame, table))
    if holder:
        frame.run.notes.add(LOOKUPS, (table, key))


def observe_unpacking(frame: Frame, target: ast.Tuple | ast.List, value: Val) -> None:
    holder = holder_of(frame, value, "args") if isinstance(value, Opaque) else None
    if holder is None or any(isinstance(each, ast.Starred) for each in target.elts):
        return
    last = len(target.elts) - 1
    schemas = _schemas(frame, holder)
    if schemas and all(_never_has(each, last + 1) for each in schemas) and table_age(frame, "aten") != 1:
        schema = schemas[0]
        detail = f"this unpacks {last + 1} values, but `{schema.name}` never has that many in `args`"
        if len(schema.positional) <= last < len(schema.arguments):
            detail += f": `{schema.arguments[len(schema.positional)].name}` is keyword-only"
        if not any(last_name(each.func) == "len" for each in around(frame, ast.Call)):
            frame.report(
                Fault("argument-kind", detail, AS_EXPORTED, advice=f"Its schema is `{schema.text}`."), target
            )
        return
    for schema in schemas:
        if last < len(schema.positional) and _may_be_omitted(schema, last, _too_few(frame, value, last)):
            argument = schema.arguments[last]
            detail = (
                f"this unpacks {last + 1} arguments of `{schema.name}`, but export leaves out "
                f"`{argument.name}` when it has its default, {argument.default}"
            )
            advice = "Test their number first, or read each by position."
            frame.report(Fault("optional-argument", detail, LEFT_OUT, advice=advice), target)
            return


def _never_has(schema: Schema, count: int) -> bool:
    required = sum(each.default is None for each in schema.positional)
    return schema.name.startswith("aten.") and not required <= count <= len(schema.positional)


def _too_few(frame: Frame, args: Val, index: int) -> list[int]:
    """The lengths that `args` may have here and that leave no `args[index]`."""
    if _settles_their_number(frame):
        return []
    count = length(items_of(frame, args))
    return [n for n in range(index + 1) if compare_sizes("eq", count, n, frame.facts) is not False]


def _tested(frame: Frame) -> list[ast.AST]:
    """Every part of the conditions in the code around."""
    tests = [each.test for each in around(frame, ast.If)] + [each.test for each in around(frame, ast.IfExp)]
    tests += [each.test for each in around(frame, ast.Assert)]
    return [part for test in tests for part in ast.walk(test)]


def _settles_their_number(frame: Frame) -> bool:
    """Without `len`: by `if args[2:]`, a `match` on them, or `insert_arg`."""
    tests = _tested(frame)
    asked = [
        each.value for each in tests if isinstance(each, ast.Subscript) and type(each.slice) is ast.Slice
    ]
    asked += [each.subject for each in around(frame, ast.Match)]
    return "args" in map(last_name, asked) or mentioned_around(frame, "insert_arg")


def _may_be_omitted(schema: Schema, index: int, lengths: list[int]) -> bool:
    argument = schema.arguments[index]
    if argument.keyword_only or (
        schema.name.startswith(_USUALLY_COMPLETE) and argument.name not in _RARELY_GIVEN
    ):
        return False
    required = sum(each.default is None for each in schema.positional)
    # A clamp needs one of its bounds, so `min` is there even when it is None.
    required += schema.name.startswith(("aten.clamp", "aten.clip")) and argument.name == "min"
    return schema.name.startswith("aten.") and any(n >= required for n in lengths)


def _sibling(frame: Frame, written: ast.expr, name: str) -> str | None:
    """`node.kwargs` for `node.args`, and the reverse."""
    if isinstance(written, ast.Attribute):
        return f"{frame.module.file.segment(written.value)}.{name}"
    return name if frame.function and name in frame.function.signature.parameters else None


def _python_default(argument: Argument) -> str | None:
    try:
        ast.literal_eval(argument.default or "?")
    except (SyntaxError, ValueError):
        return None
    return argument.default


def _is_literal(argument: Argument, default: str) -> bool:
    """False for a list's default that the operator works out: `[]` for a stride, or one number for all."""
    return "[" not in argument.type or default == "None" or (default.startswith("[") and default != "[]")


def _has_string(frame: Frame, name: str) -> bool:
    return any(node.value == name for node in around(frame, ast.Constant))


def _check_position(frame: Frame, node: ast.Subscript, args: Val, index: int, schemas: list[Schema]) -> None:
    meanings = tuple((each, each.arguments[index]) for each in schemas if index < len(each.arguments))
    if meanings:
        frame.run.notes.add(READ, ArgumentRead(frame.site, meanings))
    absent = _too_few(frame, args, index)
    if all(index >= len(each.positional) for each in schemas):
        _report_beyond(frame, node, index, schemas[0], is_guarded=index not in absent)
    elif len(meanings) == len(schemas):
        for schema in [each for each in schemas if _may_be_omitted(each, index, absent)][:1]:
            _report_optional(frame, node, index, schema, is_only=len(schemas) == 1)


def _report_optional(frame: Frame, node: ast.Subscript, index: int, schema: Schema, is_only: bool) -> None:
    argument, site = schema.arguments[index], frame.site
    args, fix = frame.module.file.segment(node.value), None
    if type(node.ctx) is ast.Load and (default := _python_default(argument)):
        guarded = f"({site.text} if len({args}) > {index} else {default})"
        is_safe = is_only and _is_literal(argument, default) and is_repeatable(node)
        fix = rewritten(site, f"Fall back to `{argument.name} = {default}`", guarded, safe=is_safe)
    detail = (
        f"`{site.text}` is `{argument.name}` of `{schema.name}`, which export leaves out "
        f"when it has its default, {argument.default}"
    )
    advice = f"Test `len({args}) > {index}` first."
    # Of several operators, a helper's branch may be for those that have the argument.
    make = partial(IntrinsicFault, frame) if is_only else Fault
    frame.report(make("optional-argument", detail, LEFT_OUT, advice=advice, fix=fix), node)


def _report_beyond(frame: Frame, node: ast.Subscript, index: int, schema: Schema, is_guarded: bool) -> None:
    site = frame.site
    if index >= len(schema.arguments):
        if not is_guarded and table_age(frame, schema.name.partition(".")[0]) != 1:
            detail = f"`{schema.name}` has {len(schema.positional)} positional arguments, so no `{site.text}`"
            frame.report(
                Fault("argument-kind", detail, AS_EXPORTED, advice=f"Its schema is `{schema.text}`.")
            )
        return
    argument = schema.arguments[index]
    if is_guarded and _has_string(frame, argument.name):
        return
    kwargs, default = _sibling(frame, node.value, "kwargs"), _python_default(argument)
    read = f'{kwargs or "kwargs"}.get("{argument.name}", {default})'
    guards = (each for each in around(frame, ast.IfExp) if each.body is node)
    whole = next(guards, None if is_guarded else node)
    fix = None
    if whole and kwargs and default and type(node.ctx) is ast.Load:
        # A guarded read has a fallback of the author's own, which the schema's would replace.
        is_safe = whole is node and not is_guarded and _is_literal(argument, default)
        fix = rewritten(Site(frame.module, whole), f"Use `{read}`", read, safe=is_safe)
    detail = f"`{argument.name}` of `{schema.name}` is keyword-only, so it is never `{site.text}`"
    frame.report(Fault("argument-kind", detail, AS_EXPORTED, advice="Read it from `kwargs`.", fix=fix), node)


def _reads_position(frame: Frame, index: int) -> bool:
    """Whether the code around may also look among the positional arguments."""
    for node in around(frame, ast.Subscript, ast.Call):
        match node:
            case ast.Subscript(slice=ast.Constant(value=position)) if position == index:
                return True
            case ast.Call(ast.Name("len"), [ast.Name("args") | ast.Attribute(attr="args")]):
                return True
            case ast.Call(callee, [ast.Name() | ast.Attribute(), ast.Constant(position), *_]):
                # A helper such as `get_arg(node, 1, default)`.
                if (
                    type(position) is int
                    and position == index
                    and getattr(callee, "attr", "") not in ("update_arg", "get")
                ):
                    return True
    return False


def _check_keyword(frame: Frame, node: ast.expr, kwargs: ast.expr, name: str, schemas: list[Schema]) -> None:
    arguments = [each.argument(name) for each in schemas]
    if not schemas or any(each and each.keyword_only for each in arguments):
        return
    schema = next((each for each in schemas if each.argument(name)), schemas[0])
    if (argument := schema.argument(name)) is None:
        close = get_close_matches(name, [each.name for each in schema.arguments], 1, 0.75)
        if close and not _has_string(frame, close[0]):
            detail = f"`{schema.name}` has no argument `{name}`"
            frame.report(
                Fault("argument-kind", detail, AS_EXPORTED, advice=f"Did you mean `{close[0]}`?"), node
            )
        return
    index = schema.arguments.index(argument)
    is_tested = decide(unknown_truth("in", peek(frame, kwargs), name), frame.facts)
    if not is_tested and not _reads_position(frame, index):
        detail = f"export passes `{name}` of `{schema.name}` by position, so it is not in `kwargs`"
        fix = None if isinstance(node, ast.Compare) else _positional_fix(frame, node, kwargs, index, argument)
        advice = f"Read `args[{index}]`."
        frame.report(Fault("argument-kind", detail, AS_EXPORTED, advice=advice, fix=fix), node)


def _positional_fix(
    frame: Frame, node: ast.expr, kwargs: ast.expr, index: int, argument: Argument
) -> Fix | None:
    args, default = _sibling(frame, kwargs, "args"), _python_default(argument)
    if not args or (argument.default and not default):
        return None
    read = f"({args}[{index}] if len({args}) > {index} else {default})" if default else f"{args}[{index}]"
    # A node that an earlier pass made may well have the keyword.
    return Site(frame.module, node).fix(f"Read `{args}[{index}]`", read, safe=False)

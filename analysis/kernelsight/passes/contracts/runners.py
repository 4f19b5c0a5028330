"""Checks of the code that runs passes: bases, wrappers and managers."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.choices import narrow
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Site, Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.records import fields_of
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.passes.assumptions import PATH_IS_TAKEN, Assumptions
from kernelsight.passes.code import (
    ancestors,
    last_name,
    mentioned_around,
    mentions,
    nodes_in,
    parent,
    stores_of,
)
from kernelsight.passes.contracts.annotations import FLAG, is_result_class, promise_of, result_levels
from kernelsight.passes.contracts.bases import declarations, is_abstract
from kernelsight.passes.contracts.dispatch import stores_on_self
from kernelsight.passes.contracts.results import options_of
from kernelsight.passes.graph.fx_value import LEVEL_MEMBERS
from kernelsight.passes.repairs import line_after
from kernelsight.results import Fix
from kernelsight.sizes import FRAGILE, UNINTENDED
from kernelsight.source.module import Module
from kernelsight.source.names import bound_names

_FIELDS = (FLAG, "graph_module", "exported_program", "edge_program_manager")
# fx and ExecuTorch declare that calling one of these may give None.
_OPTIONAL_PASSES = ("PassType", "PassBase")


def _unchecked_call(function: Function, read: ast.Attribute) -> ast.Call | None:
    """The call whose result `read` takes a field of, if nothing in the function tests that result."""
    if isinstance(read.value, ast.Call):
        return read.value
    name = getattr(read.value, "id", None)
    uses = [parent(Site(function.module, each)) for each in nodes_in(function, ast.Name) if each.id == name]
    others = [use for use in uses if not isinstance(use, ast.Attribute | ast.Return)]
    match others:
        case [ast.Assign(value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call)]:
            return call
    return None


def _report(frame: Frame, module: Module, read: ast.Attribute, call: ast.Call, assumes: Assumptions) -> None:
    verb = "may be" if assumes else "is"
    detail = f"`{read.attr}` is read from the result of a pass, which {verb} None"
    related = [Site(module, call).note("the pass is run here")]
    fix = _defaulting(module, read, call)
    frame.report(Fault("unchecked-result", detail, assumes, related=related, fix=fix), read)


def _defaulting(module: Module, read: ast.Attribute, call: ast.Call) -> Fix | None:
    match read.value, call.args:
        case ast.Name(id=name), [ast.Name(id=given)] if given != name and "PassResult" in module.bindings:
            lines = f"if {name} is None:\n    {name} = PassResult({given}, True)"
            return line_after(Site(module, call), lines, "Take None for an edit in place", safe=False)
    return None


def observe_absent(frame: Frame, value: Val, name: str) -> None:
    read = frame.node
    if name not in _FIELDS or not frame.function or not isinstance(read, ast.Attribute):
        return
    options = options_of(narrow(value, frame.facts))
    present = [each for each in options if each is not None]
    are_results = all(isinstance(each, Instance) and is_result_class(each.cls) for each in present)
    if len(present) == len(options) or not are_results or frame.module is not frame.run.module:
        return
    call = _unchecked_call(frame.function, read)
    # A method of the object itself may be a stub that subclasses fill.
    if (
        call
        and call.args
        and (present or not mentions(Site(frame.module, call.func), "self", "super", "cls"))
    ):
        _report(frame, frame.module, read, call, (PATH_IS_TAKEN,) if present else ())


def observe_call(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
    """A result that is built with the wrong fields, or is run as if it were the module in it."""
    if isinstance(callee, Instance) and _is_fx_result(callee.cls):
        detail = "this calls the result of a pass, not the module in it"
        frame.report(Fault("wrong-result-type", detail, advice="Call its `graph_module`."))
    elif _is_fx_result(callee) and not arguments.open and not has_gap(tuple(arguments.positional)):
        fields = fields_of(callee)
        if sorted([*fields[: len(arguments.positional)], *arguments.keywords]) != sorted(fields):
            detail = f"a `PassResult` is made of `{'` and `'.join(fields)}`, and nothing else"
            frame.report(Fault("wrong-result-type", detail, advice="Give it both."))


def _is_fx_result(cls: Val) -> bool:
    return isinstance(cls, Class) and cls.name == "PassResult" and LIBRARY.is_stub(cls.module)


def absent_from_result(frame: Frame, name: Val) -> Opaque:
    reader = next(each for each in frame.stack() if not LIBRARY.is_stub(each.module))
    is_tested = mentioned_around(reader, "hasattr", "isinstance")
    if name in LEVEL_MEMBERS and isinstance(reader.node, ast.Attribute) and not is_tested:
        detail = f"`{name}` is read from the result of a pass, not from the module in it"
        reader.report(Fault("wrong-result-type", detail, advice="Go through its `graph_module`."))
    return Opaque()


def check_declared_results(frame: Frame, function: Function, subject: Val) -> None:
    """Results of passes that the function is handed, of which only the annotation is known."""
    seen = set()
    for read in nodes_in(function, ast.Attribute):
        if read.attr in _FIELDS and isinstance(read.ctx, ast.Load):
            call = _unchecked_call(function, read)
            if call and call not in seen and _is_declared_optional(function, subject, call.func):
                seen.add(call)
                _report(frame, function.module, read, call, (PATH_IS_TAKEN,))


def _is_declared_optional(function: Function, subject: Val, callee: ast.expr) -> bool:
    match callee:
        case ast.Name(id=name):
            for node in ancestors(Site(function.module, callee)):
                if isinstance(node, ast.For) and last_name(node.target) == name:
                    return callee not in ast.walk(node.iter) and _is_declared_optional(
                        function, subject, node.iter
                    )
            parameter = None if stores_of(function, name) else function.signature.parameters.get(name)
            return parameter is not None and _allows_none(function.module, parameter.annotation)
        case ast.Attribute(ast.Name(id="self"), name) if isinstance(subject, Instance):
            for method in declarations(subject.cls, name)[:1]:
                promise = promise_of(method)
                return bool(
                    is_abstract(method) and promise and promise.optional and is_result_class(promise.cls)
                )
            for constructor in declarations(subject.cls, "__init__")[:1]:
                given = [value for field, value in stores_on_self(constructor) if field == name]
                return (
                    len(given) == 1
                    and isinstance(given[0], ast.Name)
                    and _is_declared_optional(constructor, None, given[0])
                )
    return False


def _allows_none(module: Module, annotation: ast.expr | None, depth: int = 3) -> bool:
    match annotation:
        case ast.Subscript(form, ast.Tuple([_, result])) if last_name(form) == "Callable":
            text = ast.unparse(result)
            return "PassResult" in text and ("Optional[" in text or "None" in text)
        case ast.Subscript(form, inner) if last_name(form) in ("list", "List", "Sequence", "Iterable"):
            return _allows_none(module, inner, depth)
        case ast.Name(id=name) if depth:
            for statement in module.file.tree.body:
                match statement:
                    case ast.Assign([ast.Name(id=alias)], value) | ast.AnnAssign(
                        ast.Name(id=alias), value=value
                    ):
                        if alias == name:
                            return _allows_none(module, value, depth - 1)
                    case ast.ImportFrom(module=str(source), names=names) if name in _OPTIONAL_PASSES:
                        if source.startswith(("torch.fx", "executorch.")) and any(
                            each.name == name for each in names
                        ):
                            return True
    return False


def check_postcondition(frame: Frame, function: Function, subject: Instance) -> None:
    """`result = self.call(x)`, and then `self.ensures(x)`."""
    promise = next(filter(None, map(promise_of, declarations(subject.cls, "call"))), None)
    levels = result_levels(promise.cls) if promise and is_result_class(promise.cls) else {}
    given = result = None
    for statement in getattr(function.node, "body", ()) if len(levels) == 1 and promise else ():
        match statement:
            case ast.Assign(
                [ast.Name(id=name)], ast.Call(ast.Attribute(ast.Name("self"), "call"), [ast.Name(id=taken)])
            ):
                given, result = (taken, name) if taken != name else (None, None)
            case ast.Expr(
                ast.Call(ast.Attribute(ast.Name("self"), "ensures"), [ast.Name(id=name) as checked])
            ) if name == given:
                ((field, level),) = levels.items()
                # Passes of the lower levels mostly edit in place, which makes the two one object.
                assumes = UNINTENDED if level.label == "EdgeProgramManager" else FRAGILE
                meant = f"{result}.{field}"
                text = f"{meant} if {result} else {given}" if promise and promise.optional else meant
                fix = Site(function.module, checked).fix(f"Check `{meant}`", text, safe=False)
                detail = f"`ensures` is given `{given}`, the input of the pass, and not `{meant}`"
                frame.report(Fault("postcondition-on-input", detail, assumes, fix=fix), statement)
            case _ if given in bound_names([statement]):
                given = None

"""Calls of a layer, of its constructor and of its base's, that do not fit or come too late."""

from __future__ import annotations

import ast

from kernelsight.checking.absence.paths import is_certain, own_attribute
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import PRECONDITION, TRIAL, UNINTENDED, Gap, Size
from kernelsight.tensors.nn.parameters import Parameter
from kernelsight.tensors.nn.tree import is_module


def check_misfit(frame: Frame, function: Function, arguments: Arguments) -> None:
    site = frame.user_site()
    call, receiver = site.node, next(iter(arguments.positional), None)
    if site.module is not frame.run.module or not isinstance(call, ast.Call):
        return
    if not isinstance(receiver, Instance) or not is_module(receiver.cls) or not function.owner:
        return
    if any(isinstance(each, Gap) for each in arguments.positional):
        return
    # Our stubs may lack an optional parameter, and what is passed on with a star may be more than we see.
    problem = None if LIBRARY.is_stub(function.module) else _surplus(function, arguments)
    is_starred = any(isinstance(each, ast.Starred) for each in call.args) or not all(
        each.arg for each in call.keywords
    )
    if not problem and not is_starred:
        problem = _lack(function, arguments)
    if problem:
        is_sure = is_certain(frame) or _names_its_callee(frame, call)
        related = [] if LIBRARY.is_stub(function.module) else [function.site.note("it is defined here")]
        detail = f"{receiver.cls.name}.{function.name.rpartition('.')[2]} {problem}"
        frame.report(Fault("layer-arguments", detail, TRIAL if is_sure else PRECONDITION, related=related))


def _names_its_callee(frame: Frame, call: ast.Call) -> bool:
    """Whether no option can put another callee there."""
    return (
        isinstance(call.func, ast.Name)
        and frame.function is not None
        and (call.func.id not in frame.scope and not LIBRARY.is_stub(frame.module))
    )


def _surplus(function: Function, arguments: Arguments) -> str | None:
    signature = function.signature
    binding = signature.bind(arguments)
    if binding.repeated:
        return f"is given `{binding.repeated[0]}` both by position and by name"
    if binding.extra_keywords and not signature.double_star:
        return f"has no parameter `{next(iter(binding.extra_keywords))}`"
    if binding.extra_positional and not signature.star:
        most, given = len(signature.positional) - 1, len(arguments.positional) - 1
        return f"is given {given} arguments by position, and takes at most {most}"
    return None


def _lack(function: Function, arguments: Arguments) -> str | None:
    signature = function.signature
    binding = signature.bind(arguments)
    missing = [name for name in signature.parameters if name not in binding.values | signature.defaults]
    return f"is not given `{missing[0]}`" if missing and not binding.extra_keywords else None


def check_epsilon(caller: Frame, function: Function, values: dict[str, Val]) -> None:
    """`BatchNorm2d(channels, channels)`, written as a convolution is, puts a size into `eps`."""
    names = function.signature.positional
    if names[2:3] != ["eps"] or not function.name.endswith("__init__") or not is_module(function.owner):
        return
    width, eps = values[names[1]], values["eps"]
    is_size = (type(eps) is int and eps > 1) or (type(eps) is Size and type(width) is Size and eps == width)
    if is_size and caller.module is caller.run.module and caller.level:
        detail = f"the second parameter of {function.owner.name} is `eps`, and it is given the size {eps}"
        advice = "Give a normalisation layer its width only once."
        caller.report(Fault("layer-arguments", detail, UNINTENDED, advice=advice))


def check_base_constructor(frame: Frame, constructor: ast.FunctionDef, owner: Instance) -> None:
    """torch refuses a submodule or a parameter until `Module.__init__` has run."""
    for statement in constructor.body:
        if any(map(_may_initialise, ast.walk(statement))):
            return
        if isinstance(statement, ast.Assign) and (name := own_attribute(statement.targets[0])):
            value = owner.attributes.get(name)
            is_layer = isinstance(value, Instance) and is_module(value.cls)
            if isinstance(statement.value, ast.Call) and (is_layer or isinstance(value, Parameter)):
                detail = f"`self.{name}` is assigned before `Module.__init__` has run"
                advice = "Call `super().__init__()` first."
                frame.report(Fault("missing-super-init", detail, TRIAL, advice=advice), statement.targets[0])
                return


def _may_initialise(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        passed = any(getattr(each, "id", None) == "self" for each in node.args)
        return passed or own_attribute(node.func) is not None
    return isinstance(node, ast.Name) and node.id == "super"

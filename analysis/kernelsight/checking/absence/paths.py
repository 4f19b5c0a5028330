"""Whether the use of a layer is sure to come to the point that is being read."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.nn.tree import is_module
from kernelsight.trials.entries import ENTRY_CALLS

_NAME_OF_BASE = re.compile(r"Base|Mixin|Abstract|^_")


def entry_method(frame: Frame) -> str | None:
    """The method of the layer under analysis from which this reading started."""
    subject = frame.run.subject
    entry = next((outer for outer in frame.stack() if outer.level == 1), None)
    if subject and entry and entry.function and entry.receiver is subject and is_module(subject.cls):
        return entry.function.name.rpartition(".")[2]
    return None


def is_certain(frame: Frame) -> bool:
    """Whether building or calling the layer gets here, given at most a choice of sizes to build it with.

    Any other test may be tied to the constructor's options in a way that only its callers know.
    """
    method = entry_method(frame)
    if method == "__init__":
        guards = [guard for outer in frame.stack() for guard in outer.guards]
        return len(guards) == frame.run.forks and all(each.key[0] == "nonnegative" for each in guards)
    # A reading that leaves out every optional argument stands for no call that a user makes.
    return method == "forward" and not frame.run.forks and bool(frame.run.notes[ENTRY_CALLS])


def is_left_to_subclasses(frame: Frame, instance: Instance) -> bool:
    """Whether the object only stands for one of a subclass, which may supply what it lacks."""
    cls = instance.cls
    if instance is not frame.run.subject:
        return False
    forward = getattr(cls.lookup("forward"), "node", None)
    return (
        not isinstance(forward, ast.FunctionDef)
        or isinstance(forward.body[-1], ast.Raise | ast.Pass)
        or not any("__init__" in base.members for base in cls.classes() if base.bases)
        or bool(_NAME_OF_BASE.search(cls.node.name))
        or _is_abstract(cls)
    )


def _is_abstract(cls: Class) -> bool:
    return cls.node.name in _with_abstract_methods(cls.module)


@per_module
def _with_abstract_methods(module: Module) -> frozenset[str]:
    return frozenset(
        node.name
        for node in module.definitions.values()
        if isinstance(node, ast.ClassDef)
        for method in node.body
        if isinstance(method, ast.FunctionDef)
        and any("abstract" in ast.unparse(each) for each in method.decorator_list)
    )


def own_attribute(node: ast.AST) -> str | None:
    """`name`, for `self.name`."""
    match node:
        case ast.Attribute(ast.Name(id="self"), name):
            return name
    return None

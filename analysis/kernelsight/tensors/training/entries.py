"""What the entry that is being read tells about the way that it is called."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.tensors.conventions import is_benchmark


def entry_method(frame: Frame) -> str | None:
    """The name of the entry, if it is a method of an `nn.Module` that is analysed on its own."""
    entry = next((each for each in frame.stack() if each.level == 1), None)
    subject = frame.run.subject
    if entry is None or entry.function is None or not isinstance(subject, Instance):
        return None
    is_layer = any(base.name == "Module" and LIBRARY.is_stub(base.module) for base in subject.cls.classes())
    # A base that cannot be read is taken for a module if the class is written as one.
    is_layer = is_layer or (subject.cls.open and "forward" in subject.cls.members)
    return entry.function.name.rpartition(".")[2] if is_layer and entry.receiver is subject else None


def is_run_by_harness(frame: Frame) -> bool:
    """A benchmark's harness chooses the default device, and runs only the forward pass."""
    return frame.run.module is not None and is_benchmark(frame.run.module)


def written_classes(cls: Class) -> list[ast.ClassDef]:
    """The class and its bases, but for the library's."""
    return [base.node for base in cls.classes() if not LIBRARY.is_stub(base.module)]


def open_functions(frame: Frame) -> list[ast.AST]:
    """The user's functions that are under way, innermost first."""
    return [
        each.function.node for each in frame.stack() if each.function and not LIBRARY.is_stub(each.module)
    ]

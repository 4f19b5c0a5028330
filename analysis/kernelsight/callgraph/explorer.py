"""Interprets a definition in a way that brings out every call that it can make."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from kernelsight.checking.analysis import EntryKind
from kernelsight.checking.arguments import symbolic_arguments
from kernelsight.checking.explorer import Explorer, definitions_in
from kernelsight.interpreter.core.escapes import changes_in
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.invocation import invoke
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.signals import OutOfSteps
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, is_constant
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import Kind
from kernelsight.source.module import Module


class CallExplorer(Explorer):
    """Where checking takes the author's defaults to stay sure, this takes every way that a call may go."""

    def __init__(self, program: Program, module: Module, unfinished: list[str]) -> None:
        super().__init__(program, module, record=False)
        self.unfinished = unfinished
        self.only: ast.AST | None = None
        """If set, the one method of a class that is of interest, or something within it."""
        # A helper that is given up here is explored on its own once the search comes to it.
        self.policy = replace(self.policy, abandons_helpers=True)

    def method(self, frame: Frame, instance: Instance, member: Val, function: Function) -> None:
        if self.only is None or holds(function.node, self.only):
            super().method(frame, instance, member, function)

    def guarded(self, name: str, node: ast.AST, action: Callable[[], object]) -> None:
        def watched() -> None:
            try:
                action()
            except (OutOfSteps, RecursionError):
                self.unfinished.append(f"{self.module.name}.{name}")

        crashes = len(self.analysis.internal_errors)
        super().guarded(name, node, watched)
        if len(self.analysis.internal_errors) > crashes:
            self.unfinished.append(f"{self.module.name}.{name}")

    def function(
        self,
        frame: Frame,
        function: Function,
        kind: EntryKind,
        subject: Val,
        given: dict[str, Val],
        name: str = "",
    ) -> None:
        super().function(frame, function, kind, subject, given, name)
        if declared := self._declared(frame, function, given):
            super().function(frame, function, kind, subject, given | declared, name)

    def members(self, frame: Frame, instance: Instance) -> None:
        """Methods may be called in any order, so what any of them changes may have changed."""
        for cls in instance.cls.classes():
            if not self.program.library.is_stub(cls.module):
                for node in definitions_in(cls.node.body):
                    if node.name != "__init__":
                        _loosen(frame, instance, node)
        super().members(frame, instance)

    def cls(self, frame: Frame, cls: Class) -> None:
        super().cls(frame, cls)
        initialise = cls.lookup("__init__")
        if not isinstance(initialise, Function) or not initialise.signature.positional[1:]:
            return
        instance = frame.run.subject = Instance(frame, cls)

        def construct(arguments: dict[str, Val]) -> Val:
            given = {initialise.signature.positional[0]: instance}
            given |= self._declared(frame, initialise, given)
            return invoke(frame, initialise, symbolic_arguments(frame, initialise, given, Kind.INPUT))

        self.enter(
            frame,
            cls.name,
            "constructor",
            cls.node,
            instance,
            construct,
            lambda: self.members(frame, instance),
        )

    def _declared(self, frame: Frame, function: Function, given: dict[str, Val]) -> dict[str, Val]:
        """Arguments that the signature tells of: a default that can be called, an annotated class."""
        declared: dict[str, Val] = {}
        for name, parameter in function.signature.parameters.items():
            if name in given:
                continue
            if isinstance(default := function.default(name), Function | Class | External):
                declared[name] = default
            elif isinstance(parameter.annotation, ast.Name | ast.Attribute):
                cls = function.evaluate_outside(parameter.annotation)
                if isinstance(cls, Class) and not cls.build and not self.program.library.is_stub(cls.module):
                    declared[name] = instance = Instance(frame, cls)
                    instance.complete = False
        return declared


def holds(outer: ast.AST, inner: ast.AST) -> bool:
    return getattr(outer, "lineno", 0) <= getattr(inner, "lineno", -1) <= getattr(outer, "end_lineno", 0)


def _loosen(frame: Frame, instance: Instance, method: ast.AST) -> None:
    for path, rebinds in changes_in(method):
        if len(path) == 2 and path[0] == "self" and path[1] in instance.attributes:
            held = frame.force(instance.attributes[path[1]])
            if is_constant(held) and rebinds:
                frame.write(instance.attributes, path[1], Opaque())
            elif isinstance(held, List | Dict):
                held.escape(frame)

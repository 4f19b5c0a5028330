"""Definitions are worked out on demand, but a decorator may put one in a registry before anybody asks."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.callgraph.recorder import Recorder
from kernelsight.checking.explorer import definitions_in
from kernelsight.interpreter.core.escapes import changes_in
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.run import Run
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.objects.functions import Function
from kernelsight.source.module import Module
from kernelsight.source.names import scope_statements

MOST_REGISTERING_MODULES = 24


class Registries:
    def __init__(self, program: Program, recorder: Recorder) -> None:
        self.program = program
        self.recorder = recorder
        self._decorated: set[Module] = set()
        self._registering: dict[ast.AST, bool] = {}

    def fill_around(self, module: Module) -> None:
        """Apply the decorators that may register something, in a module and the nearest that it imports."""
        nearby = [module]
        for each in nearby:
            nearby += [other for other in dict.fromkeys(self._imports(each)) if other not in nearby]
            del nearby[MOST_REGISTERING_MODULES:]
        for each in nearby:
            if each not in self._decorated:
                self._decorated.add(each)
                for node in definitions_in(each.file.tree.body):
                    if any(self._may_register(each, decorator) for decorator in node.decorator_list):
                        self.program.global_value(each, node.name)

    def _may_register(self, module: Module, decorator: ast.expr) -> bool:
        """False for a library's decorator, and for a function that fills no global."""
        name = decorator.func if isinstance(decorator, ast.Call) else decorator
        value = self.program.quietly(
            self.program.top_frame(Run(self.program, None, 0), module), lambda frame: frame.eval(name)
        )
        if not isinstance(value, Function):
            return not isinstance(value, External | Opaque)
        if value.node not in self._registering:
            changed = {path[0] for path, _ in changes_in(value.node)}
            self._registering[value.node] = not changed.isdisjoint(
                {*value.module.bindings, *(value.closure or ())}
            )
        return self._registering[value.node]

    def _imports(self, module: Module) -> Iterator[Module]:
        for statement in scope_statements(module.file.tree.body):
            if isinstance(statement, ast.Import):
                names = [(alias.name, 0) for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom):
                base, level = statement.module or "", statement.level
                names = [(base, level), *((f"{base}.{a.name}".lstrip("."), level) for a in statement.names)]
            else:
                continue
            for name, level in names:
                if level or name.partition(".")[0] not in self.program.library.packages:
                    found = self.program.index.resolve(module, name, level)
                    if found and self.recorder.in_project(found):
                        yield found

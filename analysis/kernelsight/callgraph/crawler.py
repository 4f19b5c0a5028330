"""Interprets top-level statements on request, each at most once."""

from __future__ import annotations

import ast

from kernelsight.callgraph.explorer import CallExplorer, holds
from kernelsight.callgraph.recorder import Recorder
from kernelsight.callgraph.registries import Registries
from kernelsight.checking.explorer import definitions_in
from kernelsight.interpreter.core.program import Program
from kernelsight.source.module import Module

MOST_STATEMENTS = 1500
MOST_MEMBERS = 12
GLANCE_STEPS = 1500
_DECLARATIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Crawler:
    def __init__(self, program: Program, recorder: Recorder) -> None:
        self.program = program
        self.recorder = recorder
        self.unfinished: list[str] = []
        self._explorers: dict[Module, CallExplorer] = {}
        self._done: set[ast.AST] = set()
        self._registries = Registries(program, recorder)

    def statement(self, module: Module, index: int) -> None:
        """Explore what a top-level statement defines, and the module's own code if it is part of that."""
        statement = module.file.tree.body[index]
        for node in definitions_in([statement]):
            if self._is_due(node, f"{module.name}.{node.name}"):
                self._explorer(module).definition(node, index)
        if not isinstance(statement, _DECLARATIONS) and self._is_due(module.file.tree, module.name):
            self._explorer(module).script()
        self.recorder.forget_frames()

    def users(self, module: Module, name: str) -> None:
        """Glance at the uses of `name` in its own file, which show the callbacks and layers that it gets."""
        explorer = self._explorer(module)
        steps, explorer.steps, explorer.unfinished = explorer.steps, GLANCE_STEPS, []
        has_script = False
        for index, statement in enumerate(module.file.tree.body):
            if name in module.file.segment(statement):
                has_script = has_script or not isinstance(statement, _DECLARATIONS)
                for node in definitions_in([statement]):
                    if node.name != name:
                        explorer.definition(node, index)
        if has_script:
            explorer.script()
        explorer.steps, explorer.unfinished = steps, self.unfinished

    def around(self, module: Module, node: ast.AST) -> None:
        """Explore the top-level statement that holds `node`; of a long class, only that method."""
        for index, statement in enumerate(module.file.tree.body):
            if not holds(statement, node) or statement in self._done:
                continue
            if not isinstance(statement, ast.ClassDef) or len(statement.body) <= MOST_MEMBERS:
                self.statement(module, index)
            elif self._is_due(node, f"{module.name}.{statement.name}"):
                explorer = self._explorer(module)
                explorer.only = node
                explorer.definition(statement, index)
                explorer.only = None

    def _is_due(self, node: ast.AST, name: str) -> bool:
        if node in self._done:
            return False
        self._done.add(node)
        if len(self._done) > MOST_STATEMENTS:
            self.unfinished.append(name)
        return len(self._done) <= MOST_STATEMENTS

    def _explorer(self, module: Module) -> CallExplorer:
        if module not in self._explorers:
            self._explorers[module] = explorer = CallExplorer(self.program, module, self.unfinished)
            explorer.guarded("<module>", module.file.tree, lambda: self._registries.fill_around(module))
        return self._explorers[module]

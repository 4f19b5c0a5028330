"""Which pipelines of a project hold a pass. They import the pass, so its own file cannot tell."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.code import callee_of
from kernelsight.passes.pipelines.levels import name_of
from kernelsight.passes.pipelines.names import Names
from kernelsight.passes.pipelines.registries import Registration, is_same, registration_in
from kernelsight.passes.pipelines.syntax import Listing
from kernelsight.passes.prefilter import may_have_passes
from kernelsight.source.index import Index
from kernelsight.source.module import Module

MOST_FILES = 40


class PipelineSlot(NamedTuple):
    """One position in one pipeline."""

    module: Module
    listing: Listing
    position: int


class PipelineFinder:
    """Finds the uses of a pass in its project, parsing only the files whose text has its name."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def warm(self, module: Module) -> Iterator[tuple[int, int]]:
        """Read the project of a file with passes ahead, in slices, yielding the files done and the total."""
        if may_have_passes(module):
            self._index.words.expect(self._index.project_of(module))
            yield from self._index.words.warm()

    def _files(self, module: Module, word: str) -> list[Path]:
        return self._index.words.files_with(self._index.project_of(module), word)

    def is_exhaustive(self, module: Module, word: str) -> bool:
        """False for a word that is in more files than `naming` will read."""
        return len(self._files(module, word)) <= MOST_FILES

    def naming(self, program: Program, module: Module, word: str) -> Iterator[Names]:
        """`module`, then the other files of its project that have `word`, if those are few."""
        yield Names(program, module)
        paths = self._files(module, word) if self.is_exhaustive(module, word) else []
        present = (path for path in paths if path.is_file() or self._index.buffer_at(path) is not None)
        for other in dict.fromkeys(map(self._index.module_at, present)):
            if other is not module:
                yield Names(program, other)

    def uses(
        self, program: Program, defined: Class | Function, near: Module | None = None
    ) -> Iterator[tuple[Names, ast.expr]]:
        """Every expression that stands for a pass class or function."""
        name = name_of(defined)
        for names in self.naming(program, near or defined.module, name):
            aliases = [local for local, (_, alias) in names.syntax.imports.items() if alias.name == name]
            for local in dict.fromkeys([name, *aliases]):
                for node in names.syntax.mentions.get(local, ()):
                    if is_same(names.value(node), defined):
                        yield names, node

    def places(
        self, program: Program, defined: Class | Function, near: Module | None = None
    ) -> Iterator[PipelineSlot]:
        for names, node in self.uses(program, defined, near):
            for listing in names.syntax.listings:
                if not isinstance(listing.node, ast.Set):
                    for position, entry in enumerate(listing.entries):
                        if callee_of(entry) is node:
                            yield PipelineSlot(names.module, listing, position)

    def registration(self, program: Program, defined: Class | Function, near: Module) -> Registration | None:
        """Sought in the file of the pass, and then in the project of `near`."""
        if found := registration_in(Names(program, defined.module), defined):
            return found
        for names in self.naming(program, near, name_of(defined)):
            if found := registration_in(names, defined):
                return found
        return None

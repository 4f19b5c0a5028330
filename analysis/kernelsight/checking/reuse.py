"""Checks a file after an edit, leaving out the definitions that were sound and that the edit cannot reach.

Only a definition with no findings is ever left out, so no position has to be moved.
"""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import NamedTuple

from kernelsight.checking.analysis import EntryKind
from kernelsight.checking.sweep import Sweep, Visited, copied
from kernelsight.interpreter.core.program import Program
from kernelsight.kernels.standalone import launched_names, looks_like_entry
from kernelsight.kernels.triton.api import tests_and_patches
from kernelsight.kernels.triton.forks import is_for_fork
from kernelsight.passes.reach import PRIVATE_NOTES, applied_passes, pass_context
from kernelsight.source.file import Definition, lines_of
from kernelsight.source.module import Module

_WORD = re.compile(r"[^\W\d]\w*")
# Size comments and custom operators reach across a file, as do names that are looked up by string.
_REACHES_ACROSS = re.compile(
    r"kernelsight:(?!\s*ignore)|globals\(|__subclasses__"
    r"|register_fake|impl_abstract|custom_op|triton_op"
)


class _Grant(NamedTuple):
    """The steps that an entry was given, after its definition had spent `spent`."""

    spent: int
    kind: EntryKind
    lines: int
    steps: int


class Sound(NamedTuple):
    """What reading a sound definition took from, and left for, the others of its file."""

    spent: int
    grants: list[_Grant]
    visited_before: Visited
    visited_after: Visited


SoundDefinitions = dict[tuple[object, ...], Sound]
"""By all the text that each depends on."""


class Rechecker(Sweep):
    """Its analysis has every diagnostic, but not every entry. It brings `sound` up to date as it goes."""

    def __init__(self, program: Program, module: Module, sound: SoundDefinitions) -> None:
        super().__init__(program, module, record=False)
        self.has_reused = False
        self._sound = sound
        self._grants: list[_Grant] = []
        self._left_out: list[tuple[Definition, int]] = []

    @cached_property
    def _keys(self) -> dict[ast.AST, tuple[object, ...]]:
        keys = _keys_of(self.module)
        for key in self._sound.keys() - set(keys.values()):
            del self._sound[key]
        return keys

    def _steps_for(self, kind: EntryKind, lines: int, spent: int) -> int:
        steps = super()._steps_for(kind, lines, spent)
        self._grants.append(_Grant(spent, kind, lines, steps))
        return steps

    def definition(self, node: Definition, index: int) -> None:
        key = self._keys.get(node)
        known = self._sound.get(key) if key else None
        if known and self._would_repeat(known):
            self.has_reused = True
            self._left_out.append((node, index))
            self._spent += known.spent
            self._visited.update(copied(known.visited_after))
            return
        analysis, start, before = self.analysis, self._spent, self._helpers_visited()
        counts = len(analysis.diagnostics), len(analysis.internal_errors)
        first_entry, self._grants = len(analysis.entries), []
        super().definition(node, index)
        is_sound = counts == (len(analysis.diagnostics), len(analysis.internal_errors))
        # Notes, such as launches, decide what other definitions check.
        is_private = all(entry.notes.topics <= PRIVATE_NOTES for entry in analysis.entries[first_entry:])
        if key and is_sound and is_private:
            grants = [grant._replace(spent=grant.spent - start) for grant in self._grants]
            self._sound[key] = Sound(self._spent - start, grants, before, self._helpers_visited())

    def _file_as_a_whole(self) -> None:
        # What a pass matches is checked against the graphs that the file gives it, so it has to be read.
        applied = applied_passes(self.analysis.entries)
        for node, index in self._left_out:
            if node in applied:
                Sweep.definition(self, node, index)
        super()._file_as_a_whole()

    def _would_repeat(self, known: Sound) -> bool:
        """Whether the definitions above leave it the same budget and the same helpers to pass over."""
        steps_for = super()._steps_for
        return known.visited_before == self._helpers_visited() and all(
            steps_for(grant.kind, grant.lines, self._spent + grant.spent) == grant.steps
            for grant in known.grants
        )

    def _helpers_visited(self) -> Visited:
        return copied({node: seen for node, seen in self._visited.items() if not isinstance(node, ast.Call)})


def _keys_of(module: Module) -> dict[ast.AST, tuple[object, ...]]:
    """For each top-level definition, the file's outline and the text of all that it can reach by name."""
    file, body = module.file, module.file.tree.body
    if _REACHES_ACROSS.search(file.text):
        return {}
    texts, damaged = [], set()
    for index, node in enumerate(body):
        lines = lines_of(node)
        texts.append("\n".join(file.lines[lines.start - 1 : lines.stop - 1]))
        if any(line in lines for line in file.damaged):
            damaged.add(index)
    parts = [getattr(node, "name", text) for node, text in zip(body, texts, strict=True)]
    # One string, whose hash is worked out once for all the keys.
    outline = "\0".join([*parts, *sorted(module.rebound), *_kernel_context(module), *pass_context(module)])
    named = [
        {index for word in set(_WORD.findall(text)) for index in module.bindings.get(word, ())}
        for text in texts
    ]
    keys: dict[ast.AST, tuple[object, ...]] = {}
    for index, node in enumerate(body):
        if isinstance(node, Definition):
            reached, frontier = {index}, {index}
            while frontier := set().union(*(named[each] for each in frontier)) - reached:
                reached |= frontier
            if not reached & damaged:
                keys[node] = (outline, index, *(texts[each] for each in sorted(reached)))
    return keys


def _kernel_context(module: Module) -> list[str]:
    """What the checks of a kernel read from anywhere in its file."""
    if "triton" not in module.file.text and "tl." not in module.file.text:
        return []
    entries = [name for name, node in module.definitions.items() if looks_like_entry(node, module)]
    patches = [node for node in tests_and_patches(module) if not isinstance(node, ast.If | ast.IfExp)]
    return [repr((is_for_fork(module), sorted(launched_names(module)), entries)), *map(ast.unparse, patches)]

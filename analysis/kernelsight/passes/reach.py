"""How far the checks of one definition reach into its file, which says when an edit must repeat them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from kernelsight.passes.graph.edits import EDIT
from kernelsight.passes.graph.history import HISTORY
from kernelsight.passes.operators.definitions import DEFINES, NEIGHBOURS
from kernelsight.passes.operators.handlers import LOOKUPS
from kernelsight.passes.operators.narrowing import HOLDERS
from kernelsight.passes.operators.uses import APPLIED, EMITTED, MATCHED, READ, Noted, notes_of
from kernelsight.passes.prefilter import imports_fx, may_have_passes
from kernelsight.source.module import Module

PRIVATE_NOTES = frozenset({EDIT, HISTORY, HOLDERS, LOOKUPS, NEIGHBOURS, EMITTED, MATCHED, READ})
"""No check of another definition reads these, except those of `applied_passes`."""

_INNER_IMPORT = re.compile(r"\n[ \t]+((?:from|import) .*)")


def applied_passes(entries: Iterable[Noted]) -> set[ast.AST]:
    """The classes that are given a graph of a known dialect."""
    return {cls.node for cls, _, _ in notes_of(entries, APPLIED)}


def pass_context(module: Module) -> list[str]:
    """What the checks of passes and operators take from anywhere in a file."""
    text = module.file.text
    if not may_have_passes(module):
        return []
    # An import anywhere may bring the definitions of operators, and so may any line of the file itself.
    return [text] if DEFINES.search(text) else [repr(imports_fx(module)), *_INNER_IMPORT.findall(text)]

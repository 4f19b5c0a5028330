"""The function that is being read, and what it was given."""

from __future__ import annotations

from typing import NamedTuple

from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.functions import Function


class EntryCall(NamedTuple):
    name: str
    """As a caller spells it: a function, `Norm.apply` or `Block.forward`."""
    function: Function
    arguments: dict[str, Val]
    """Without those that the caller does not write, such as `self` and `ctx`."""
    constructor: EntryCall | None = None
    backward: bool = False
    is_general: bool = False
    """Its options are undecided, and trials that decide them will follow."""
    is_varied: bool = False
    """Some options differ from the plain call's, which has been read."""
    is_private: bool = False
    """Its callers are read too, and decide what input it gets."""
    gradients: tuple[tuple[str, Val], ...] = ()
    """What autograd passes to `backward`, by parameter."""


ENTRY_CALLS = Topic[EntryCall]("entry call")
"""The last one is under way."""

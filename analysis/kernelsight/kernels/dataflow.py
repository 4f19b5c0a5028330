"""How each block of a launch was computed: a graph that the checks on numbers walk in both directions."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.sizes import Assumption, Facts

if TYPE_CHECKING:
    from kernelsight.kernels.execution import Place


@dataclass(frozen=True, slots=True)
class Source:
    """Where an operation is written, and the path that reached it."""

    site: Site
    place: Place
    facts: Facts
    assumes: tuple[Assumption, ...]


@dataclass(eq=False, slots=True)
class Step:
    """One operation, under the name of its operator or its function in `triton.language`.

    Three are not written in the code: `rearranged` (a block and its axes), `merge` (either of two blocks)
    and `carried` (what a variable holds before a loop, and after one iteration).
    """

    name: str
    operands: tuple[Val, ...]
    keywords: Mapping[str, Val] = field(default_factory=dict)
    source: Source | None = None
    result: Val = None

    def argument(self, position: int, keyword: str) -> Val:
        return self.operands[position] if position < len(self.operands) else self.keywords.get(keyword)


def written_site(frame: Frame) -> Site:
    """The current operation, or the call of the helper that does nothing but return it."""
    while frame.caller and frame.caller.context is frame.context and frame.caller.dialect is frame.dialect:
        body = frame.function and frame.function.node.body
        if not isinstance(body, list) or len(body) != 1 or not isinstance(body[0], ast.Return):
            break
        frame = frame.caller
    return frame.site

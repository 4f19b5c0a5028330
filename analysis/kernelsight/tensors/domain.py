"""Where tensors take part in the reading of plain Python."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence

import kernelsight.tensors.annotations as declared
from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import Assumed, Assumption
from kernelsight.tensors import attributes, misplacement, tables, tuple_misuse
from kernelsight.tensors.nn.functional import windows
from kernelsight.tensors.ops import custom_operators


class Tensors(Domain):
    def on_entry(self, caller: Frame, function: Function, values: dict[str, Val]) -> None:
        declared.check_arguments(caller, function, values)

    def on_return(self, frame: Frame, node: ast.Return, value: Val) -> None:
        declared.check_return(frame, node, value)

    def on_annotation(self, frame: Frame, node: ast.AnnAssign, value: Val) -> None:
        declared.check_assignment(frame, node, value)

    def on_tuple_misuse(self, frame: Frame, items: tuple[Val, ...], use: Val) -> None:
        tuple_misuse.check_use(frame, items, use)

    def call_by_name(self, frame: Frame, name: str, arguments: Arguments) -> Val:
        if not name.startswith("torch.ops."):
            return NotImplemented
        return custom_operators.call_by_name(frame, name, arguments)

    def presume(self, frame: Frame, unknown: Opaque, name: str) -> Val:
        return attributes.presume(frame, unknown, name)

    def summarise(self, frame: Frame, entries: Sequence[Callable[[Frame], Val]]) -> Val:
        return tables.summarise(frame, entries)

    def assumptions(self, frame: Frame, fault: Fault) -> Iterable[Assumption]:
        if misplacement.has_own_sizes(frame, fault) or windows.follows_from_a_doubtful_batch(frame, fault):
            yield Assumption(Assumed.PLACEHOLDER)

"""Where the host has to wait for the device, because Python needs a tensor's data."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import External, Method
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Arguments, Site, Val
from kernelsight.tensors.attributes import PresumedMethod
from kernelsight.tensors.devices import placement_of
from kernelsight.tensors.tensor import Tensor, UnknownMember

HOST_SYNCS = Topic[Site]("host syncs")

_SIZED_BY_DATA = ("argwhere", "masked_select", "nonzero", "unique", "unique_consecutive")
_METHODS = frozenset({"cpu", "equal", "item", "tolist", *_SIZED_BY_DATA})
_FUNCTIONS = frozenset(
    [f"torch.{name}" for name in ("allclose", "equal", *_SIZED_BY_DATA)]
    + [f"builtins.{name}" for name in ("bool", "float", "int")]
)


class HostSyncs(Domain):
    """Inputs are taken to be on a GPU."""

    def on_call(self, frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
        if not frame.run.policy.counts_cost:
            return
        if isinstance(callee, External):
            if callee.name == "torch.cuda.synchronize":
                _note(frame, node)
            elif callee.name in _FUNCTIONS and arguments.positional:
                _note_if_on_device(frame, node, arguments.positional[0])
        elif isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            match node.func.value:
                case ast.Call(ast.Attribute(attr="cpu")):
                    pass
                case _ if isinstance(callee, Method):
                    _note_if_on_device(frame, node, callee.receiver)
                case _ if isinstance(callee, UnknownMember):
                    _note_if_on_device(frame, node, callee.owner)
                case _ if isinstance(callee, PresumedMethod) and node.func.attr in ("cpu", "item", "nonzero"):
                    _note(frame, node)

    def on_test(self, frame: Frame, node: ast.expr, value: Val) -> None:
        if frame.run.policy.counts_cost:
            _note_if_on_device(frame, node, value)


def _note_if_on_device(frame: Frame, node: ast.expr, value: Val) -> None:
    if isinstance(tensor := frame.force(value), Tensor):
        placement = placement_of(frame, tensor)
        if placement is None or placement.name not in (None, "cpu"):
            _note(frame, node)


def _note(frame: Frame, node: ast.expr) -> None:
    notes = frame.run.notes
    if not frame.run.program.library.is_stub(frame.module) and all(
        s.node is not node for s in notes[HOST_SYNCS]
    ):
        notes.add(HOST_SYNCS, Site(frame.module, node))

"""Where a tensor was put: with the inputs, on the default device, or on one that the code names."""

from __future__ import annotations

from collections.abc import Mapping

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Val
from kernelsight.tensors.tensor import Placement, Storage, Tensor

_FACTORIES = frozenset({"arange", "empty", "empty_strided", "eye", "full", "ones", "rand", "randn", "zeros"})
_TAKE_A_DEVICE = _FACTORIES | {"empty_like", "zeros_like", "ones_like", "full_like", "new_empty", "new_zeros"}
_MOVES = frozenset({"cuda", "pin_memory", "to", "type", "type_as", "xpu"})
_MOVED = Topic[Storage]("storage that may have been copied to another device")
"""A move gives the same tensor back, so the run forgets where it is. Forgetting holds on every path."""


def note_placement(frame: Frame, operation: str, keywords: Mapping[str, Val], result: Tensor) -> None:
    if operation in _MOVES and result.storage.placement:
        frame.run.notes.add(_MOVED, result.storage)
    elif operation in _TAKE_A_DEVICE and not keywords.get("pin_memory"):
        device = keywords.get("device")
        name = device if type(device) is str else getattr(device, "written", None)
        if name or (device is None and operation in _FACTORIES):
            result.storage.placement = Placement(name, frame.site)


def placement_of(frame: Frame, tensor: Tensor) -> Placement | None:
    """None for a tensor that is with the inputs, as far as is known."""
    return None if tensor.storage in frame.run.notes[_MOVED] else tensor.storage.placement

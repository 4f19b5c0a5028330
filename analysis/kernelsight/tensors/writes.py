"""The record of operations that change a tensor's items in place, and of views that may be copies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.sizes import Assumption
from kernelsight.tensors.tensor import Storage, Tensor


class Write(NamedTuple):
    storage: Storage
    site: Site
    assumes: tuple[Assumption, ...]
    """What its path takes for granted."""


WRITES = Topic[Write]("writes in place")


def note_write(frame: Frame, tensor: Tensor) -> None:
    frame.run.notes.add(WRITES, Write(tensor.storage, frame.user_site(), tuple(frame.run.enclosing)))


class DoubtfulView(NamedTuple):
    """An operation whose result we take for a view of `base`, though torch may copy."""

    base: Tensor
    is_view_if_dense: bool


DOUBTFUL_VIEWS = Topic[DoubtfulView]("views that may be copies")
_COPY_UNLESS_DENSE = frozenset({"contiguous", "flatten", "ravel", "reshape", "reshape_as"})
MAY_COPY = _COPY_UNLESS_DENSE | {"cpu", "cuda", "getitem", "pin_memory", "to", "type", "type_as", "xpu"}


def note_doubtful_view(frame: Frame, operation: str, arguments: Sequence[Val]) -> None:
    base, *others = arguments
    if operation == "getitem":
        indices = (part for each in others for part in (each if type(each) is tuple else (each,)))
        if not any(isinstance(each, Tensor | Opaque) for each in indices):
            return
    if isinstance(base, Tensor):
        frame.run.notes.add(DOUBTFUL_VIEWS, DoubtfulView(base, operation in _COPY_UNLESS_DENSE))

"""The record of operations that change a tensor's items in place."""

from __future__ import annotations

from typing import NamedTuple

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Site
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

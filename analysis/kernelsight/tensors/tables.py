"""What the entries of a table of activations have in common, for a lookup whose key is not known."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.sizes import Assumed, Assumption, Kind, fresh
from kernelsight.tensors.dtypes import FLOAT32
from kernelsight.tensors.tensor import Tensor

PROBE_RANK = 3
LEAST_SHARE = 0.75
_KEEPS_SHAPE = Assumption(Assumed.TYPICAL, "that the activation keeps the shape")


class SomeActivation(Opaque):
    """An unknown callable that keeps the shape of the one tensor that it is given."""

    __slots__ = ("assumes",)

    def __init__(self, assumes: tuple[Assumption, ...]) -> None:
        super().__init__()
        self.assumes = assumes

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        if len(arguments.positional) != 1 or arguments.keywords or arguments.open:
            return NotImplemented
        given = frame.force(arguments.positional[0])
        if not isinstance(given, Tensor):
            return NotImplemented
        if not all(map(frame.presume, self.assumes)):
            return NotImplemented
        frame.uncosted("an activation chosen by name", "custom")
        return Tensor(given.shape, given.dtype, contiguous=given.contiguous or None)


def summarise(frame: Frame, entries: Sequence[Callable[[Frame], Val]]) -> Val:
    """Try each entry on a tensor of free sizes. One that changes the shape leaves the lookup unknown."""
    probe = Tensor(tuple(fresh(None, Kind.INPUT, low=2) for _ in range(PROBE_RANK)), FLOAT32)
    unfollowed = 0
    for entry in entries:

        def attempt(quiet: Frame, entry: Callable[[Frame], Val] = entry) -> Val:
            return quiet.force(call_with(quiet, entry(quiet), probe))

        result = frame.run.program.quietly(frame, attempt)
        if isinstance(result, Opaque):
            unfollowed += 1
        elif not isinstance(result, Tensor) or result.shape != probe.shape:
            return NotImplemented
        if unfollowed > (1 - LEAST_SHARE) * len(entries):
            return NotImplemented
    return SomeActivation((_KEEPS_SHAPE,) if unfollowed else ())

"""What takes part in a backward pass: `no_grad` and its kin, `detach` and `requires_grad`."""

from __future__ import annotations

from copy import copy

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val, Value
from kernelsight.interpreter.objects.functions import Function
from kernelsight.tensors.calls import Call
from kernelsight.tensors.modes import Mode
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import PROPERTIES, Tensor
from kernelsight.tensors.training.overwrites import GRADIENT_MODES


class GradientMode(Mode):
    """It marks the work that is done inside it."""

    __slots__ = ("_starts", "enabled")

    def __init__(self, enabled: bool | None) -> None:
        self.enabled = enabled
        self._starts: list[int] = []

    def enter(self, frame: Frame) -> Val:
        self._starts.append(len(frame.run.trace))
        frame.run.notes.add(GRADIENT_MODES, self)
        return None

    def exit(self, frame: Frame) -> None:
        del frame.run.notes[GRADIENT_MODES][-1:]
        trace, start = frame.run.trace, self._starts.pop()
        # An inner mode was left earlier, so its mark stands.
        trace[start:] = (
            work._replace(gradients=self.enabled) if work.gradients is None else work
            for work in trace[start:]
        )


def _mode(frame: Frame, enabled: bool | None, given: Val) -> Val:
    """Written with no brackets, the decorator is given the function at once."""
    mode = GradientMode(enabled)
    is_decorated = isinstance(given, Value) and not isinstance(given, Opaque) and given.truth(frame) is True
    return mode.call(frame, Arguments([given])) if is_decorated else mode


@LIBRARY.function("torch.no_grad")
def no_grad(frame: Frame, function: Val = None) -> Val:
    return _mode(frame, False, function)


@LIBRARY.function("torch.enable_grad", "torch.set_grad_enabled")
def enable_grad(frame: Frame, mode: Val = True) -> Val:
    return _mode(frame, mode is not False, mode)


@LIBRARY.function("torch.inference_mode")
def inference_mode(frame: Frame, mode: Val = True) -> Val:
    return _mode(frame, False if mode is True or isinstance(mode, Function) else None, mode)


def _detached(frame: Frame, tensor: Tensor) -> Tensor:
    twin = copy(tensor)
    twin.is_detached = True
    return twin


PROPERTIES["data"] = _detached


@operation("detach detach_")
def detach(call: Call, input: Val) -> Tensor:
    return _detached(call.frame, call.tensor(input))


@operation("Tensor.requires_grad_")
def requires_grad(call: Call, input: Val, requires_grad: Val = True) -> Tensor:
    tensor = call.tensor(input)
    tensor.set_attribute(call.frame, "requires_grad", requires_grad)
    return tensor


@operation("torch.autograd.Variable")
def variable(call: Call, data: Val, **options: Val) -> Tensor:
    return call.tensor(data)

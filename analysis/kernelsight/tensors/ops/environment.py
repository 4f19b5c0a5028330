"""The parts of torch that compute nothing: devices, modes, limits and assertions."""

from __future__ import annotations

from kernelsight.interpreter.core.choices import Merger
from kernelsight.interpreter.core.conditions import unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.truth import truth_of
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val, Value
from kernelsight.tensors.default_dtype import default_dtype
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.promotion import promote, result_type
from kernelsight.tensors.tensor import Tensor

LIBRARY.working += ("torch.",)
LIBRARY.idle += tuple(
    f"torch.{start}"
    for start in """
    cuda. xpu. npu. mps. cpu. mtia. accelerator. backends. version. jit. compiler. _dynamo. _inductor. _C.
    _logging. _library. _subclasses. _utils. amp. fx. export. library. onnx. profiler. testing. utils. hub.
    random. overrides. serialization. ao. quantization. autograd.profiler autograd.graph nn.init. nn.utils.
    nn.attention.sdpa_kernel
    distributed.get_ distributed.is_ distributed.barrier is_ get_ set_ are_ use_ manual_seed seed initial_seed
    Generator compile load save sym_ _check _assert can_cast Size typename
    """.split()  # noqa: SIM905
)
LIBRARY.constants |= {"torch.pi": 3.141592653589793, "torch.e": 2.718281828459045, "torch.newaxis": None}
LIBRARY.constants |= {"torch.inf": float("inf"), "torch.nan": float("nan")}


class Device(Value):
    """Some device. Which one is known only where the code names it."""

    __slots__ = ("written",)
    inexact = True

    def __init__(self, written: str | None = None) -> None:
        self.written = written

    def attribute(self, frame: Frame, name: str) -> Val:
        return Opaque(scalar=True)

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        return unknown_truth() if operator in ("eq", "ne") else NotImplemented

    def merge(self, other: Val, merger: Merger) -> Val:
        return self if getattr(other, "written", None) == self.written else DEVICE


DEVICE = Device()


@LIBRARY.function("torch.device", "torch.get_default_device")
def device(frame: Frame, *given: Val, **options: Val) -> Device:
    return Device(given[0]) if len(given) == 1 and type(given[0]) is str and not options else DEVICE


@LIBRARY.function(
    "torch.jit.is_scripting",
    "torch.jit.is_tracing",
    "torch.onnx.is_in_onnx_export",
    "torch.compiler.is_exporting",
)
def is_exporting(frame: Frame) -> bool:
    """Code is analysed as it runs eagerly."""
    return False


LIBRARY.function("torch.is_grad_enabled")(lambda frame: unknown_truth("gradients are enabled"))
LIBRARY.function("torch._dynamo.mark_static_address")(lambda frame, t, guard=True: None)


class Limits(Value):
    """`torch.finfo` or `torch.iinfo`."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: Val) -> None:
        self.dtype = dtype

    def attribute(self, frame: Frame, name: str) -> Val:
        if name == "bits" and isinstance(self.dtype, DType):
            return self.dtype.itemsize * 8
        return Opaque(scalar=True)


@LIBRARY.function("torch.finfo", "torch.iinfo")
def limits(frame: Frame, type: Val = None) -> Limits:
    return Limits(default_dtype(frame) if type is None else type)


@LIBRARY.function("torch.is_tensor")
def is_tensor(frame: Frame, obj: Val) -> Val:
    arguments = Arguments([obj, LIBRARY.value(frame, "torch.Tensor")])
    return call(frame, LIBRARY.value(frame, "builtins.isinstance"), arguments)


@LIBRARY.function("torch._assert", "torch._check", "torch._check_value")
def check(frame: Frame, condition: Val, message: Val = None) -> None:
    frame.assume(truth_of(frame, condition))


@LIBRARY.function("torch.promote_types")
def promote_types(frame: Frame, type1: Val, type2: Val) -> DType:
    if isinstance(type1, DType) and isinstance(type2, DType) and type1.known and type2.known:
        return promote(type1, type2)
    return DType(None)


@LIBRARY.function("torch.result_type")
def type_of_result(frame: Frame, tensor: Val, other: Val) -> DType:
    if not isinstance(tensor, Tensor) and not isinstance(other, Tensor):
        raise Undecided
    return result_type(frame, (tensor, other))


@LIBRARY.function("torch.jit.annotate")
def annotate(frame: Frame, the_type: Val, the_value: Val) -> Val:
    return the_value

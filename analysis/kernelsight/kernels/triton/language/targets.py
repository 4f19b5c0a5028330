"""Element types that only some GPUs have."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.execution import execution_of
from kernelsight.kernels.triton.versions import gpu_of
from kernelsight.kernels.types import TL_DTYPES
from kernelsight.tensors.dtypes import DType

_FIRST_WITH_E4NV = 89


def check_supported(frame: Frame, dtype: DType) -> None:
    if dtype is not TL_DTYPES["float8e4nv"]:
        return
    gpu = gpu_of(frame)
    if gpu.capability is not None and gpu.capability < _FIRST_WITH_E4NV:
        detail = f"float8e4nv needs sm_{_FIRST_WITH_E4NV} or later, but {gpu.name} is {gpu.target}"
        related = execution_of(frame).sources(dtype)
        frame.report(Fault("block-dtype", detail, advice="Use float8e5 or a 16-bit type.", related=related))

"""Stand-ins for what a kernel's file asks about the machine, where the answer takes much of the project."""

import ast
import re
from pathlib import Path

from kernelsight.slicing.origins import Defined, Origins
from kernelsight.slicing.pieces import Collector, is_kernel
from kernelsight.source.file import SourceFile
from kernelsight.source.module import Module

_QUESTION = re.compile(r"_?(is|on|has|use)_\w+|\w+_(available|supported|enabled)", re.IGNORECASE)
_USUALLY_TRUE = re.compile(r"_?(is|on|has)_(triton|cuda|cuda_alike|nvidia)", re.IGNORECASE)
_MOST_STATEMENTS = 10
_PLATFORM = '''\
import torch


class Platform:
    """An NVIDIA GPU with no optional feature."""

    device_type = "cuda"

    def fp8_dtype(self):
        return torch.float8_e4m3fn

    def __getattr__(self, question):
        return lambda *args, **kwargs: question in ("is_cuda", "is_cuda_alike")


current_platform = Platform()
'''


def stand_in_for(origins: Origins, name: str, origin: object) -> Defined | None:
    """None for all but a probe that is too big to copy. `origins` must replace nothing."""
    if name == "current_platform":
        text = _PLATFORM
    elif isinstance(origin, Defined) and _QUESTION.fullmatch(name):
        definition = origin.module.definitions.get(origin.name)
        if isinstance(definition, ast.ClassDef) or (
            definition and is_kernel(origins, origin.module, definition)
        ):
            return None
        answer = f"{bool(_USUALLY_TRUE.fullmatch(name))}  # A guess."
        text = f"def {name}(*args, **kwargs):\n    return {answer}" if definition else f"{name} = {answer}"
    else:
        return None
    if isinstance(origin, Defined):
        collector = Collector(origins, frozenset(), {}, most=_MOST_STATEMENTS)
        collector.collect(origin)
        if not collector.unresolved or (collector.kernels and name != "current_platform"):
            return None
    module = Module("stand_ins", Path("stand_ins"), in_environment=True)
    module.file = SourceFile(module.path, text + "\n")
    return Defined(module, name)

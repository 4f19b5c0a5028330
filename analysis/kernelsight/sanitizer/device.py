"""A stand-in GPU. Tensors stay on the CPU, and say that they are where the code put them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch
import triton
from torch.utils import _triton as triton_probes
from triton.backends.compiler import GPUTarget

from kernelsight.sanitizer.watching import REPLACED, tensors_in

DEVICES = SimpleNamespace(current=0, inputs=torch.device("cuda", 0), default=torch.device("cpu"))
REAL_CUDA: dict[str, object] = {}
"""If torch sees a GPU, the members of `torch.cuda` that the stand-in has replaced."""
_CONVERSIONS = ("to", "type", "type_as", "float", "half", "bfloat16", "contiguous")
"""They copy some tensors, and hand others back as they are."""


def stand_in_gpu(
    title: str, backend: str, arch: int | str, warp_size: int, multiprocessors: int, shared_memory: int
) -> None:
    """Answers probes for the rest of the process. It comes before code that probes as it is imported."""
    REPLACED[f"the GPU ({title}), by Triton's interpreter"] = None
    real = dict(vars(torch.cuda)) if torch.cuda.is_available() else {}
    major, minor = divmod(arch, 10) if isinstance(arch, int) else (9, 4)
    limits = {"max_shared_mem": shared_memory, "multiprocessor_count": multiprocessors}
    limits |= {"max_num_regs": 65536, "warpSize": warp_size}
    properties = SimpleNamespace(
        name=title, major=major, minor=minor, multi_processor_count=multiprocessors, warp_size=warp_size
    )
    properties.shared_memory_per_block, properties.shared_memory_per_block_optin = 49152, shared_memory
    properties.total_memory, properties.max_threads_per_multi_processor = 80 << 30, 2048
    answers = {"is_available": True, "is_bf16_supported": True, "device_count": 2, "synchronize": None}
    probes = {"get_device_name": title, "get_device_capability": (major, minor), "stream": nullcontext()}
    probes |= {"get_device_properties": properties, "current_stream": SimpleNamespace(cuda_stream=0)}
    for name, answer in {**answers, **probes, "is_current_stream_capturing": False}.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    torch.cuda.device, torch.cuda.current_device = _current_device, lambda: DEVICES.current
    torch.cuda.set_device = lambda device: setattr(DEVICES, "current", _indexed(device).index)
    REAL_CUDA.update({name: was for name, was in real.items() if vars(torch.cuda)[name] is not was})
    torch.compile = torch.compiler.disable = lambda function=None, **_: function or (lambda given: given)
    triton_probes.has_triton = lambda *_, **__: True
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device=None: 0,
        get_current_target=lambda: GPUTarget(backend, arch, warp_size),
        get_active_torch_device=lambda: _indexed("cuda"),
        get_benchmarker=lambda: None,
        utils=SimpleNamespace(get_device_properties=lambda device: limits),
    )
    triton.runtime.driver.set_active(driver)


def _indexed(device: object) -> torch.device:
    found = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    return torch.device("cuda", DEVICES.current) if found.type == "cuda" and found.index is None else found


@contextmanager
def _current_device(device: object) -> Iterator[None]:
    before = DEVICES.current
    DEVICES.current = before if device in (None, -1) else _indexed(device).index or 0
    try:
        yield
    finally:
        DEVICES.current = before


def device_of(tensor: torch.Tensor) -> torch.device:
    return getattr(tensor.untyped_storage(), "placed_on", DEVICES.inputs)


class Placement(torch.overrides.TorchFunctionMode):
    """Keeps the device that each storage would be on."""

    def __torch_function__(
        self, function: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> object:
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        asked = function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]
        if asked in ("device", "is_cuda", "is_cpu", "get_device") and isinstance(args[0], torch.Tensor):
            device = device_of(args[0])
            index = -1 if device.index is None else device.index
            return {"device": device, "get_device": index}.get(asked, asked == f"is_{device.type}")
        given = list(tensors_in([args, kwargs]).values())
        wanted = kwargs.get("device")
        if name in ("cuda", "cpu"):
            function, args, kwargs, wanted = torch.Tensor.to, args[:1], {}, [name, *args[1:]][-1]
        elif name == "to" and len(args) > 1 and isinstance(args[1], str | int | torch.device):
            args, wanted = (args[0], "cpu", *args[2:]), args[1]
        if "device" in kwargs:
            kwargs["device"] = "cpu"
        kwargs.pop("pin_memory", None)
        result = function(*args, **kwargs)
        if wanted is None:
            places = [device_of(tensor) for tensor in given] or [DEVICES.default]
            device = next((place for place in places if place.type == "cuda"), places[0])
        else:
            device = _indexed(wanted)
            if given and result is given[0] and device_of(result) != device:
                result = result.clone()
        if name in _CONVERSIONS and result is args[0]:
            result.untyped_storage().was_converted = True
        old = {id(tensor.untyped_storage()) for tensor in given}
        for tensor in tensors_in(result).values():
            if id(tensor.untyped_storage()) not in old and name != "__get__":
                tensor.untyped_storage().placed_on = device
        return result

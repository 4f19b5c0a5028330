"""A launch on a real GPU. Tensors live on the CPU, so their storages go there and come back."""

from collections import defaultdict
from functools import cache
from typing import Any

import torch
import triton
from torch.utils._pytree import tree_map_only

from kernelsight.sanitizer.device import REAL_CUDA
from kernelsight.sanitizer.watching import REPLACED, Launch, Patches

_REAL_RUN = triton.JITFunction.run


@cache
def _real_caches(kernel: triton.JITFunction) -> defaultdict[int, Any]:
    """The kernel's own are for the stand-in's target."""
    return defaultdict(kernel.create_binder)


def run_on_gpu(launch: Launch, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
    REPLACED["the interpreter, in comparisons, by this machine's GPU"] = None
    storages: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}

    def moved(tensor: torch.Tensor) -> torch.Tensor:
        host = tensor.untyped_storage()
        if host.data_ptr() not in storages:
            storages[host.data_ptr()] = host, host.cuda()
        view = storages[host.data_ptr()][1], tensor.storage_offset(), tensor.shape, tensor.stride()
        return torch.empty(0, dtype=tensor.dtype, device="cuda").set_(*view)

    with Patches() as patches:
        for name, function in REAL_CUDA.items():
            patches.set(torch.cuda, name, function)
        patches.callback(triton.runtime.driver.set_active, triton.runtime.driver.active)
        triton.runtime.driver.set_active(triton.runtime.driver.default)
        patches.set(launch.kernel, "device_caches", _real_caches(launch.kernel))
        args, kwargs = tree_map_only(torch.Tensor, moved, (args, kwargs))
        _REAL_RUN(launch.kernel, *args, grid=launch.grid, warmup=False, **kwargs)
        for host, device in storages.values():
            host.copy_(device)

"""The host's memory: what `torch.empty` holds, and huge tensors, which are mapped and never filled."""

import math
import mmap
import tempfile
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from kernelsight.sanitizer.watching import REPLACED, Inconclusive, tensors_in

HUGE = 1 << 25
"""In elements."""


def extent(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True)) if all(shape) else 0


def is_huge(tensor: torch.Tensor) -> bool:
    return max(tensor.numel(), extent(tensor.shape, tensor.stride())) > HUGE


def unallocated(shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """Zeros in a sparse file, which take memory only where they are touched."""
    REPLACED["huge tensors, by zeros that the host does not compute with"] = None
    size = max(1, extent(shape, strides)) * dtype.itemsize
    if size > 1 << 43:
        raise Inconclusive(f"a tensor of shape {list(shape)} is too large even to map")
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        storage = torch.frombuffer(mmap.mmap(file.fileno(), size), dtype=dtype).untyped_storage()
    return torch.empty(0, dtype=dtype).set_(storage, 0, shape, strides)


class Allocation(TorchDispatchMode):
    """Fills empty tensors with zeros or with poison, and gives operators on huge ones only their shapes."""

    def __init__(self, poisoned: bool) -> None:
        super().__init__()
        self.poisoned = poisoned

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Importing it takes seconds.

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> object:
        kwargs, name = kwargs or {}, op.overloadpacket.__name__
        given = list(tensors_in([args, kwargs]).values())
        if op.is_view or name in ("_unsafe_view", "set_"):
            return op(*args, **kwargs)
        if any(map(is_huge, given)) or _elements_made(name, args, given) > HUGE:
            if op._schema.is_mutable:
                return kwargs.get("out", args[0])
            args, kwargs = tree_map_only(torch.Tensor, _on_meta, (args, kwargs))
            shapes = op(*args, **kwargs | ({"device": "meta"} if "device" in kwargs or not given else {}))
            return tree_map_only(torch.Tensor, lambda t: unallocated(t.shape, t.stride(), t.dtype), shapes)
        result = op(*args, **kwargs)
        if "empty" in name:
            result.untyped_storage().fill_(0)
            if self.poisoned:
                result.fill_(math.nan if result.is_floating_point() else 1)
        return result


def _elements_made(name: str, args: Any, given: list[torch.Tensor]) -> int:
    """For the operators that can make a huge tensor of small ones."""
    if name in ("mm", "addmm", "bmm", "baddbmm"):
        return int(math.prod(args[-2].shape[:-1]) * args[-1].shape[-1])
    shape = next((arg for arg in args if isinstance(arg, list)), [0])
    if name == "repeat":
        return int(given[0].numel() * math.prod(shape))
    return int(math.prod(shape)) if name.startswith("new_") or not given else 0


def _on_meta(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

"""Follows each pointer back to its parameter, and shows a watcher every access before it is made."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from kernelsight.sanitizer.memory import extent
from kernelsight.sanitizer.numerics import handle_of
from kernelsight.sanitizer.watching import REPLACED, Access, Inconclusive, Launch, Patches, Watcher


def kernel_value(name: str, value: Any, kind: Any) -> object:
    """An argument as the kernel sees it. `kind` is its type as Triton's binder names it."""
    if isinstance(value, torch.Tensor):
        dtype = tl.str_to_ty(kind, None)
        dtype.origin = name, value  # Pointer arithmetic hands the type on.
        return tl.tensor(handle_of([value.data_ptr()], dtype), dtype)
    if isinstance(value, int | float) and kind != "constexpr":
        dtype = tl.str_to_ty(kind, None)
        return tl.tensor(handle_of([value], dtype), dtype)
    return value if kind == "constexpr" else interpreter._implicit_cvt(value)


def lanes_outside(tensor: torch.Tensor, addresses: np.ndarray) -> np.ndarray:
    """Which addresses are those of no element: beyond the tensor, or in the gaps of a view."""
    offsets = (addresses - np.uint64(tensor.data_ptr())).astype(np.int64) // tensor.itemsize
    outside = (offsets < 0) | (offsets >= extent(tensor.shape, tensor.stride()))
    axes = sorted((step, n) for step, n in zip(tensor.stride(), tensor.shape, strict=True) if step and n > 1)
    for step, length in reversed(axes):
        offsets = offsets - np.minimum(offsets // step, length - 1) * step
    return np.asarray(outside | (offsets != 0))


def record_accesses(launch: Launch, watcher: Watcher, patches: Patches) -> None:
    watched = launch.arguments.get(watcher.parameter)  # Two parameters may be one tensor.

    def checked(kind: str, pointers: Any, mask: Any, values: Any = None) -> Any:
        if not hasattr(pointers.dtype, "origin"):
            raise Inconclusive(f"a pointer comes from no tensor argument {launch.place()}")
        name, tensor = pointers.dtype.origin
        active = np.broadcast_to(mask.data, pointers.data.shape).astype(bool)
        outside = active & lanes_outside(tensor, pointers.data)
        if watcher.watches(launch) and (watched is tensor or not torch.is_tensor(watched)):
            watcher.accessed(launch, Access(kind, name, tensor, pointers, active, outside, values))
        if outside.any():  # Only what lies beyond the storage could harm this process.
            storage = tensor.untyped_storage()
            inside = pointers.data - np.uint64(storage.data_ptr()) < storage.nbytes()
            if (active & ~inside).any():
                REPLACED[f"accesses of {launch.name} beyond `{name}`, by none"] = None
            active = active & inside
        return interpreter.TensorHandle(active, tl.int1)

    def load(real: Callable[..., object], pointers: Any, mask: Any, *rest: object, **named: object) -> object:
        return real(pointers, checked("load", pointers, mask), *rest, **named)

    def store(real: Callable[..., object], pointers: Any, values: Any, mask: Any, *rest: object) -> object:
        return real(pointers, values, checked("store", pointers, mask, values), *rest)

    def atomic(
        real: Callable[..., object], op: object, pointers: Any, values: Any, mask: Any, *rest: object
    ) -> object:
        return real(op, pointers, values, checked("atomic", pointers, mask, values), *rest)

    def swap(real: Callable[..., object], pointers: Any, *rest: object) -> object:
        if not checked("atomic", pointers, handle_of([True], tl.int1)).data.all():
            raise Inconclusive(f"a compare-and-swap leaves its tensor {launch.place()}")
        return real(pointers, *rest)

    def cast(real: Callable[..., Any], source: Any, to: Any) -> object:
        result = real(source, to)
        if hasattr(source.dtype, "origin") and to.scalar.is_ptr():
            result.dtype = tl.pointer_type(to.scalar.element_ty)
            result.dtype.origin = source.dtype.origin
        return result

    wrappers = {"masked_load": load, "masked_store": store, "atomic_rmw": atomic, "atomic_cas": swap}
    for name, wrapper in {**wrappers, "bitcast": cast}.items():
        patches.wrap(interpreter.interpreter_builder, f"create_{name}", wrapper)  # type: ignore[arg-type]

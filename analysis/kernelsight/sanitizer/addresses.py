"""Watchers of addresses: accesses outside a tensor, offsets that wrap, and races."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from kernelsight.sanitizer.watching import Access, Launch, Observed, Patches, Watcher, first_lane


class StrayAccesses(Watcher):
    def accessed(self, launch: Launch, access: Access) -> None:
        if access.outside.any():
            lane = first_lane(access.outside)
            raise Observed(
                f"lane {lane} of a {access.kind} is at offset {access.offset(access.pointers.data[lane])}, "
                f"outside `{access.parameter}` of shape {list(access.tensor.shape)}, {launch.place()}"
            )


class Wraps(Watcher):
    """Repeats integer arithmetic in 64 bits, and compares the addresses that come of the two."""

    def instrument(self, launch: Launch, patches: Patches) -> None:
        def widened(value: Any) -> Any:
            if not isinstance(value, interpreter.TensorHandle):
                return value
            is_narrow = value.data.dtype == np.int32
            plain = interpreter.TensorHandle(value.data.astype(np.int64), tl.int64) if is_narrow else value
            return value.attr.get("wide", plain)

        def twice(operation: Callable[..., Any], *args: object) -> Any:
            result = operation(*args)
            if result.data.dtype.kind in "iu" and result.data.itemsize >= 4:
                wide = operation(*map(widened, args))
                if not np.array_equal(wide.data, result.data):
                    result.attr["wide"] = wide
            return result

        def cast(operation: Callable[..., Any], source: Any, *rest: object) -> Any:
            result = operation(source, *rest)
            if result.data.dtype.kind == "i" and not np.array_equal(widened(source).data, result.data):
                result.attr["wide"] = widened(source)
            return result

        names = (
            "add sub mul shl sdiv srem minsi maxsi select addptr splat broadcast expand_dims reshape trans"
        )
        for name in names.split():
            patches.wrap(interpreter.interpreter_builder, f"create_{name}", twice)
        patches.wrap(interpreter.interpreter_builder, "create_int_cast", cast)

    def accessed(self, launch: Launch, access: Access) -> None:
        meant = access.pointers.attr.get("wide", access.pointers).data
        if (wrong := access.active & (meant != access.pointers.data)).any():
            lane = first_lane(wrong)
            raise Observed(
                f"offset {access.offset(meant[lane])} into `{access.parameter}` wraps to "
                f"{access.offset(access.pointers.data[lane])} for lane {lane} {launch.place()}"
            )


class Races(Watcher):
    """Programs that store the same value to an address do not race."""

    def instrument(self, launch: Launch, patches: Patches) -> None:
        self.written: dict[int, tuple[tuple[int, ...], object]] = {}
        self.read: dict[int, tuple[int, ...]] = {}

    def accessed(self, launch: Launch, access: Access) -> None:
        if access.kind == "atomic":
            return
        me, is_store = launch.program, access.kind == "store"
        addresses = access.pointers.data[access.active].tolist()
        values = np.broadcast_to(access.values.data if is_store else 0, access.active.shape)[access.active]
        for address, value in zip(addresses, values.tolist(), strict=True):
            writer, held = self.written.get(address, (me, None))
            if writer != me and not (is_store and held == value):
                other = f"program {writer} writes"
            elif is_store and self.read.get(address, me) != me:
                other = f"program {self.read[address]} reads"
            else:
                if is_store:
                    self.written[address] = me, value
                else:
                    self.read.setdefault(address, me)
                continue
            raise Observed(
                f"{other} offset {access.offset(address)} of `{access.parameter}`, "
                f"and nothing orders that with the {access.kind} {launch.place()}"
            )

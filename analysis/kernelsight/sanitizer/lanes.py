"""Watchers of the values in lanes: padding that reaches a result, and sums that are kept in a half type."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from kernelsight.sanitizer.numerics import handle_of, numbers_of
from kernelsight.sanitizer.watching import Access, Launch, Observed, Patches, Watcher, first_lane


def _padding_of(handle: Any) -> np.ndarray:
    return np.broadcast_to(handle.attr.get("padding", False), handle.data.shape)


def _marked(handle: Any, lanes: np.ndarray | np.bool_) -> Any:
    handle.attr["padding"] = np.broadcast_to(lanes, handle.data.shape)
    return handle


class Padding(Watcher):
    """Follows masked lanes, and repeats each reduction and dot without them."""

    needs_values = True

    def instrument(self, launch: Launch, patches: Patches) -> None:
        def load(
            real: Callable[..., Any], pointers: Any, mask: Any, other: Any, *rest: Any, **named: Any
        ) -> Any:
            if other is None:
                dtype = pointers.get_element_ty()  # Such a lane is undefined, so it may hold anything.
                other = handle_of(np.full(pointers.data.shape, np.nan if dtype.is_floating() else 77), dtype)
            return _marked(real(pointers, mask, other, *rest, **named), ~mask.data.astype(bool))

        def lanewise(real: Callable[..., Any], *args: Any) -> Any:
            result, lanes = real(*args), np.array(False)
            for handle in (arg for arg in args if isinstance(arg, interpreter.TensorHandle)):
                lanes = lanes | _padding_of(handle)
            return _marked(result, lanes)

        def select(real: Callable[..., Any], test: Any, a: Any, b: Any) -> Any:
            return _marked(real(test, a, b), np.where(test.data, _padding_of(a), _padding_of(b)))

        def moved(real: Callable[..., Any], handle: Any, *rest: object) -> Any:
            lanes = interpreter.TensorHandle(_padding_of(handle), tl.int1)
            return _marked(real(handle, *rest), real(lanes, *rest).data)

        def require_close(held: np.ndarray, meant: np.ndarray, counted: Any, what: str) -> None:
            if (wrong := counted & ~np.isclose(held, meant, 1e-3, 1e-6) & ~np.isnan(meant)).any():
                at = first_lane(wrong)
                raise Observed(
                    f"{what} is {held[at]:.6g} with padding, {meant[at]:.6g} without, {launch.place()}"
                )

        def reduction(real: Callable[..., Any], op: Any, blocks: Any) -> Any:
            results, name = real(op, blocks), op.combine_fn.__name__
            lanes, numbers = _padding_of(blocks[0].handle), numbers_of(blocks[0].handle).astype(float)
            folds: dict[str, Any] = {"sum": (np.sum, 0), "max": (np.max, -np.inf), "min": (np.min, np.inf)}
            if kind := next((kind for kind in folds if kind in name), None):
                fold, neutral = folds[kind]
                meant = fold(np.where(lanes, neutral, numbers), op.axis, keepdims=True)
                counted = ~lanes.all(op.axis, keepdims=True)
                require_close(fold(numbers, op.axis, keepdims=True), meant, counted, f"a {kind}")
            return results

        def dot(real: Callable[..., Any], a: Any, b: Any, *rest: object) -> Any:
            left, right = numbers_of(a).astype(float), numbers_of(b).astype(float)
            idle = _padding_of(a).all(-1, keepdims=True) | _padding_of(b).all(-2, keepdims=True)
            meant = np.where(_padding_of(a), 0, left) @ np.where(_padding_of(b), 0, right)
            require_close(left @ right, meant, ~idle, "a dot")
            return _marked(real(a, b, *rest), idle)

        builder = interpreter.interpreter_builder
        for name in ("binary_op", "unary_op", "cast_impl", "create_fp_to_fp", "create_fabs", "create_fma"):
            patches.wrap(builder, name, lanewise)
        for name in ("broadcast", "expand_dims", "reshape", "trans"):
            patches.wrap(builder, f"create_{name}", moved)
        patches.wrap(builder, "create_masked_load", load)
        patches.wrap(builder, "create_select", select)
        patches.wrap(builder, "create_dot", dot)
        patches.wrap(interpreter.ReduceOps, "apply_impl", reduction)

    def accessed(self, launch: Launch, access: Access) -> None:
        if access.values is not None:
            undefined = access.active & _padding_of(access.values) & np.isnan(numbers_of(access.values))
            if undefined.any():
                raise Observed(f"the undefined lane {first_lane(undefined)} is stored {launch.place()}")


def _is_half(handle: Any) -> bool:
    return handle.dtype.scalar.name in ("fp16", "bf16")


class HalfSums(Watcher):
    """A sum is rounded to a half type, and comes back to the addition that made it.

    A value's "sums" are the additions behind it, and "rounded" those whose result has been in a half type.
    """

    needs_values = True

    def instrument(self, launch: Launch, patches: Patches) -> None:
        self.stored: dict[int, frozenset[str]] = {}
        self.added: set[int] = set()

        def derived(real: Callable[..., Any], *args: Any, place: str = "") -> Any:
            result, terms = real(*args), [a for a in args if isinstance(a, interpreter.TensorHandle)]
            terms = terms[2:] if place and len(terms) == 3 else terms  # A dot adds to its third operand.
            sums, rounded = (
                frozenset().union(*(t.attr.get(k, ()) for t in terms)) for k in ("sums", "rounded")
            )
            if place in rounded:
                raise Observed(f"a sum that was rounded to a half type is added to again {place}")
            sums |= {place} - {""}
            result.attr |= {"sums": sums, "rounded": sums if _is_half(result) else rounded}
            return result

        def load(real: Callable[..., Any], pointers: Any, *rest: object, **named: object) -> Any:
            result, held = (
                real(pointers, *rest, **named),
                map(self.stored.get, pointers.data.ravel().tolist()),
            )
            result.attr |= dict.fromkeys(("sums", "rounded"), next(filter(None, held), ()))
            return result

        def reduction(real: Callable[..., Any], op: Any, block: Any) -> Any:
            if not isinstance(block, tuple) and "sum" in op.combine_fn.__name__ and _is_half(block.handle):
                raise Observed(
                    f"{block.handle.data.size} values are summed in {block.dtype} {launch.place()}"
                )
            return real(op, block)

        builder = interpreter.interpreter_builder
        for name in ("create_fadd", "create_fsub", "create_dot"):
            patches.wrap(builder, name, lambda real, *args: derived(real, *args, place=launch.place()))
        for name in ("cast_impl", "create_fmul", "create_select", "create_splat", "create_broadcast"):
            patches.wrap(builder, name, derived)
        patches.wrap(builder, "create_masked_load", load)
        patches.wrap(interpreter.ReduceScanOpInterface, "apply", reduction)

    def accessed(self, launch: Launch, access: Access) -> None:
        addresses = access.pointers.data[access.active].tolist()
        if access.kind == "store":
            self.stored |= dict.fromkeys(addresses, access.values.attr.get("rounded", frozenset()))
        elif access.kind == "atomic" and access.values is not None and _is_half(access.values):
            if not self.added.isdisjoint(addresses):
                raise Observed(f"`{access.parameter}` keeps a sum in {access.tensor.dtype} {launch.place()}")
            self.added.update(addresses)

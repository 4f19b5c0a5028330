"""Watchers of results: those that follow a layout or unwritten memory, and those that are not finite."""

import numpy as np
import torch

from kernelsight.sanitizer.numerics import numbers_of
from kernelsight.sanitizer.watching import Access, Call, Launch, Observed, Run, Watcher, first_lane


def require_same(first: dict[str, torch.Tensor], second: dict[str, torch.Tensor], change: str) -> None:
    for name in first:
        if name not in second or first[name].shape != second[name].shape:
            raise Observed(f"{name} has another shape {change}")
        a, b = first[name].double(), second[name].double()
        # The host may add in another order, which moves the last bits.
        slack = max(1e-4, 4 * torch.finfo(first[name].dtype).eps) if first[name].is_floating_point() else 0
        scale = float(a.nan_to_num(0, 0, 0).abs().mean()) if a.numel() else 0
        if (differs := ~torch.isclose(a, b, slack, slack * scale, equal_nan=True)).any():
            at = first_lane(differs.numpy())
            raise Observed(f"{name} at {list(at)} is {a[at]:.6g}, but {b[at]:.6g} {change}")


class Layouts(Watcher):
    needs_values = True

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            require_same(
                run(call, layout="dense"), run(call, layout="strided"), "for a view of the same values"
            )


class UnwrittenMemory(Watcher):
    needs_values = True

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            require_same(run(call), run(call, poisoned=True), "if empty tensors start with other contents")


class NonFiniteResults(Watcher):
    """Minus infinity does not count: it is the logarithm of an empty sum, and a masked score."""

    needs_values = True

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            for name, tensor in run(call).items():
                if (wrong := ~(tensor.double() < np.inf)).any():
                    at = first_lane(wrong.numpy())
                    raise Observed(f"{name} at {list(at)} is {float(tensor[at])}")

    def accessed(self, launch: Launch, access: Access) -> None:
        if access.values is not None and (wrong := access.active & np.isnan(numbers_of(access.values))).any():
            raise Observed(f"lane {first_lane(wrong)} writes NaN to `{access.parameter}` {launch.place()}")

"""Seeded tensors for a call."""

from collections.abc import Sequence

import torch

from kernelsight.sanitizer.device import DEVICES
from kernelsight.sanitizer.memory import HUGE, extent, unallocated


class InputMaker:
    """Makes the tensors of one call, and keeps them. With `dense`, views become their contiguous copies."""

    def __init__(self, dense: bool = False) -> None:
        self.dense = dense
        self.made: list[torch.Tensor] = []
        self.has_views = False
        self.jittered = False
        """Whether floats are moved by about one unit in their last place."""

    def __call__(
        self,
        shape: Sequence[int],
        dtype: torch.dtype,
        strides: Sequence[int] | None = None,
        contents: str = "random",
        limit: int = 0,
        values: Sequence[float] = (),
        requires_grad: bool = False,
    ) -> torch.Tensor:
        with torch._C.DisableTorchFunction():
            self.has_views |= strides is not None
            strides = strides or torch.empty(shape, device="meta").stride()
            count = extent(shape, strides)
            if count > HUGE:
                tensor = unallocated(shape, strides, dtype)
            else:
                generator = torch.Generator().manual_seed(len(self.made))
                tensor = _contents(count, dtype, contents, limit, generator)
                if self.jittered and dtype.is_floating_point:
                    tensor = tensor * (1 + torch.finfo(dtype).eps * torch.randn(count, generator=generator))
                tensor = tensor.to(dtype).as_strided(shape, strides).detach()
            if contents == "listed":
                tensor.copy_(torch.tensor(values, dtype=torch.float64).reshape(shape))
            tensor = tensor.contiguous() if self.dense else tensor
            tensor.untyped_storage().placed_on = DEVICES.inputs
            self.made.append(tensor.requires_grad_(requires_grad and dtype.is_floating_point))
            return tensor


def _contents(count: int, dtype: torch.dtype, kind: str, limit: int, seeded: torch.Generator) -> torch.Tensor:
    if kind == "zero":
        return torch.zeros(count)
    if kind == "indices" or not dtype.is_floating_point:
        drawn = torch.randint(max(1, limit if kind == "indices" else 2), (count,), generator=seeded)
        drawn[:1] = drawn[-1:] = max(0, limit - 1)  # The highest index is the likeliest to show a fault.
        return drawn
    if kind == "large":  # Up to 3,000, so that `exp` overflows even after a division.
        drawn = 100 * 30 ** torch.rand(count, generator=seeded)
        drawn[:1] = 3000
        return drawn
    if kind == "very negative":  # Falling, they also pass for running sums of log decays.
        return (-100.0 * torch.arange(1, count + 1)).clamp(min=torch.finfo(dtype).min)
    return torch.randn(count, generator=seeded)

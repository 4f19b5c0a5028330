"""How far a right result may lie from the exact one: as far as rounding moves it, in this very case."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from kernelsight.sanitizer.watching import first_lane

# 128 units of float32's last place: room for a long sum taken one term at a time, and for fast `exp`.
_LEAST_ROUNDING = 2.0**-16
# Formulas such as `2 * sigmoid(2 * x) - 1` round beside 1, however small their result is.
_LEAST_ERROR = 2e-6
_MARGIN = 4
# These only pick or move values. Autograd finds the picked one again by equality.
_EXACT_OPERATORS = frozenset(
    "_to_copy copy clone cat stack where masked_fill index index_select gather embedding constant_pad_nd "  # noqa: SIM905
    "amax amin aminmax max min maximum minimum median clamp clamp_min clamp_max abs neg relu sign sgn "
    "eq ne lt le gt ge argmax argmin flip roll repeat tril triu _unsafe_view _local_scalar_dense".split()
)


def rounding_of(dtypes: Iterable[torch.dtype]) -> float:
    """The relative error of one step in the coarsest of these types. Nothing computes in 8 bits."""
    steps = [torch.finfo(dtype).eps for dtype in dtypes if dtype.is_floating_point and dtype.itemsize > 1]
    return max([_LEAST_ROUNDING, *steps])


class Noise:
    """Errors of the size of rounding. An odd sample mirrors the one before, to cross any step nearby."""

    def __init__(self, rounding: float, sample: int) -> None:
        self.rounding, self.sign = rounding, (-1) ** sample
        self.generator = torch.Generator().manual_seed(sample // 2)

    def added(self, tensor: torch.Tensor, rounding: float = 0, at_zero: float = 0) -> torch.Tensor:
        if not tensor.is_floating_point():
            return tensor
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            drawn = self.sign * (2 * torch.rand(tensor.shape, generator=self.generator).double() - 1)
            moved = tensor.double() * (1 + drawn * (rounding or self.rounding))
            return (torch.where(moved == 0, drawn * at_zero, moved) if at_zero else moved).to(tensor.dtype)


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double() if tensor.is_floating_point() else tensor


class Float64(TorchDispatchMode):
    """Computes in float64 whatever type the code asks for. With `noise`, every operand is slightly off."""

    def __init__(self, noise: Noise | None = None) -> None:
        super().__init__()
        self.noise = noise

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Importing it takes seconds.

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> object:
        kwargs, name = kwargs or {}, op.overloadpacket.__name__
        if op.is_view:
            return op(*args, **kwargs)
        asked = kwargs.get("dtype")
        args, kwargs = tree_map_only(
            torch.dtype, lambda dtype: torch.float64 if dtype.is_floating_point else dtype, (args, kwargs)
        )
        written = int(op._schema.is_mutable)
        operands = tree_map_only(torch.Tensor, _widened, args[written:])
        if self.noise and name.rstrip("_") not in _EXACT_OPERATORS:
            operands = tree_map_only(torch.Tensor, self.noise.added, operands)
        elif self.noise and name == "_to_copy" and asked and asked.is_floating_point:
            coarse = partial(self.noise.added, rounding=torch.finfo(asked).eps)
            operands = tree_map_only(torch.Tensor, coarse, operands) if asked.itemsize < 4 else operands
        result = op(*args[:written], *operands, **kwargs)
        return result if written else tree_map_only(torch.Tensor, _widened, result)


class Tolerance:
    """Holds a result against the exact one. The allowed error grows with each right answer admitted."""

    def __init__(self, found: torch.Tensor, exact: torch.Tensor, rounding: float) -> None:
        self.found, self.exact = found.double(), exact.double()
        self.limit, self.least = math.inf, torch.zeros_like(self.exact)
        if found.is_floating_point():
            kind = torch.finfo(found.dtype)
            self.limit, rounding = kind.max, max(rounding, kind.eps / 2)
            sizes = self.exact.abs().nan_to_num(0, 0)
            typical = float(sizes.median()) if sizes.numel() else 0
            self.least = rounding * (2 * sizes + typical) + max(_LEAST_ERROR, kind.tiny * kind.eps)
        # Where the reference has no answer, any will do.
        self.spread = torch.zeros_like(self.exact).masked_fill(self.exact.isnan(), math.inf)

    def _distance(self, other: torch.Tensor) -> torch.Tensor:
        """Infinity counts as the type's largest number, which is where rounding reaches it."""
        apart = (other.clamp(-self.limit, self.limit) - self.exact.clamp(-self.limit, self.limit)).abs()
        return apart.nan_to_num(math.inf, math.inf).masked_fill(other == self.exact, 0)

    def admit(self, right: torch.Tensor) -> None:
        if right.shape == self.exact.shape:
            self.spread = torch.maximum(self.spread, self._distance(right.double()))

    @property
    def allowed(self) -> torch.Tensor:
        return self.least + _MARGIN * self.spread

    def excess(self) -> tuple[tuple[int, ...], str] | None:
        """The worst element, and the same in words, unless all are within bounds."""
        distance, allowed = self._distance(self.found), self.allowed
        if not (wrong := distance > allowed).any():
            return None
        ratios = (distance / allowed).masked_fill(~wrong, 0)
        at = first_lane((ratios == ratios.max()).numpy())
        return at, (
            f"{f' at {list(at)}' * bool(at)} is {float(self.found[at]):.7g}, but the reference gives "
            f"{float(self.exact[at]):.7g}, and rounding allows an error of {float(allowed[at]):.2g} "
            f"({int(wrong.sum())} of {wrong.numel()} elements differ)"
        )

"""Holds `backward` against finite differences of `forward`."""

from dataclasses import dataclass

import torch

from kernelsight.sanitizer.comparing import (
    Comparison,
    Invocation,
    Stores,
    copy_of,
    gradients_of,
    upstream_gradient,
)
from kernelsight.sanitizer.watching import Observed, first_lane

_STEPS = (2.0**-6, 2.0**-7.5, 2.0**-9)
_RELATIVE_SLACK = 0.01


@dataclass
class _Slopes:
    """Of one result, weighted by its upstream gradient, along one input."""

    subject: Invocation
    number: int
    name: str
    result: torch.Tensor
    gradient: torch.Tensor
    stores: Stores

    def _moved(self, shift: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The result, and the shift as far as the input's type can hold it."""
        inputs = self.subject.inputs()
        start = inputs[self.name]
        moved = copy_of(start) if all(start.stride()) else start.detach().contiguous().clone()
        shift = moved.detach().add_(shift).double() - start.detach().double()
        swaps = {id(each): copy_of(each) for each in inputs.values()} | {id(start): moved}
        return self.subject.results(swaps)[self.number].detach().double(), shift

    def _change(self, after: torch.Tensor, before: torch.Tensor) -> tuple[float, float]:
        """And how much of it rounding may account for."""
        upstream, changed = upstream_gradient(after, self.number), after != before
        noise = 4 * torch.finfo(torch.float32).eps * (upstream * after)[changed].norm()
        return float((upstream * (after - before))[changed].sum()), float(noise)

    def misfit(self, direction: torch.Tensor) -> float:
        """How far `backward` is off along the direction, beyond what is allowed."""
        (after, up), (before, down) = (self._moved(side * _STEPS[1] * direction) for side in (1, -1))
        change, noise = self._change(after, before)
        terms = self.gradient * (up - down)
        return abs(change - float(terms.sum())) - noise - _RELATIVE_SLACK * float(terms.norm())

    def suspect(self) -> tuple[int, ...] | None:
        """Tries all elements at once, and follows the worse half down to one."""
        drawn = torch.rand(self.gradient.shape, generator=torch.Generator().manual_seed(0))
        direction = torch.where(drawn < 0.5, drawn - 1, drawn)
        if not self.misfit(direction) > 0:
            return None
        while (count := int(direction.count_nonzero())) > 1:
            is_early = (direction != 0).flatten().cumsum(0).view(direction.shape) <= count // 2
            direction = max(direction * is_early, direction * ~is_early, key=self.misfit)
        return first_lane((direction != 0).numpy())

    def _is_cut_off(self, at: tuple[int, ...]) -> bool:
        """Flat as `relu` is, and not as a staircase, whose gradient is passed straight through on purpose."""
        shift = torch.zeros(self.gradient.shape)
        nudged, _ = self._moved(shift + _STEPS[-1])
        shift[at] = 64
        is_flat_far = any(torch.equal(self._moved(side * shift)[0], self.result) for side in (1, -1))
        moves = (nudged - self.result).abs()
        return is_flat_far and bool(((moves > 0) & (moves < 16 * _STEPS[-1])).double().mean() > 0.1)

    def require_fit(self, at: tuple[int, ...]) -> None:
        """Only slopes that agree, or close in as the step shrinks, count: that rules out kinks and noise."""
        slopes, noise = [], 0.0
        for step in (side * size for size in _STEPS for side in (1, -1)):
            shift = torch.zeros(self.gradient.shape)
            shift[at] = step
            after, shift = self._moved(shift)
            change, rounding = self._change(after, self.result)
            if not shift[at] or not abs(change) < torch.inf:
                return
            slopes.append(change / float(shift[at]))
            noise = max(noise, rounding / abs(step))
        slope, spread, claimed = (
            sum(slopes) / len(slopes),
            max(slopes) - min(slopes),
            float(self.gradient[at]),
        )
        allowed = 2 * spread + noise + _RELATIVE_SLACK * (abs(slope) + float(self.gradient.abs().nanmedian()))
        is_smooth = spread < 0.1 * abs(slope) or max(slopes[2:]) - min(slopes[2:]) < spread / 2 < 0.02
        if abs(claimed - slope) > allowed + 1e-4 and (is_smooth if any(slopes) else self._is_cut_off(at)):
            raise Observed(
                f"the gradient of `{self.name}` at {list(at)} is {claimed:.6g}, but finite differences give "
                f"{slope:.6g}, and allow an error of {allowed + 1e-4:.2g}",
                "wrong gradient",
                self.stores.last_to(self.gradient, at),
            )


class FiniteDifferences(Comparison):
    """Half types are passed over, since their rounding drowns a small step."""

    def compare(self, subject: Invocation, backward: bool) -> None:
        inputs = subject.inputs()
        if not backward or any(t.is_floating_point() and t.itemsize < 4 for t in inputs.values()):
            return
        number, count = 0, 1
        while number < count:
            copies = {name: copy_of(tensor) for name, tensor in inputs.items()}
            results = subject.results({id(inputs[name]): copy for name, copy in copies.items()})
            count = len(results)
            if results and results[number].requires_grad and results[number].itemsize >= 4:
                result = results[number].detach().to(torch.float64, copy=True)
                with self.recording() as stores:
                    gradients = gradients_of({number: results[number]}, copies)
                for name, gradient in gradients.items():
                    # Results after the first are often statistics, which `backward` is not meant to follow.
                    if gradient.numel() and (number == 0 or gradient.any()):
                        _check_slopes(_Slopes(subject, number, name, result, gradient, stores))
            number += 1


def _check_slopes(slopes: _Slopes) -> None:
    try:
        if (at := slopes.suspect()) is not None:
            slopes.require_fit(at)
    except (AssertionError, ValueError):
        return  # The step left the values that the launcher admits.

"""Makes calls under a watcher, and says what came of them."""

import dis
import sys
import traceback
from collections.abc import Callable
from functools import partial

import torch

from kernelsight.sanitizer.device import DEVICES, Placement
from kernelsight.sanitizer.inputs import InputMaker
from kernelsight.sanitizer.launching import intercept_launches
from kernelsight.sanitizer.memory import Allocation
from kernelsight.sanitizer.watching import (
    REPLACED,
    Call,
    Inconclusive,
    Observed,
    Patches,
    Watcher,
    tensors_in,
)

_LIBRARIES = {"torch", "triton", "numpy", "einops", *sys.stdlib_module_names} - {"__main__"}


def run_call(
    call: Callable[[InputMaker], object], backward: bool, layout: str = "as given", poisoned: bool = False
) -> dict[str, torch.Tensor]:
    """All that the caller can see afterwards, by name: results, inputs and gradients.

    A `layout` of "strided" makes sure of a view, and "dense" gives the same values with none.
    """
    torch.manual_seed(0)
    make = InputMaker(dense=layout == "dense")
    with Allocation(poisoned), Placement():
        seen = tensors_in(call(make), "the result")
        inputs = {f"tensor argument {number}": each for number, each in enumerate(make.made, 1)}
        if backward and (roots := [each for each in seen.values() if each.requires_grad]):
            # Unless an input is the view, the gradients are: autograd promises them no layout.
            step = 1 if make.has_views or layout == "as given" else 2
            gradients = tuple(_gradient(make, root, step) for root in roots)
            # `torch.autograd.backward` would run with the placement of tensors switched off.
            torch.autograd.graph._engine_run_backward(tuple(roots), gradients, False, False, (), True, True)
            seen |= {f"the gradient of {name}": t.grad for name, t in inputs.items() if t.grad is not None}
    return {name: each.detach() for name, each in (seen | inputs).items()}


def _gradient(make: InputMaker, result: torch.Tensor, step: int) -> torch.Tensor:
    strides = [step * stride for stride in torch.empty(result.shape).stride()]
    return make(result.shape, result.dtype, strides)


def built(constructor: Callable[[], object]) -> object:
    """An object whose tensors lie where the inputs do, as they would after `.cuda()`."""
    with Patches() as patches:
        patches.set(DEVICES, "default", DEVICES.inputs)
        return constructor()


def causes_of(error: BaseException | None) -> list[BaseException]:
    return [error, *causes_of(error.__cause__)] if error else []


def is_refusal(error: BaseException) -> bool:
    """Whether the code under watch turned the call down, with an assert or a `raise` of its own."""
    if any(type(cause).__name__ == "CompileTimeAssertionFailure" for cause in causes_of(error)):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or last.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        return False
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    # A placeholder for code that could not load raises whatever it is given.
    branches = any("JUMP" in step.opname for step in dis.get_instructions(code))
    is_placeholder = isinstance(error, NotImplementedError) and not branches
    return is_raised and not is_placeholder and not isinstance(error, ImportError)


def outcome_of(watcher: Watcher, calls: list[Call], backward: bool = False) -> BaseException | None:
    """What ends the calls under the watcher, if anything does."""
    try:
        with Patches() as patches:
            intercept_launches(watcher, patches)
            watcher.examine(partial(run_call, backward=backward), calls)
    except (Observed, Inconclusive, Exception) as ending:
        return ending
    return None


def verdict_on(watcher: Watcher, calls: list[Call], backward: bool = False) -> tuple[int, str]:
    """1 if the fault shows, 0 if it does not, and 2 if that cannot be told; and why."""
    error = outcome_of(watcher, calls, backward)
    if isinstance(error, Observed | Inconclusive):
        return 1 if isinstance(error, Observed) else 2, str(error)
    if isinstance(error, Exception):
        root = causes_of(error)[-1]
        summary = f"{type(root).__name__}: {getattr(root, 'error_message', None) or root}"
        if watcher.explains(error):
            return 1, summary
        if is_refusal(error):
            return 0, f"the code refuses the call, with {summary}"
        traceback.print_exception(error)
        return 2, f"the call fails in another way, with {summary}"
    if watcher.kernel and not watcher.launches:
        return 2, f"the call does not launch {watcher.kernel}"
    return 0, "the call runs, and the fault does not show"


def replay(finding: str, watcher: Watcher, calls: list[Call], backward: bool = False) -> int:
    status, why = verdict_on(watcher, calls, backward)
    print("Replaced:", "; ".join(REPLACED))
    print([f"Passed: {why}", f"reproduced: {finding}\n  {why}", f"Could not tell: {why}"][status])
    return status

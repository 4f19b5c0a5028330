"""Holds a launcher's results and gradients against those of a reference."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import torch

from kernelsight.sanitizer.comparing import (
    COMPARISON,
    Comparison,
    Invocation,
    Tensors,
    copy_of,
    gradients_of,
    is_autograd_function,
    signature_of,
)
from kernelsight.sanitizer.running import built
from kernelsight.sanitizer.tolerances import Float64, Noise, Tolerance, rounding_of
from kernelsight.sanitizer.watching import Call, Inconclusive, Observed, Run

_NOISY_RUNS = 10
_NOISY_HALF_RUNS = 24  # Here the noise is barely larger than real rounding.
_NOISY_LAUNCHES = 4
_WRONG = "wrong result"
_GRADIENT = "the gradient of "


class ReferenceRefuses(Inconclusive):
    """The reference fails on this input, which therefore says nothing of the subject."""


class UnfitReference(Inconclusive):
    """The reference cannot be held against the subject, whatever the input."""


def _matched(subject: Invocation, reference: Callable[..., object]) -> Invocation:
    """The reference's call. Names that both have go together, and the rest by position."""
    own, signature = signature_of(subject.callee), signature_of(reference)
    wanted = signature.parameters
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in own.parameters.values()) or all(
        p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in wanted.values()
    ):
        return Invocation(reference, subject.args, subject.kwargs)
    given = subject.arguments()
    values = {name: p.default for name, p in own.parameters.items() if p.default is not p.empty} | given
    chosen = {name: values[name] for name in wanted if name in values}
    spare = [name for name in given if name not in wanted]
    for position, (name, parameter) in enumerate(wanted.items()):
        if name in chosen or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        is_required = parameter.default is parameter.empty
        if name in dir(subject.module) and name not in dir(torch.nn.Module):
            chosen[name] = getattr(subject.module, name)
        elif spare and (is_required or list(own.parameters).index(spare[0]) == position):
            chosen[name] = given[spare.pop(0)]
        elif is_required:
            raise UnfitReference(f"the reference needs `{name}`, which the call does not have")
    for name in spare:
        default = own.parameters[name].default
        if isinstance(given[name], torch.Tensor) or (default is not own.empty and given[name] != default):
            raise ReferenceRefuses(f"the reference takes no `{name}`")
    bound = inspect.BoundArguments(signature, chosen)
    bound.apply_defaults()
    return Invocation(reference, bound.args, bound.kwargs)


def _shared_weights(own: Tensors, wanted: Tensors) -> Tensors:
    """The subject's weights under the reference's names: the same name, or the next of that shape."""
    spare = [tensor for name, tensor in own.items() if name not in wanted]
    shared = {}
    for name, tensor in wanted.items():
        alike = [index for index, each in enumerate(spare) if each.shape == tensor.shape]
        if name in own or alike:
            shared[name] = own[name] if name in own else spare.pop(alike[0])
        elif isinstance(tensor, torch.nn.Parameter):
            raise UnfitReference(f"the reference has a weight `{name}`, and the subject none like it")
    return shared


def _reference_call(subject: Invocation, reference: Any) -> Invocation:
    if is_autograd_function(reference):
        reference = reference.apply
    elif isinstance(reference, type):
        making = _matched(COMPARISON.construction or Invocation(lambda: None, (), {}), reference)
        reference = built(lambda: making.callee(*making.args, **making.kwargs))
    call = _matched(subject, reference)
    if call.module is not None and subject.module is not None:
        call.module.train(subject.module.training)
    call.weights = _shared_weights(subject.state(), call.state())
    return call


def _result_name(number: int, count: int) -> str:
    return "the result" if count == 1 else f"result {number}"


def _visible(results: list[torch.Tensor], inputs: Tensors) -> Tensors:
    named = {_result_name(number, len(results)): each for number, each in enumerate(results)}
    return named | {f"`{name}` after the call": each for name, each in inputs.items()}


def _unchanged(inputs: Tensors, copies: Tensors) -> Tensors:
    return {name: each for name, each in inputs.items() if torch.equal(each.double(), copies[name].double())}


def _with_gradients(results: list[torch.Tensor], inputs: Tensors, roots: list[int]) -> Tensors:
    # Copied, since `backward` may write over them.
    seen = {name: each.detach().clone() for name, each in _visible(results, inputs).items()}
    found = gradients_of({number: results[number] for number in roots}, inputs)
    return seen | {f"{_GRADIENT}`{name}`": each for name, each in found.items()}


def _run_on_copies(
    call: Invocation, inputs: Tensors, change: Callable[[torch.Tensor], torch.Tensor] = torch.clone
) -> tuple[list[torch.Tensor], Tensors]:
    copies = {name: copy_of(tensor, change) for name, tensor in inputs.items()}
    return call.results({id(inputs[name]): copy for name, copy in copies.items()}), copies


@dataclass
class _Answers:
    """The reference's answers to one call."""

    call: Invocation
    inputs: Tensors
    roots: list[int]
    is_wide: bool
    """Whether it runs in float64. Kernels do not, nor does code that insists on its types."""

    def computed(self, noise: Noise | None = None, moves_inputs: bool = False) -> Tensors:
        def change(memory: torch.Tensor) -> torch.Tensor:
            memory = memory.to(torch.float64 if self.is_wide else memory.dtype, copy=True)
            return noise.added(memory, at_zero=1e-30) if noise and moves_inputs else memory

        with Float64(noise) if self.is_wide else nullcontext():
            return _with_gradients(*_run_on_copies(self.call, self.inputs, change), self.roots)

    def noisy(self, rounding: float) -> Iterator[Tensors]:
        """Other answers that are as right. A tie or a kink settles the result, but not its gradient."""
        runs = _NOISY_RUNS if rounding == rounding_of([]) else _NOISY_HALF_RUNS
        for sample in range(runs if self.is_wide else _NOISY_LAUNCHES):
            # Noise may carry an input past an assert, or an index past its end.
            with suppress(Exception):
                yield self.computed(Noise(rounding, sample), moves_inputs=not self.is_wide)
            if self.roots and self.is_wide:
                with suppress(Exception):
                    moved = self.computed(Noise(rounding, sample), moves_inputs=True)
                    yield {name: each for name, each in moved.items() if name.startswith(_GRADIENT)}


@dataclass
class AgainstReference(Comparison):
    reference: Any = None
    """A function, an `autograd.Function`, a module, or a module's class, which is built like the subject."""

    def examine(self, run: Run, calls: list[Call]) -> None:
        refusals = []
        for call in calls:
            try:
                super().examine(run, [call])
            except ReferenceRefuses as refusal:
                refusals.append(refusal)
        if len(refusals) == len(calls):
            raise refusals[0]

    def compare(self, subject: Invocation, backward: bool) -> None:
        inputs, launches = subject.inputs(), self.launches
        call = _refusing(partial(_reference_call, subject, self.reference))
        expected, copies = _refusing(partial(_run_on_copies, call, inputs))
        has_kernels, self.launches = self.launches > launches, launches
        if not has_kernels and not torch.equal(
            torch.get_rng_state(), torch.Generator().manual_seed(0).get_state()
        ):
            raise ReferenceRefuses("the reference draws random numbers")
        ignored = _unchanged(inputs, copies)
        with self.recording() as stores:
            results, given = _run_on_copies(subject, inputs)
            _require_shapes(results, expected)
            if expected and not has_kernels:  # Such a reference may only be saving memory.
                ignored |= _unchanged(inputs, given)
            # Past an overflow or a NaN, gradients mean nothing.
            backward = backward and all(bool((each.double() < torch.inf).all()) for each in expected)
            roots = [n for n, each in enumerate(results) if each.requires_grad and expected[n].requires_grad]
            answers = _Answers(call, inputs, roots if backward else [], is_wide=not has_kernels)
            found = _with_gradients(results, given, answers.roots)
        plain = exact = _refusing(partial(_with_gradients, expected, copies, answers.roots))
        if answers.is_wide:
            with suppress(Exception):
                wide = answers.computed()
                exact = wide if all(wide[name].shape == plain[name].shape for name in plain) else plain
            answers.is_wide = exact is not plain
        rounding = rounding_of(tensor.dtype for tensor in inputs.values())
        names = [name for name in found if name in plain and name not in _visible([], ignored)]
        if not names:
            raise UnfitReference("the reference returns no tensor, and changes none")
        tolerances = {name: Tolerance(found[name], exact[name], rounding) for name in names}
        if wrong := _first_wrong(tolerances, plain, answers.noisy(rounding)):
            name, at, words = wrong
            spot = stores.last_to((found | _visible(results, given))[name], at)
            raise Observed(name + words, "wrong gradient" if name.startswith(_GRADIENT) else _WRONG, spot)


def _refusing(step: Callable[[], Any]) -> Any:
    try:
        return step()
    except Exception as error:
        raise ReferenceRefuses(
            f"the reference refuses the call, with {type(error).__name__}: {error}"
        ) from error


def _require_shapes(results: list[torch.Tensor], expected: list[torch.Tensor]) -> None:
    if len(results) != len(expected):
        raise Observed(
            f"the number of results is {len(results)}, but the reference gives {len(expected)}", _WRONG
        )
    for number, (found, wanted) in enumerate(zip(results, expected, strict=True)):
        if found.shape != wanted.shape:
            name = _result_name(number, len(results))
            raise Observed(
                f"{name} has shape {list(found.shape)}, but the reference gives {list(wanted.shape)}", _WRONG
            )


def _first_wrong(
    tolerances: dict[str, Tolerance], plain: Tensors, noisy: Iterator[Tensors]
) -> tuple[str, tuple[int, ...], str] | None:
    """Its name, the element and the words. Noisy runs are made only while something is out of bounds."""
    for right in chain([plain], noisy):
        for name in tolerances.keys() & right.keys():
            tolerances[name].admit(right[name])
        wrong = [(name, *excess) for name, each in tolerances.items() if (excess := each.excess())]
        if not wrong:
            return None
    return wrong[0]

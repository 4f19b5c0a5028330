"""What a function's decorators do to the tensors that it is given, learned by calling their wrappers."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.signals import OutOfSteps, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.functions import Function, Wrapping
from kernelsight.interpreter.stdlib.modules import UNCHANGED
from kernelsight.sizes import Kind
from kernelsight.source.queries import Reads, charge
from kernelsight.tensors.tensor import Tensor, tensor_behind, unknown_tensor

PROBE_STEPS = 1500


class Guard(NamedTuple):
    """By the names of parameters. One that is in neither set may be changed in any way."""

    dense: frozenset[str] = frozenset()
    """Made contiguous."""
    untouched: frozenset[str] = frozenset()


@LIBRARY.function(
    *(f"{owner}.amp.custom_{way}" for owner in ("torch", "torch.cuda") for way in ("fwd", "bwd"))
)
def keep_autocast(
    frame: Frame, function: Val = None, *, device_type: Val = None, cast_inputs: Val = None
) -> Val:
    """These carry the state of autocast into a backward pass, and leave tensors alone unless told to cast."""
    if cast_inputs is not None:
        raise Undecided
    return UNCHANGED if function is None else function


def guard_of(function: Function) -> Guard:
    """What all of its decorators do together."""
    dense, untouched = frozenset[str](), frozenset(function.signature.parameters)
    for wrapping in function.wrappings:
        guard = _guard(wrapping)
        dense, untouched = dense | guard.dense, untouched & guard.untouched
    return Guard(dense, untouched)


def behind_guards(frame: Frame, function: Function, values: dict[str, Val]) -> dict[str, Val]:
    """The values that the body sees, given those that the caller passed."""
    if not any(isinstance(value, Tensor | Opaque | Choice) for value in values.values()):
        return values
    guard, passed = guard_of(function), dict(values)
    for name, value in values.items():
        if name in guard.dense:
            passed[name] = _dense(narrow(value, frame.facts))
        elif name not in guard.untouched and isinstance(value, Tensor) and value.contiguous is False:
            passed[name] = _like(value, contiguous=None)
    return passed


def _like(tensor: Tensor, contiguous: bool | None) -> Tensor:
    is_copy = contiguous and tensor.contiguous is False
    storage = None if is_copy else tensor.storage
    return Tensor(tensor.shape, tensor.dtype, contiguous=contiguous, storage=storage, name=tensor.name)


def _dense(value: Val) -> Val:
    if type(value) is Choice:
        return Choice(value.condition, _dense(value.then), _dense(value.otherwise), value.merger)
    if isinstance(value, Tensor) and not value.contiguous:
        return _like(value, contiguous=True)
    if isinstance(value, Opaque) and value.kind is Kind.INPUT and not value.scalar:
        # It may be None or a number, so it has to stay the same unknown. Only this entry knows it.
        tensor_behind(value).contiguous = True
    return value


def _guard(wrapping: Wrapping) -> Guard:
    if wrapping.wrapper is None:
        return Guard()
    if wrapping.probed is None:
        reads = Reads(wrapping.inner.module.path_text)
        definer = wrapping.inner.definer
        found = definer.run.program.quietly(definer, lambda quiet: _probe(quiet, wrapping), reads)
        wrapping.probed = found, reads
    found, reads = wrapping.probed
    charge(reads)
    return found if isinstance(found, Guard) else Guard()


def _probe(frame: Frame, wrapping: Wrapping) -> Guard:
    """Call the wrapper with a tensor for each parameter, and see what arrives."""
    run, signature = frame.run, wrapping.inner.signature
    given = {name: unknown_tensor() for name in signature.parameters}
    arrivals: list[dict[str, Val]] = []

    def intercept(frame: Frame, callee: Val, arguments: Arguments) -> Val:
        if callee is not wrapping.inner:
            return NotImplemented
        bound = signature.bind(arguments).values
        arrivals.append({name: frame.force(value) for name, value in bound.items()})
        return Opaque()

    run.hooks, run.on_call = copy(run.hooks), None
    run.hooks.call = [intercept, *run.hooks.call]
    run.policy, run.steps = replace(run.policy, abandons_helpers=False), PROBE_STEPS
    keywords = {name: tensor for name, tensor in given.items() if name not in signature.positional}
    with suppress(OutOfSteps):
        call(frame, wrapping.wrapper, Arguments([given[name] for name in signature.positional], keywords))
    if not arrivals:
        return Guard()
    dense = (name for name in given if all(_is_dense(each.get(name)) for each in arrivals))
    untouched = (name for name in given if all(each.get(name) is given[name] for each in arrivals))
    return Guard(frozenset(dense), frozenset(untouched))


def _is_dense(value: Val) -> bool:
    return isinstance(value, Tensor) and value.contiguous is True

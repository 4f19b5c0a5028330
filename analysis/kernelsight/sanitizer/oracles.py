"""Every oracle that needs no reference, in one watcher.

A call runs once as it is given, and once with everything changed that must not matter. Only if the
results differ is each change tried alone.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
import triton
from triton.runtime import interpreter

from kernelsight.sanitizer.accesses import lanes_outside
from kernelsight.sanitizer.conflicts import Conflicts, changed_lanes, held_at
from kernelsight.sanitizer.inputs import InputMaker
from kernelsight.sanitizer.numerics import handle_of, numbers_of
from kernelsight.sanitizer.overwrites import writes_inputs
from kernelsight.sanitizer.running import causes_of, is_refusal
from kernelsight.sanitizer.watching import (
    REACHED,
    STATEMENTS,
    Access,
    Call,
    Inconclusive,
    Launch,
    Observed,
    Patches,
    Run,
    Spot,
    Watcher,
    first_lane,
    tensors_in,
)
from kernelsight.sanitizer.widening import widen_arithmetic

__all__ = ["Oracles", "unreached_lines", "writes_inputs"]

_MOST_CONFIGS = 4
_LANE_FILL = 77.0
"""Finite even under `exp`, so that a lane which is multiplied by zero does no harm."""


@dataclass(frozen=True)
class Conditions:
    """What a run is free to differ in."""

    poisoned: bool = False
    filled: frozenset[tuple[str, int]] = frozenset()
    """The loads, by file and line, whose undefined lanes hold something other than zero."""
    reversed_kernels: frozenset[str] = frozenset()
    config: int = 0
    dense: bool = False
    jittered: bool = False
    masked_gap: float | None = None
    """With one, arithmetic is wide."""


@dataclass
class Record:
    """What one run did."""

    conditions: Conditions
    make: InputMaker = field(default_factory=InputMaker)
    results: dict[str, torch.Tensor] = field(default_factory=dict)
    conflicts: list[Conflicts] = field(default_factory=list)
    undefined: dict[tuple[str, int], Spot] = field(default_factory=dict)
    configs: list[str] = field(default_factory=list)
    config_count: int = 1
    overwritten: dict[int, Spot] = field(default_factory=dict)
    """By the number of the input."""
    spots: dict[str, Spot] = field(default_factory=dict)
    """The likeliest place for each kind of fault."""
    is_random: bool = False

    def input_number(self, tensor: torch.Tensor) -> int | None:
        storages = [each.untyped_storage().data_ptr() for each in self.make.made]
        address = tensor.untyped_storage().data_ptr()
        return storages.index(address) if address in storages else None


@dataclass
class Oracles(Watcher):
    """With `overwrites`, the entry may write to its inputs. With `only`, other kinds are passed over."""

    overwrites: bool = False
    only: str = ""
    needs_values = True

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            self.run, self.call = run, call
            first = self._recorded(Conditions())
            for oracle in (self._varying, self._not_finite, self._overwritten):
                for fault in oracle(first):
                    self._report(fault)

    def _report(self, fault: Observed) -> None:
        if self.only in ("", fault.kind):
            raise fault

    def _recorded(self, conditions: Conditions) -> Record:
        record = self.record = Record(conditions)

        def call(make: InputMaker) -> object:
            record.make, make.jittered = make, conditions.jittered
            return self.call(make)

        layout = "dense" if conditions.dense else "strided"
        try:
            record.results = self.run(call, layout=layout, poisoned=conditions.poisoned)
        except triton.CompilationError as error:
            if not is_refusal(error):
                self._report(_refusal(error, record.spots["launch"]))
            raise
        return record

    def _attempt(self, conditions: Conditions, is_quiet: bool = False) -> Record | None:
        """None if the call does not run so. A quiet run only serves to judge another."""
        try:
            return self._recorded(conditions)
        except (Exception, Inconclusive):
            return None
        except Observed:
            if is_quiet:
                return None
            raise

    def _varying(self, first: Record) -> Iterator[Observed]:
        races = {each.launch.name: each.first for each in reversed(first.conflicts) if each.first}
        # Random numbers follow a lane's offset, and so the block's size and the strides.
        configs = range(1, 1 if first.is_random else first.config_count)
        dense = not first.is_random
        together = Conditions(True, frozenset(first.undefined), frozenset(races), min(len(configs), 1), dense)
        both = self._attempt(together, is_quiet=True)
        if both and not _difference(first, both):
            changes = [Conditions(config=number) for number in configs[1:]]
        else:
            changes = [Conditions(reversed_kernels=frozenset([name])) for name in races]
            changes += [Conditions(filled=frozenset([load])) for load in first.undefined]
            changes += [Conditions(poisoned=True), *(Conditions(config=number) for number in configs)]
            changes += [Conditions(dense=True)] * dense
        for change in changes:
            other = self._attempt(change)
            if other is None or not _difference(first, other):
                continue
            again = self._attempt(Conditions(), is_quiet=True)
            if again is None or _difference(first, again):  # It keeps state, or draws its own seeds.
                return
            jittered = self._attempt(Conditions(jittered=True), is_quiet=True)
            if not (differs := _difference(first, other, jittered)):
                continue
            if change.reversed_kernels:
                race = races[min(change.reversed_kernels)]
                race.args = (f"{race}; {differs} when the programs run in reverse",)
                yield race
            else:
                kind, cause, spot = _cause(first, other)
                yield Observed(f"{differs} {cause}, {spot}", kind, spot)

    def _not_finite(self, first: Record) -> Iterator[Observed]:
        if "not finite" not in first.spots:
            return
        wrong = {name: ~tensor.double().isfinite() for name, tensor in first.results.items()}
        if not any(lanes.any() for lanes in wrong.values()):
            return
        # What depends on the difference of two infinities has no value in mathematics either.
        wide = [self._attempt(Conditions(masked_gap=gap), is_quiet=True) for gap in (0, -math.inf)]
        for name, lanes in wrong.items():
            a, b = (each.results.get(name) if each else None for each in wide)
            if a is None or b is None or not a.shape == b.shape == lanes.shape:
                continue
            if (lanes := lanes & a.double().isfinite() & torch.isclose(a.double(), b.double())).any():
                at, spot = first_lane(lanes.numpy()), first.spots["not finite"]
                got = float(first.results[name][at])
                message = f"{name} at {list(at)} is {got}, where exact arithmetic gives {float(a[at]):.6g}"
                yield Observed(f"{message}; it is first stored {spot}", "not finite", spot)

    def _overwritten(self, first: Record) -> Iterator[Observed]:
        returned = {first.input_number(t) for name, t in first.results.items() if name.startswith("the res")}
        for number, spot in first.overwritten.items() if returned and not self.overwrites else ():
            name, storage = f"tensor argument {number + 1}", first.make.made[number].untyped_storage()
            # What a conversion hands back is the input only by chance.
            is_result = number in returned and not getattr(storage, "was_converted", False)
            if name in first.results and not is_result:
                yield Observed(f"{name} is overwritten {spot}", "overwritten", spot)

    def pick(self, configs: list[triton.Config]) -> triton.Config:
        distinct = list({repr(config.kwargs): config for config in configs}.values())
        count, record = min(len(distinct), _MOST_CONFIGS), self.record
        record.config_count = max(record.config_count, count)
        chosen = distinct[record.conditions.config % count * (len(distinct) - 1) // max(count - 1, 1)]
        record.configs.append(repr(chosen.kwargs))
        self.is_tuned = count > 1
        return chosen

    is_tuned = False

    def reverses(self, launch: Launch) -> bool:
        return launch.name in self.record.conditions.reversed_kernels

    def launched(self, launch: Launch) -> None:
        spots = self.record.spots
        spots["launch"] = launch.spot()
        if self.is_tuned:
            spots.setdefault("config", launch.spot())
        if not all(tensor.is_contiguous() for tensor in tensors_in(launch.arguments).values()):
            spots.setdefault("layout", launch.spot())
        self.is_tuned = False

    def instrument(self, launch: Launch, patches: Patches) -> None:
        record, builder = self.record, interpreter.interpreter_builder

        def load(
            real: Callable[..., Any], pointers: Any, mask: Any, other: Any, *rest: Any, **named: Any
        ) -> Any:
            if other is None and not mask.data.all():
                spot, dtype = launch.spot(first_lane(mask.data == 0)), pointers.get_element_ty()
                record.undefined.setdefault((spot.path, spot.line), spot)
                if (spot.path, spot.line) in record.conditions.filled:
                    fill = _LANE_FILL if dtype.is_floating() else 1
                    other = handle_of(np.full(pointers.data.shape, fill), dtype)
            return real(pointers, mask, other, *rest, **named)

        def philox_round(real: Callable[..., Any], *args: object) -> Any:
            record.is_random = True
            return real(*args)

        patches.wrap(builder, "create_masked_load", load)
        patches.wrap(builder, "create_umulhi", philox_round)
        if record.conditions.masked_gap is not None:
            widen_arithmetic(patches, record.conditions.masked_gap)
        record.conflicts.append(Conflicts(launch))

    def accessed(self, launch: Launch, access: Access) -> None:
        record = self.record
        number = record.input_number(access.tensor)
        if access.outside.any():
            self._check_bounds(launch, access, None if number is None else record.make.made[number])
        if record.conditions.poisoned and access.kind != "store" and "unwritten" not in record.spots:
            lanes = _poisoned_lanes(access) if number is None else np.array(False)
            if lanes.any():
                record.spots["unwritten"] = launch.spot(first_lane(lanes))
        if record.conditions != Conditions():
            return
        record.conflicts[-1].note(access, is_input=number is not None)
        if access.values is None:
            return
        if (lanes := access.active & ~np.isfinite(numbers_of(access.values))).any():
            record.spots.setdefault("not finite", launch.spot(first_lane(lanes)))
        if number is not None and number not in record.overwritten:
            lanes = changed_lanes(access) if access.kind == "store" else access.active
            if lanes.any():
                record.overwritten[number] = launch.spot(first_lane(lanes))

    def _check_bounds(self, launch: Launch, access: Access, given: torch.Tensor | None) -> None:
        """A view that the launcher takes may only serve as an address, so its whole tensor counts."""
        addresses, storage = access.pointers.data, access.tensor.untyped_storage()
        if given is None:
            lanes = access.outside & (addresses - np.uint64(storage.data_ptr()) >= storage.nbytes())
        else:
            lanes = access.outside & lanes_outside(given, addresses)
        if lanes.any():
            lane, tensor = first_lane(lanes), access.tensor
            strides = "" if tensor.is_contiguous() else f" and strides {list(tensor.stride())}"
            message = (
                f"lane {lane} of a {access.kind} is at offset {access.offset(addresses[lane])}, outside "
                f"`{access.parameter}` of shape {list(tensor.shape)}{strides}, {launch.place()}"
            )
            fault = Observed(message, "stray access", launch.spot(lane))
            fault.input_number = self.record.input_number(tensor)
            self._report(fault)


def _poisoned_lanes(access: Access) -> np.ndarray:
    if not access.tensor.is_floating_point():
        return np.array(False)
    return np.asarray(access.active & np.isnan(numbers_of(held_at(access))))


def _cause(first: Record, other: Record) -> tuple[str, str, Spot]:
    """The kind, words and place of the one change that sets `other` apart."""
    change, last = other.conditions, first.spots["launch"]
    if change.filled:
        cause = "if the masked lanes of a load with no `other` are not zero"
        return "padding", cause, first.undefined[min(change.filled)]
    if change.poisoned:
        return "unwritten", "if empty tensors start with other contents", other.spots.get("unwritten", last)
    if change.dense:
        return "layout", "for contiguous tensors of the same values", first.spots.get("layout", last)
    pairs = dict.fromkeys(
        f"{b} for {a}" for a, b in zip(first.configs, other.configs, strict=False) if a != b
    )
    return "config", f"if the tuner picks {' and '.join(pairs)}", first.spots.get("config", last)


def _difference(first: Record, other: Record, jittered: Record | None = None) -> str:
    """The first that rounding does not explain. `jittered` shows how far rounding can move each result."""
    if not first.conflicts:
        return ""
    floats = [t.dtype for t in first.results.values() if t.is_floating_point()]
    coarsest = max((torch.finfo(dtype).eps for dtype in floats), default=0)
    for name, result in first.results.items():
        # An input that is only written in some layouts is the business of another oracle.
        if name not in other.results or (other.conditions.dense and name.startswith("tensor argument")):
            continue
        a, b = result.double(), other.results[name].double()
        if a.shape != b.shape or not a.numel():  # Partial sums have a row for each block.
            continue
        slack = 0.0
        if result.is_floating_point():
            slack = max(1e-3, min(8 * coarsest, 0.25)) * float(a.nan_to_num(0, 0, 0).abs().max()) + 1e-5
        if jittered and name in jittered.results and jittered.results[name].shape == a.shape:
            slack += 8 * float((jittered.results[name].double() - a).nan_to_num(0, 0, 0).abs().max())
        differs = a.isfinite() & ~((a - b).abs() <= slack)
        if other.conditions.dense:
            differs |= b.isfinite() & ~a.isfinite()
        if differs.any():
            at = first_lane(differs.numpy())
            return f"{name} at {list(at)} is {a[at]:.6g}, but {b[at]:.6g}"
    return ""


def _refusal(error: triton.CompilationError, kernel: Spot) -> Observed:
    root = causes_of(error)[-1]
    spot = replace(kernel, line=kernel.line + getattr(error.node, "lineno", 1) - 1)
    why = getattr(root, "error_message", None) or root
    return Observed(f"the compiler refuses the launch {spot}: {why}", "compile error", spot)


def unreached_lines() -> list[tuple[str, int]]:
    """The statements that have never run, of the jitted functions that have."""
    return sorted(STATEMENTS - REACHED)

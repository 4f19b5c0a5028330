"""How far a kernel reaches into each buffer, from reading it with exactly the arguments of the script."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from kernelsight.checking.explorer import Explorer
from kernelsight.interpreter.core.invocation import invoke
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.signals import Fault, OutOfSteps, Raised, Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.binding import Bound, device_values
from kernelsight.kernels.checks.walks import includes, is_index, limits_in, linear
from kernelsight.kernels.execution import Access, Execution
from kernelsight.kernels.kernel import Kernel
from kernelsight.kernels.lanes import LANES, conjuncts, rewritten, slack_of
from kernelsight.kernels.triton.dialect import TRITON
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Apply, Atom, Dim, Size, Symbol, exact_quotient, product, substitute, symbols_of
from kernelsight.sizes.arithmetic import FUNCTIONS
from kernelsight.sizes.polynomial import terms_of


@dataclass(slots=True)
class Reach:
    """`extents` has the buffers whose every offset is bounded; `touched` has all that are accessed."""

    extents: dict[str, Dim] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)
    least: int = 0
    """The elements that the other buffers need, even if all loaded indices are zero."""


def measure(
    program: Program, kernel: Kernel, values: dict[str, Val], grid: tuple[Dim, ...], scenario: Scenario
) -> Reach:
    frame = Explorer(program, kernel.function.module, record=False).start()
    execution = Execution(frame, (*grid, 1, 1)[:3], launched=True)
    device = frame.nested()
    device.context, device.node = execution, kernel.function.node
    is_whole = False
    frame.run.journal.open()
    try:
        with suppress(Fault, Undecided, Raised, OutOfSteps):
            seen = device_values(device, kernel, Bound(values, {}, {}), execution)
            invoke(device, kernel.function, seen, TRITON)
            is_whole = True
    finally:
        frame.run.journal.take_back()
    sizes = [value for value in (*values.values(), *grid) if isinstance(value, Size)]
    given = {symbol for size in sizes for symbol in symbols_of(size)}
    return _summarise(execution, scenario, given, is_whole)


def _summarise(execution: Execution, scenario: Scenario, given: set[Symbol], is_whole: bool) -> Reach:
    reach, ends = Reach(), dict[str, list[Dim]]()
    unbounded = set()
    for access in execution.accesses:
        name = access.buffer and access.buffer.name
        if not name:
            is_whole = False  # It may be any of the buffers.
            continue
        reach.touched.add(name)
        bounds = _Bounds(execution, access, scenario, given)
        last = bounds.last_offset()
        reach.least = max(reach.least, bounds.number(last) + 1)
        ends.setdefault(name, []).append(last + 1)
        if not bounds.is_proven:
            unbounded.add(name)
    for name in ends.keys() - unbounded if is_whole else ():
        reach.extents[name] = _greatest(ends[name], scenario)
    return reach


def _greatest(sizes: Iterable[Dim], scenario: Scenario) -> Dim:
    """One formula that is no less than any of them, whatever the sizes are edited to."""
    kept: list[Dim] = []
    for size in sorted(dict.fromkeys(sizes), key=lambda size: -(scenario.number(size) or 0)):
        if not any(_is_never_negative(other - size) for other in kept):
            kept.append(size)
    result = kept[0]
    for size in kept[1:]:
        result = FUNCTIONS["max"](result, size)
    return result


def _is_never_negative(size: Dim) -> bool:
    """For sizes of at least 1: what is subtracted is a number, and no more than what is added."""
    terms = terms_of(size)
    return all(factor > 0 for term, factor in terms.items() if term) and sum(terms.values()) >= 0


class _Bounds:
    """Interval arithmetic with formulas for ends. Sizes and strides are taken not to be negative."""

    def __init__(self, execution: Execution, access: Access, scenario: Scenario, given: set[Symbol]) -> None:
        self.execution, self.access, self.scenario, self.given = execution, access, scenario, given
        self.is_proven = access.offset is not None and access.shape is not None
        self.counts: Mapping[Atom, Dim] = {
            **dict(zip(execution.program_ids, execution.grid, strict=True)),
            **{loop.counter: execution.resolved(loop.trips) for loop in access.place.loops},
            **dict(zip(LANES, map(execution.resolved, reversed(access.shape or ())), strict=False)),
        }

    def number(self, size: Dim) -> int:
        return self.scenario.number(size) or 0

    def last_offset(self) -> Dim:
        offset = self.execution.resolved(self.access.offset or 0)
        truths = [rewritten(t, self.execution.resolved) for t in (self.access.mask, self.access.place.active)]
        for limit in (limit for truth in truths for limit in limits_in(truth)):
            parts = linear(offset)
            stride = parts[0].get(limit.lane, 0) if parts else 0
            is_known = symbols_of(limit.bound) <= self.given
            if is_known and self._is_positive(stride) and includes(offset, limit.start * stride):
                offset = substitute(offset, {limit.lane: limit.bound - 1 - limit.start})
        for slack in (slack_of(part) for truth in truths for part in conjuncts(truth)):
            # A test of the whole offset, as in `x + i` under `i < n`.
            if slack is not None and slack != 0 and symbols_of(offset + slack) <= self.given:
                return offset + slack
        return self.end(offset, high=True)

    def _is_positive(self, size: Dim) -> bool:
        return symbols_of(size) <= self.given and self.number(size) > 0

    def end(self, size: Dim, high: bool) -> Dim:
        if symbols_of(size) <= self.given:
            return size
        if parts := linear(size):  # Collecting each index's factor first keeps `(N - 1) * i` tight.
            factors, total = parts
            if all(symbols_of(part) <= self.given for part in (*factors.values(), total)):
                for atom, factor in factors.items():
                    total = total + factor * self._atom(atom, high == (self.number(factor) >= 0))
                return total
        terms = terms_of(size).items()
        return sum((k * product(self._atom(atom, high == (k > 0)) for atom in term) for term, k in terms), 0)

    def _atom(self, atom: Atom, high: bool) -> Dim:
        if atom.symbols <= self.given:
            return atom.size
        if not isinstance(atom, Apply):
            self.is_proven &= atom in self.counts and is_index(atom)
            return self.end(self.counts[atom], True) - 1 if high and atom in self.counts else 0
        if atom.function == "mod":
            return self.end(atom.arguments[1], True) - 1 if high else 0
        if atom.function == ("min" if high else "max"):
            for argument in atom.arguments:
                if symbols_of(argument) <= self.given:
                    return argument
        ends = [self.end(argument, high) for argument in atom.arguments]
        if atom.function in ("floordiv", "cdiv") and not self._is_positive(atom.arguments[1]):
            ends[1] = self.end(atom.arguments[1], not high)
            if self.number(ends[1]) < 1:
                return ends[0] if high else 0
        elif atom.function == "floordiv" and (whole := exact_quotient(ends[0] + 1, ends[1])) is not None:
            return whole - 1  # `(n * d - 1) // d` is `n - 1`.
        result: Dim = FUNCTIONS[atom.function](*ends)
        return result

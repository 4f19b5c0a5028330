"""The changes that may get a draft past the point where it fails. Each has a cost: likelier is cheaper."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations

from kernelsight.reproducer.layers.drafts import CALL, CONSTRUCTOR, OMITTED, Draft, Input, Slot, parts_of
from kernelsight.reproducer.layers.dry_run import Failure
from kernelsight.sizes import Dim, Symbol

# Few are ever tried, so a revised draft is made only on demand.
Revision = tuple[float, Callable[[], Draft]]

_MOST_CITED = 5
_MOST_NUMBERS = 8
_LARGEST_SIZE = 1 << 13


def revisions(draft: Draft, failure: Failure) -> Iterator[Revision]:
    yield from _other_options(draft, failure)
    if failure.lacks_value:
        return
    yield from _other_numbers(draft, failure)
    if failure.stage == CALL:
        yield from _other_axes(draft, failure)


def additions(draft: Draft) -> Iterator[Revision]:
    """What takes a draft that runs into more branches: a count that is 0, or an argument that is left out."""
    for symbol in draft.symbols(CONSTRUCTOR):
        if draft.number(symbol.size) == 0 and not draft.scenario.is_fixed(symbol):
            yield 0.5, partial(draft.with_numbers, {symbol: 2})
    for slot in draft.slots(CALL):
        if draft.value(slot) is OMITTED:
            for rank, option in enumerate(draft.options[slot][1:]):
                yield 1 + rank / 8, partial(draft.with_values, {slot: option})


def _other_options(draft: Draft, failure: Failure) -> Iterator[Revision]:
    words = set(re.findall(r"\w+", failure.line))
    for slot, options in draft.options.items():
        if len(options) == 1 or (slot.owner == CALL and failure.stage != CALL):
            continue
        value = draft.value(slot)
        cost = 2 + (slot.owner != CALL and failure.stage == CALL) - (slot.name in words)
        # Supplying what is absent cures no wrong shape, and another shape supplies nothing.
        cost += 2 * ((value is None or value is OMITTED) == (failure.rule is not None))
        alike = [other for other in draft.slots(CALL) if draft.value(other) == value]
        for rank, option in enumerate(options):
            if option is not OMITTED and option != value:
                yield cost + rank / 8, partial(draft.with_values, {slot: option})
                if isinstance(value, Input) and len(alike) > 1:
                    yield cost + rank / 8 - 0.5, partial(draft.with_values, dict.fromkeys(alike, option))


def _other_numbers(draft: Draft, failure: Failure) -> Iterator[Revision]:
    built = draft.symbols(CONSTRUCTOR)
    # The author's defaults are right more often than our guesses.
    groups = [(1.5 if symbol.default is None else 3, [symbol]) for symbol in built]
    by_number: dict[int, list[Symbol]] = {}
    for symbol in draft.symbols(CALL) if failure.stage == CALL else ():
        if symbol not in built:
            by_number.setdefault(draft.number(symbol.size), []).append(symbol)
    groups += [(0.5, symbols) for symbols in by_number.values()]
    for extra, symbols in groups:
        if not any(map(draft.scenario.is_fixed, symbols)):
            for cost, number in _likely_numbers(draft.number(symbols[0].size), failure):
                yield cost + extra, partial(draft.with_numbers, dict.fromkeys(symbols, number))


def _other_axes(draft: Draft, failure: Failure) -> Iterator[Revision]:
    """Frees an axis from the size that it shares with the layer or with other inputs."""
    users: dict[Dim, dict[Slot, None]] = {}
    for slot in draft.slots(CALL):
        for part in parts_of(draft.value(slot)):
            for size in part.shape[len(part.shape) > 2 :] if isinstance(part, Input) else ():
                users.setdefault(size, {})[slot] = None
    for size, slots in users.items():
        for cost, number in _likely_numbers(draft.number(size), failure):
            yield cost, partial(_with_axes, draft, list(slots), size, number)
            for slot in slots if len(slots) > 1 else ():
                yield cost + 0.25, partial(_with_axes, draft, [slot], size, number)


def _likely_numbers(old: int, failure: Failure) -> list[tuple[float, int]]:
    """Where two sizes should have been equal, a size may be one of them, a factor of one, or its root."""
    cited = failure.numbers[:_MOST_CITED]
    found: list[tuple[float, float]] = [(2.5, 2 * old), (3, 7 * old), (3, 4 * old)]
    for (first, wrong), (second, right) in permutations(enumerate(cited), 2):
        cost = 1 + 0.75 * max(first - 1, second - 1, 0)
        found.append((cost + (old != wrong), old * right / wrong))
        found.append((cost + 1, old * math.sqrt(right / wrong)))
        found.append((cost + 2, old + right - wrong))
    found += [(3 + at / 2, each) for at, number in enumerate(cited) for each in (number, math.sqrt(number))]
    cheapest: dict[int, float] = {}
    for cost, number in sorted(found):
        if math.isclose(number, round(number)) and 1 <= number <= _LARGEST_SIZE and round(number) != old:
            # A size of one hides a mismatch by broadcasting.
            cheapest.setdefault(round(number), cost + 1.5 * (round(number) == 1))
    return [(cost, number) for number, cost in cheapest.items()][:_MOST_NUMBERS]


def _with_axes(draft: Draft, slots: list[Slot], old: Dim, number: int) -> Draft:
    """If one size of the layer has this number, the inputs follow that size when it is edited."""
    alike = [symbol.size for symbol in draft.symbols(CONSTRUCTOR) if draft.number(symbol.size) == number]
    new = alike[0] if len(alike) == 1 and number > 2 else number
    return draft.with_values({slot: _resized(draft.value(slot), old, new) for slot in slots})


def _resized(value: object, old: Dim, new: Dim) -> object:
    if isinstance(value, Input) and old in value.shape:
        shape = tuple(new if size == old else size for size in value.shape)
        return replace(value, shape=shape, is_guess=True)
    if isinstance(value, list | tuple):
        return type(value)(_resized(item, old, new) for item in value)
    return value

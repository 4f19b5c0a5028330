"""Draws calls from families, and simpler ones from a call. It needs only the standard library."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod
from random import Random
from typing import Literal, NamedTuple

from kernelsight.fuzz.kernels.families import Family, Forms, Number, Sizes, TensorForm, value_of
from kernelsight.witness import Contents, Input, Inputs, TensorInput, Trial

MOST_ELEMENTS = 200_000
MOST_LISTED = 4096
MOST_GAP = 64
MOST_LONG_LOOPS = 2
TINY_WORK, QUICK_WORK, MOST_WORK = 60, 500, 4000
_SMALL = (1, 2, 2, 3, 3, 4, 5, 7)
_MIDDLING = (8, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 127, 128, 129, 200, 256, 257)
_LONG = (513, 1000, 1024, 1025, 2049, 3000, 4096, 4100)

Layout = Literal["dense", "transposed", "sliced", "stepped", "expanded"]
Values = Literal["random", "large", "very negative", "zero"]
_VIEWS: tuple[Layout, ...] = ("transposed", "sliced", "stepped", "expanded")
_EXTREMES: tuple[Values, ...] = ("large", "very negative", "zero")


class Choices(NamedTuple):
    """All that was decided for a case. A tensor that is not named is dense and random."""

    family: int
    sizes: Sizes
    dtype: str | None = None
    layouts: tuple[tuple[str, Layout], ...] = ()
    values: tuple[tuple[str, Values], ...] = ()
    backward: bool = False
    halves_numbers: bool = False
    seed: int = 0
    """Of the indices, offsets and lengths."""


@dataclass(frozen=True, slots=True)
class Case:
    trial: Trial
    guessed: tuple[str, ...]
    """The parameters whose shapes the host does not state, so that leaving them proves nothing."""
    choices: Choices


def draw(families: Sequence[Family], seed: int) -> Case:
    """Every other early seed gives a call that is always worth making. The rest vary everything."""
    turn, index = divmod(seed, len(families))
    family, random = families[index], Random(seed)
    choices = Choices(index, family.samples[0], backward=family.is_differentiable, seed=seed)
    opening = list(_opening(family, choices))
    if turn % 2 == 0 and turn // 2 < len(opening):
        return _case(family, opening[turn // 2])
    turn -= min((turn + 1) // 2, len(opening)) - 1
    dtypes = _shared_dtypes(family)
    floats = [name for name, form in family.tensors.items() if _is_float(form)]
    layouts, values = list[tuple[str, Layout]](), list[tuple[str, Values]]()
    if family.takes_views and turn % 3 == 1:
        layouts = [(name, random.choice(_VIEWS)) for name in _some(list(family.tensors), random)]
    if turn % 3 == 2:
        extreme = _EXTREMES[turn // 3 % len(_EXTREMES)]
        values = [(name, extreme) for name in _some(floats, random)]
    long = random.choice(family.free) if turn % 5 == 4 and family.free else None
    if long is not None and turn % 2 == 0:
        # Sums drift soonest in a half type, over terms of one sign.
        long = random.choice(family.looped or family.free)
        dtypes, values = dtypes[1:] or dtypes, [(name, "large") for name in floats[:1]]
    choices = choices._replace(
        sizes=_sizes(family, random, long),
        dtype=random.choice(dtypes) if dtypes else None,
        layouts=tuple(layouts),
        values=tuple(values),
        halves_numbers=turn % 4 == 3,
    )
    return _case(family, choices)


def _opening(family: Family, plain: Choices) -> Iterator[Choices]:
    """The most awkward sizes, extreme values, long loops, each size at 1 alone, and the other samples."""
    first, *others = (_within(family, each, QUICK_WORK) for each in family.samples)
    floats = [name for name, form in family.tensors.items() if _is_float(form)]
    yield plain._replace(sizes=first)
    for extreme in _EXTREMES[:2] if floats else ():
        yield plain._replace(sizes=first, values=((floats[0], extreme),))
    # Sums drift soonest in a half type, over many terms of one sign.
    for half in _shared_dtypes(family)[1:2] if floats else ():
        for at in family.looped[:MOST_LONG_LOOPS]:
            sizes = _within(family, _stepped(family, _within(family, first, 0), at, _LONG, None), MOST_WORK)
            yield plain._replace(sizes=sizes, dtype=half, values=((floats[0], "large"),))
    ones = (_moved(first, at, 1)[0] for at in reversed(family.free) if first[at] > 1)
    yield from (plain._replace(sizes=each) for each in (*filter(family.admits, ones), *others))


def simpler(families: Sequence[Family], case: Case) -> Iterator[Case]:
    """Valid cases that are one step simpler, the boldest first. Taking any of them again and again ends."""
    family, seen = families[case.choices.family], {case.trial}
    for choices in _steps(family, case.choices):
        if family.admits(choices.sizes) and (found := _case(family, choices)).trial not in seen:
            seen.add(found.trial)
            yield found


def _steps(family: Family, choices: Choices) -> Iterator[Choices]:
    sizes = choices.sizes
    places = sorted(family.free, key=lambda at: -sizes[at])
    yield choices._replace(backward=False)
    for at in places:
        yield from (choices._replace(sizes=each) for each in _moved(sizes, at, 1))
    for layout in choices.layouts:
        yield choices._replace(layouts=tuple(each for each in choices.layouts if each != layout))
    for values in choices.values:
        yield choices._replace(values=tuple(each for each in choices.values if each != values))
    yield choices._replace(dtype=None)
    yield choices._replace(halves_numbers=False)
    for at in places:
        old = sizes[at]
        power = 1 << max(old - 2, 1).bit_length() - 1
        for least in sorted({2, 3, 16, 17, old // 2, power, power + 1, old * 3 // 4, old - 8, old - 1}):
            # The constraints may admit only multiples, so the next valid size stands in.
            nearby = range(max(least, 2), min(least + MOST_GAP, old))
            moves = (each for new in nearby for each in _moved(sizes, at, new) if family.admits(each))
            yield from (choices._replace(sizes=each) for each in islice(moves, 1))


def _moved(sizes: Sizes, at: int, new: int) -> tuple[Sizes, Sizes]:
    """That size alone, and with all that equal it, since a constraint may tie them."""
    return (*sizes[:at], new, *sizes[at + 1 :]), tuple(new if n == sizes[at] else n for n in sizes)


def _some(names: Sequence[str], random: Random) -> list[str]:
    return (
        random.sample(names, random.choice((1, len(names), random.randint(1, len(names))))) if names else []
    )


def _sizes(family: Family, random: Random, long: int | None) -> Sizes:
    """A walk from valid sizes, by steps that keep them valid. The size at `long` gets thousands."""
    sizes = random.choice(family.samples)
    places = random.sample(family.free, len(family.free))
    places.sort(key=lambda at: at != long)
    is_long = long is not None
    for at in places:
        sizes = _stepped(family, sizes, at, random.sample(_SMALL, len(_SMALL)), None)
    budget = max(MOST_WORK if is_long else random.choice((TINY_WORK, QUICK_WORK)), _work(family, sizes))
    for at in places:
        if at == long:
            wanted = random.sample(_LONG, len(_LONG))
        elif random.random() < (0.2 if is_long else 0.6):
            wanted = random.sample(_MIDDLING, 6)
        else:
            wanted = [random.choice((*_SMALL, *sizes)) for _ in range(3)]
        sizes = _stepped(family, sizes, at, wanted, budget)
    return _within(family, sizes, budget)


def _stepped(family: Family, sizes: Sizes, at: int, wanted: Sequence[int], budget: int | None) -> Sizes:
    moves = (each for new in wanted for each in _moved(sizes, at, new) if family.admits(each))
    return next((each for each in moves if budget is None or _is_quick(family, each, budget)), sizes)


def _within(family: Family, sizes: Sizes, budget: int) -> Sizes:
    """With smaller sizes, as far as it takes to be quick and the constraints allow."""
    for at in sorted(family.free, key=sizes.__getitem__):
        if not _is_quick(family, sizes, budget):
            sizes = _stepped(family, sizes, at, [n for n in (2, 1, 16, 32) if n < sizes[at]], None)
    return sizes


def _work(family: Family, sizes: Sizes) -> int:
    try:
        return value_of(family.work, sizes)
    except ZeroDivisionError:
        return 0


def _is_quick(family: Family, sizes: Sizes, budget: int) -> bool:
    for form in family.tensors.values():
        most = MOST_ELEMENTS if form.holds == "values" else MOST_LISTED
        if prod(value_of(each, sizes) for each in form.shape) > most:
            return False
    return _work(family, sizes) <= budget


def _is_float(form: TensorForm) -> bool:
    return form.holds == "values" and "float" in form.dtypes[0]


def _shared_dtypes(family: Family) -> list[str]:
    """The tensors that have a choice take one type, since kernels multiply their operands."""
    free = [form.dtypes for form in family.tensors.values() if _is_float(form) and len(form.dtypes) > 1]
    return [name for name in (free[0] if free else ()) if all(name in each for each in free)]


def _case(family: Family, choices: Choices) -> Case:
    def filled(forms: Forms) -> Inputs:
        given: list[tuple[str, Input]] = []
        for name, form in forms:
            if isinstance(form, TensorForm):
                given.append((name, _tensor(name, form, choices)))
            else:
                given.append(
                    (name, value_of(form.formula, choices.sizes) if isinstance(form, Number) else form)
                )
        return tuple(given)

    constructor = None if family.constructor is None else filled(family.constructor)
    # Half of a valid scale, probability or limit is valid too, where twice as much may not be.
    halved = tuple((name, number / 2) for name, number in family.numbers if choices.halves_numbers)
    trial = Trial(family.path, family.entry, filled(family.arguments) + halved, constructor, choices.backward)
    return Case(trial, tuple(name for name, form in family.tensors.items() if form.is_guessed), choices)


def _tensor(name: str, form: TensorForm, choices: Choices) -> TensorInput:
    shape = tuple(value_of(each, choices.sizes) for each in form.shape)
    layout = "dense" if form.is_dense else dict(choices.layouts).get(name, "dense")
    if layout == "expanded" and (form.is_written or form.holds != "values" or choices.backward):
        layout = "transposed"  # Elements that share an address cannot take values of their own.
    if form.holds == "values":
        contents = Contents(dict(choices.values).get(name, "random"))
    else:
        limit = max(value_of(form.limit, choices.sizes), 1)
        contents = _integers(form, prod(shape), limit, Random(f"{choices.seed} {form.holds} {form.limit}"))
    dtype = choices.dtype if choices.dtype and choices.dtype in form.dtypes else form.dtypes[0]
    return TensorInput(shape, dtype, _strides(shape, layout), contents, choices.backward and _is_float(form))


def _integers(form: TensorForm, count: int, limit: int, random: Random) -> Contents:
    if form.holds == "offsets":
        inner = max(count - 2, 0)
        if form.spare == 0 or inner >= limit:
            cuts = [random.randint(0, limit) for _ in range(inner)]
        else:
            cuts = random.sample(range(1, limit), inner)
        return Contents("listed", values=(0, *sorted(cuts), limit)[:count])
    if form.holds == "lengths":
        listed = [limit, *(random.randint(1, limit) for _ in range(count - 1))]
    elif count > MOST_LISTED:
        return Contents("indices", limit)
    elif count <= limit:
        listed = [limit - 1, *random.sample(range(limit - 1), count - 1)]
    else:
        listed = [limit - 1, *(random.randrange(limit) for _ in range(count - 1))]
    if form.spare is not None and count > 1 and random.random() < 0.5:
        listed[-1] = form.spare
    random.shuffle(listed)
    return Contents("listed", values=tuple(listed))


def _strides(shape: tuple[int, ...], layout: Layout) -> tuple[int, ...] | None:
    """None where the view would be laid out as a dense tensor is."""

    def dense(lengths: Sequence[int]) -> list[int]:
        return [prod(lengths[at + 1 :]) for at in range(len(lengths))]

    if layout == "dense" or not shape:
        return None
    if layout == "transposed" and len(shape) > 1:
        *outer, first, second = dense([*shape[:-2], shape[-1], shape[-2]])
        strides = [*outer, second, first]
    elif layout == "sliced" and len(shape) > 1:
        strides = dense([*shape[:-1], shape[-1] + 3])
    elif layout == "expanded":
        strides = [0, *dense(shape)[1:]]
    else:
        strides = [2 * step for step in dense(shape)]
    differs = any(n > 1 and own != step for n, own, step in zip(shape, strides, dense(shape), strict=True))
    return tuple(strides) if differs else None

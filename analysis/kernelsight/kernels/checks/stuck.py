"""An access to the same memory in every iteration of a loop that was meant to move it."""

from __future__ import annotations

from collections.abc import Iterator

from kernelsight.interpreter.core.conditions import both
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.survey import VERBS, Survey, name_of
from kernelsight.kernels.checks.walks import includes, limit_of, limits_in, linear
from kernelsight.kernels.execution import Access, Loop
from kernelsight.kernels.lanes import LANE_SET, conjuncts, sizes_in
from kernelsight.sizes import UNINTENDED, Dim, Kind, Size, Symbol, cdiv, exact_quotient, symbols_of
from kernelsight.sizes.polynomial import from_terms, terms_of

_ONE_TILE = "it covers one block of an axis that has a block for each iteration"
_SKIPS_AXIS = "it has an axis as long as the loop, which nothing else walks"


def check(survey: Survey) -> bool:
    found = False
    for access in survey.accesses:
        assert access.offset is not None
        if access.kind == "atomic":
            continue
        if fault := _creeps(survey, access):
            survey.report(fault, access.site)
            found = True
        for loop, reason in _suspects(survey, access):
            elements = f"the same elements of {name_of(access)}"
            detail = f"This {VERBS[access.kind]} {elements} in every iteration, although {reason}"
            related = [] if loop.site is access.site else [loop.site.note("the loop is here")]
            survey.report(Fault("pointer-not-advanced", detail, UNINTENDED, related=related), access.site)
            found = True
            break
    return found


def _creeps(survey: Survey, access: Access) -> Fault | None:
    """A loop with a turn for each block, whose counter is not multiplied by the block's length."""
    ranges = survey.ranges(access.shape, ())
    for loop in access.place.loops[-1:] if access.is_reached else ():
        for walk in survey.walks(access):
            if not walk.limit or walk.limit.start != loop.counter.size or loop.trips in (0, 1):
                continue
            tile, bound = ranges[walk.walker], walk.limit.bound
            is_tiled = tile != 1 and loop.trips == survey.size(cdiv(bound, tile))
            if is_tiled and survey.spans(access, bound, walk.stride):
                return Fault(
                    "pointer-not-advanced",
                    f"The loop has a turn for each block of {name_of(access)}, but this moves by one element",
                    UNINTENDED,
                    advice="Multiply the loop's counter by the length of a block.",
                    related=[loop.site.note("the loop is here")],
                )
    return None


def _suspects(survey: Survey, access: Access) -> Iterator[tuple[Loop, str]]:
    """The loops in which an access stands still, each with the reason why it should not."""
    assert access.offset is not None
    loops = [
        loop for loop in access.place.loops if loop.trips not in (0, 1) and not _varies(access.offset, loop)
    ]
    if loops and loops[-1] is access.place.loops[-1] and (reason := _evidence(survey, access, loops[-1])):
        yield loops[-1], reason
    # Reading again in an outer or an unrolled loop is common, so there a known part must go untouched.
    copies = survey.by_buffer[access.buffer]
    if (
        not access.is_reached
        or access.place.active is not True
        or any(c.site.node is not access.site.node for c in copies)
    ):
        return
    if len(copies) == 1:
        outer = [loop for loop in access.place.loops[:-1] if _is_free_of(access, loop)]
    elif all(survey.size(copy.offset or 0) == access.offset and copy.offset is not None for copy in copies):
        outer = [Loop(Symbol("turn", Kind.INDEX, low=0), len(copies), access.site)]
    else:
        return
    for loop in outer:
        if isinstance(loop.trips, int) and loop.trips > 1 and survey.axes(access):
            if _skips_axis(survey, access, loop):
                yield loop, _SKIPS_AXIS
            elif len(copies) > 1 and _covers_one_tile(survey, access, loop):
                yield loop, _ONE_TILE


def _is_free_of(access: Access, loop: Loop) -> bool:
    symbols = symbols_of(access.offset or 0)
    return loop.counter not in symbols and all(symbol.kind is Kind.INDEX for symbol in symbols)


def _varies(size: Dim, loop: Loop) -> bool:
    """Whatever was made inside the loop may differ from one iteration to the next."""
    return any(
        symbol.serial >= loop.counter.serial and symbol.kind in (Kind.INDEX, Kind.UNKNOWN)
        for symbol in symbols_of(size)
    )


def _is_steady(access: Access, loop: Loop) -> bool:
    tests = [limit_of(test) for test in conjuncts(both(access.mask, access.place.active))]
    return all(limit and not _varies(limit.bound - limit.start, loop) for limit in tests)


def _evidence(survey: Survey, access: Access, loop: Loop) -> str | None:
    assert access.offset is not None
    if access.kind == "load" and _mask_moves(survey, access, loop):
        return "its mask moves with the loop"
    # What is both read and written may be scratch space.
    if any(
        other.buffer is access.buffer and other.kind != access.kind for other in survey.execution.accesses
    ):
        return None
    # A mask that changes with the loop may pick the one iteration that writes.
    if access.kind == "store" and not _is_steady(access, loop):
        return None
    if any(loop.counter in symbols_of(size) for size in sizes_in(access.place.active)):
        return None
    if _covers_one_tile(survey, access, loop):
        return _ONE_TILE
    if _starts_with_loop(access, loop):
        return "it starts at the loop's first index"
    if twin := _moving_twin(survey, access, loop):
        return f"{name_of(twin)} starts at the same offset and moves"
    return _SKIPS_AXIS if _skips_axis(survey, access, loop) else None


def _mask_moves(survey: Survey, access: Access, loop: Loop) -> bool:
    """By a whole block each time. A mask that creeps along a fixed window selects from it on purpose."""
    ranges, lanes = survey.ranges(access.shape, ()), {walk.walker for walk in survey.walks(access)}
    for limit in limits_in(access.mask):
        parts = linear(limit.start)
        if parts and limit.lane in lanes and parts[0].get(loop.counter) == ranges.get(limit.lane, 0):
            return True
    return False


def _covers_one_tile(survey: Survey, access: Access, loop: Loop) -> bool:
    ranges, walks = survey.ranges(access.shape, ()), survey.walks(access)
    if any(symbol.kind is Kind.UNKNOWN for symbol in symbols_of(access.offset or 0)):
        return False
    for walk in walks:
        if walk.walker not in LANE_SET or (walk.limit and walk.limit.start != 0):
            continue
        tile = ranges[walk.walker]
        for length, stride in survey.axes(access):
            others = (other.stride for other in walks if other is not walk)
            is_tiled = any(other == tile * stride and other != length * stride for other in others)
            if stride == walk.stride and survey.size(cdiv(length, tile)) == loop.trips and not is_tiled:
                return True
    return False


def _starts_with_loop(access: Access, loop: Loop) -> bool:
    """`x += first * stride` before `for row in range(first, last)`."""
    start, offset = linear(loop.start), linear(access.offset or 0)
    if not start or not offset or len(start[0]) != 1:
        return False
    ((index, factor),) = start[0].items()
    stride = exact_quotient(offset[0].get(index, 0), factor)
    return (
        isinstance(factor, Size)
        and stride not in (None, 0)
        and includes(access.offset or 0, loop.start * stride)
    )


def _moving_twin(survey: Survey, access: Access, loop: Loop) -> Access | None:
    """Another tensor, walked from the same place along an axis that the loop's length helps to lay out."""
    assert access.offset is not None
    for other in survey.accesses:
        if other.buffer is access.buffer or (other.shape, other.mask) != (access.shape, access.mask):
            continue
        step = exact_quotient((other.offset or 0) - access.offset, loop.counter.size)
        if not isinstance(step, Size) or not access.shape:
            continue
        lengths = symbols_of(loop.trips) - symbols_of(step)
        terms = (from_terms({term: n}) for term, n in terms_of(access.offset).items())
        if any(lengths & symbols_of(term) and exact_quotient(term, step) is not None for term in terms):
            return other
    return None


def _skips_axis(survey: Survey, access: Access, loop: Loop) -> bool:
    length, walks = loop.trips, survey.walks(access)
    parts = linear(access.offset or 0)
    axes = [stride for own, stride in survey.axes(access) if own == length]
    # An expanded axis is the same all along.
    if parts is None or 0 in axes:
        return False
    if not walks:
        is_alone = all(other.site.node is access.site.node for other in survey.by_buffer[access.buffer])
        return is_alone and parts[1] == 0 and len(axes) == len(survey.axes(access)) == 1
    if isinstance(length, int):
        # A number proves less than a name does: the axis must be there, and every other one be walked.
        others = [(own, stride) for own, stride in survey.axes(access) if own not in (1, length)]
        steps = [(walk.extent, walk.stride) for walk in walks]
        return len(axes) == 1 and parts[1] == 0 and sorted(steps, key=repr) == sorted(others, key=repr)
    symbols = symbols_of(length)
    is_walked = any(walk.extent is None or not symbols.isdisjoint(symbols_of(walk.extent)) for walk in walks)
    is_placed = any(atom.symbols & symbols for term in terms_of(parts[1]) for atom in term)
    has_unknown = any(symbol.kind is Kind.UNKNOWN for symbol in symbols_of(parts[1]))
    has_axis = bool(axes) or any(exact_quotient(walk.stride, length) is not None for walk in walks)
    return has_axis and not (is_walked or is_placed or has_unknown)

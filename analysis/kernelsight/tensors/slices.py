"""How many elements a slice takes from a dim."""

from __future__ import annotations

from kernelsight.interpreter.core.unknowns import Opaque, as_dim
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, Facts, Kind, Size, at_defaults, bounds, cdiv, fresh, minimum
from kernelsight.tensors.agreement import kinds_in

LONGEST_PREFIX = 16


def _limit(facts: Facts, value: Val) -> Dim | None:
    size = None if isinstance(value, Opaque) and value.default is None else as_dim(value)
    return None if size is None else facts.dim(size)


def _position(facts: Facts, limit: Dim, size: Dim) -> Dim:
    """A limit as a distance from the start. One that may lie outside the dim is taken to lie within."""
    # `-(window // 2)` and `1 - window` are zero only at the least sizes, and count from the end otherwise.
    low, high = bounds(limit, positive=True)
    is_from_end = low < 0 and (high <= 1 or facts.is_nonnegative(limit) is False)
    if is_from_end or (isinstance(default := at_defaults(limit), int) and default < 0):
        limit = limit + size
        return 0 if bounds(limit, positive=True)[1] < 0 else limit
    beyond = limit - size
    return size if bounds(beyond, positive=True)[0] >= 0 or _exceeds_at_defaults(beyond) else limit


def _exceeds_at_defaults(beyond: Dim) -> bool:
    default = at_defaults(beyond)
    return isinstance(default, int) and default > 0


def slice_length(facts: Facts, size: Dim, part: slice) -> Dim:
    if part.start is None and part.stop is None and part.step is None:
        return size
    given = (0 if part.start is None else part.start, size if part.stop is None else part.stop)
    start, stop, step = (_limit(facts, each) for each in (*given, 1 if part.step is None else part.step))
    if start is None or stop is None or step is None or (isinstance(step, int) and step <= 0):
        return fresh(low=0)
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and isinstance(size, int):
        return len(range(size)[start:stop:step])
    if part.stop is not None and at_defaults(stop) == 0 and isinstance(stop, Size):
        return fresh(low=0)
    length = _position(facts, stop, size) - _position(facts, start, size)
    if length == 0 and isinstance(start, Size) and start != stop:
        return fresh(low=0)  # Both ends seem to lie past the dim, as with `int(fraction * n)`.
    if bounds(length, positive=True)[1] < 0:
        return 0
    # `tokens[:512]` cuts a sequence that may well be shorter, where `x[:, :4]` takes a part that is there.
    default = at_defaults(length)
    is_long_end = isinstance(default, int) and default > LONGEST_PREFIX and None in (part.start, part.stop)
    if is_long_end and kinds_in(size) - {Kind.PARAMETER}:
        length = minimum(length, size)
    return facts.dim(cdiv(length, step))

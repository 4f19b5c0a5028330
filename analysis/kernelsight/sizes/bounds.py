"""Ranges that a size surely stays within."""

from math import inf

from kernelsight.sizes.polynomial import Apply, Atom, Dim, Size, Symbol, cofactor, from_terms

Interval = tuple[float, float]


def bounds(size: Dim, positive: bool = False) -> Interval:
    """The least and greatest value, perhaps infinite. With `positive`, unbounded symbols are at least 1."""
    if isinstance(size, int):
        return size, size
    if size.atom:
        return _of_atom(size.atom, positive)
    low: float = 0
    high: float = 0
    for term, coefficient in size.terms.items():
        interval: Interval = (coefficient, coefficient)
        for atom in term:
            own = _of_atom(atom, positive)
            interval = own if interval == (1, 1) else _times(interval, own)
        low += interval[0]
        high += interval[1]
    if low == -inf and high == inf and len(size.terms) > 1 and _has_no_negative_atom(size, positive):
        return _by_dominance(size, positive), -_by_dominance(-size, positive)
    return low, high


def _has_no_negative_atom(size: Size, positive: bool) -> bool:
    return all(_of_atom(atom, positive)[0] >= 0 for term in size.terms for atom in term)


def _by_dominance(size: Size, positive: bool) -> float:
    """A lower bound that sees `a*b - a >= 0`: each negative term is paid for by a multiple of itself."""
    credit = {term: n for term, n in size.terms.items() if n > 0 and term}
    for term, coefficient in size.terms.items():
        if coefficient > 0 or not term:
            continue
        for larger, available in credit.items():
            extra = cofactor(larger, term) if available >= -coefficient else None
            if extra is not None and all(_of_atom(atom, positive)[0] >= 1 for atom in extra):
                credit[larger] += coefficient
                break
        else:
            return -inf
    left = {term: n for term, n in credit.items() if n}
    return size.terms.get((), 0) + (bounds(from_terms(left), positive)[0] if left else 0)


def _times(left: Interval, right: Interval) -> Interval:
    (a, b), (c, d) = left, right
    if a > 0 and c > 0:
        return a * c, b * d
    if a == b:
        return (a * c, a * d) if a > 0 else (a * d, a * c) if a else (0, 0)
    corners = a and c and a * c, a and d and a * d, b and c and b * c, b and d and b * d
    return min(corners), max(corners)


def _of_atom(atom: Atom, positive: bool) -> Interval:
    if isinstance(atom, Symbol):
        low = atom.low if atom.low is not None else 1 if positive else -inf
        return low, inf if atom.high is None else atom.high
    assert isinstance(atom, Apply)
    interval: Interval | None = atom.derived.get(positive)
    if interval is None:
        interval = atom.derived[positive] = _of_application(atom, positive)
    return interval


def _of_application(atom: Apply, positive: bool) -> Interval:
    if atom.function == "element":
        return bounds(atom.arguments[0])
    low, high = bounds(atom.arguments[0], positive)
    if atom.function == "next_power_of_2":
        return max(low, 1), max(2 * high, 1)
    other_low, other_high = bounds(atom.arguments[1], positive)
    match atom.function:
        case "select":
            low, high = bounds(atom.arguments[2], positive)
            return min(low, other_low), max(high, other_high)
        case "min":
            return min(low, other_low), min(high, other_high)
        case "max":
            return max(low, other_low), max(high, other_high)
        case "pow":
            return (1, inf) if low >= 1 else (-inf, inf)
    # Sizes are never divided by a negative number, so an unbounded divisor is taken as positive.
    if other_high < 1:
        return -inf, inf
    other_low = max(other_low, 1)
    if atom.function == "mod":
        return 0, min(other_high - 1, high) if low >= 0 else other_high - 1
    up = atom.function == "cdiv"
    least = _divide(low, other_high if low >= 0 else other_low, up)
    return least, _divide(high, other_low if high >= 0 else other_high, up)


def _divide(dividend: float, divisor: float, up: bool) -> float:
    if dividend in (inf, -inf):
        return dividend
    if divisor == inf:
        return int(dividend > 0) if up else -int(dividend < 0)
    return -(-dividend // divisor) if up else dividend // divisor

"""What one path has learned. Facts never change in place, so a branch forgets by dropping its copy."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from kernelsight.sizes.arithmetic import exact_quotient, floordiv, mod, substitute
from kernelsight.sizes.assumptions import Assumption
from kernelsight.sizes.bounds import bounds
from kernelsight.sizes.polynomial import (
    Apply,
    Atom,
    Dim,
    Kind,
    Size,
    Symbol,
    from_terms,
    symbols_of,
    terms_of,
)
from kernelsight.sizes.shapes import RankSymbol, Rest, Shape

MOST_INEQUALITIES = 12
MOST_RANK = 16
_WEAKEST_FIRST = {Kind.UNKNOWN: 0, Kind.INDEX: 1, Kind.INPUT: 2, Kind.PARAMETER: 3}


class Guess(NamedTuple):
    assumption: Assumption
    about: frozenset[Symbol | Rest] | None
    """The sizes that rest on it; None if the whole path does."""


class Facts:
    __slots__ = ("assumed", "equal", "known", "nonnegative")

    def __init__(
        self,
        equal: dict[Atom, Dim] | None = None,
        known: dict[Hashable, Any] | None = None,
        nonnegative: tuple[Size, ...] = (),
        assumed: tuple[Guess, ...] = (),
    ) -> None:
        self.equal = equal or {}
        """Atoms that were solved for. No value mentions a key."""
        self.known = known or {}
        """Everything else: the dimensions of a `Rest`, the outcome of a test, what an unknown is."""
        self.nonnegative = nonnegative
        self.assumed = assumed
        """The guesses among all this. Unlike what was learned, they are united where paths meet."""

    def assuming(self, assumption: Assumption, about: Shape | None = None) -> Facts:
        guess = Guess(assumption, None if about is None else _parts_of(about))
        if guess in self.assumed:
            return self
        return Facts(self.equal, self.known, self.nonnegative, (*self.assumed, guess))

    def assumptions_behind(self, sizes: Shape) -> list[Assumption]:
        """Those of the path, and those of any symbol or equation that `sizes` rest on."""
        if not self.assumed:
            return []
        parts = _parts_of(sizes) | _parts_of(self.expand(sizes)) | _parts_of(self.shape(sizes))
        return [each.assumption for each in self.assumed if each.about is None or each.about & parts]

    def dim(self, size: Dim) -> Dim:
        """The size in its simplest known form."""
        if isinstance(size, int) or not self.equal:
            return size
        if type(atom := size.atom) is Symbol:
            return self.equal.get(atom, size)
        return self._cancel_exact_divisions(substitute(size, self.equal))

    def _cancel_exact_divisions(self, size: Dim) -> Dim:
        """Turn `b * (a // b)` into `a` where `b` is known to divide `a`."""
        for term, coefficient in terms_of(size).items():
            for atom in term:
                if type(atom) is Apply and ("divides", atom) in self.known:
                    dividend, divisor = self.known["divides", atom]
                    whole = from_terms({term: coefficient})
                    if (others := exact_quotient(whole, atom.size * divisor)) is not None:
                        return self._cancel_exact_divisions(size - whole + others * dividend)
        return size

    def expand(self, shape: Shape) -> Shape:
        """The shape with every `Rest` that has been learned written out."""
        for part in shape:
            if type(part) is Rest and part in self.known:
                index = shape.index(part)
                return shape[:index] + self.expand(self.known[part] + shape[index + 1 :])
        return shape

    def shape(self, shape: Shape) -> Shape:
        shape = self.expand(shape)
        if not self.equal:
            return shape
        return tuple([self.dim(part) if type(part) is Size else part for part in shape])

    def is_nonnegative(self, size: Dim) -> bool | None:
        size = self.dim(size)
        return self._sign_holds(size, *bounds(size))

    def _sign_holds(self, size: Dim, low: float, high: float) -> bool | None:
        """Whether a size in its simplest form, which lies between `low` and `high`, is at least zero."""
        if low >= 0 or high < 0:
            return low >= 0
        assert isinstance(size, Size)
        for fact in self.nonnegative:
            if not fact.symbols.isdisjoint(size.symbols):
                if bounds(size - fact)[0] >= 0:
                    return True
                if bounds(size + fact)[1] < 0:
                    return False
        return None

    def is_zero(self, size: Dim) -> bool | None:
        size = self.dim(size)
        if isinstance(size, int):
            return size == 0
        low, high = bounds(size)
        above, below = self._sign_holds(size, low, high), self._sign_holds(-size, -high, -low)
        if above is False or below is False:
            return False
        return True if above and below else None

    def is_multiple(self, size: Dim, step: Dim) -> bool:
        """True if that is known, also by way of a larger divisor: `n % 32 == 0` makes `n // 2` one of 16."""
        if exact_quotient(size, step) is not None or self.dim(mod(size, step)) == 0:
            return True
        if isinstance(size, Size) and type(share := size.atom) is Apply and share.function == "floordiv":
            size, step = share.arguments[0], share.arguments[1] * step
        return any(
            type(atom) is Apply
            and atom.function == "mod"
            and value == 0
            and atom.arguments[0] == size
            and exact_quotient(atom.arguments[1], step) is not None
            for atom, value in self.equal.items()
        )

    def knowing(self, key: Hashable, value: Any) -> Facts:
        return Facts(self.equal, {**self.known, key: value}, self.nonnegative, self.assumed)

    def with_nonnegative(self, size: Dim) -> Facts:
        size = self.dim(size)
        if isinstance(size, int):
            return self
        return Facts(self.equal, self.known, (*self.nonnegative[-MOST_INEQUALITIES:], size), self.assumed)

    def with_rest(self, rest: Rest, shape: Shape) -> Facts:
        """Learn the dimensions that `rest` stands for."""
        if rest in self.expand(shape):
            return self  # Two shapes that are known to be alike are said to be so the other way round.
        numel: Dim = 1
        count: Dim = 0
        for part in shape:
            numel = numel * (part.numel if isinstance(part, Rest) else part)
            count = count + (part.count if isinstance(part, Rest) else 1)
        facts = self.knowing(rest, shape)
        for own, value in ((rest.numel, numel), (rest.count, count)):
            assert isinstance(own, Size) and own.atom
            solved = own.atom in facts.equal
            facts = facts.with_equal(own, value) if solved else facts._solved(own.atom, facts.dim(value))
        return facts

    def with_rank(self, rest: Rest, rank: int) -> Facts:
        dims = []
        left = rest
        for _ in range(rank):
            dim, left = left.split_first()
            dims.append(dim)
        return self.with_rest(rest, tuple(dims))

    def with_equal(self, left: Dim, right: Dim) -> Facts:
        """Learn an equation by solving it for its least meaningful atom, where that can be done."""
        difference = self.dim(left - right)
        if isinstance(difference, int):
            return self
        options = []
        for term, coefficient in difference.terms.items():
            others = from_terms({term: coefficient}) - difference
            if len(term) == 1 and (value := exact_quotient(others, coefficient)) is not None:
                atom = term[0]
                if isinstance(value, int) or not atom.symbols & value.symbols:
                    options.append((_weakness(atom), atom, value))
        if not options:
            return self.knowing(("zero", difference), True)
        _, atom, value = min(options, key=lambda option: option[0])
        if isinstance(atom, RankSymbol) and isinstance(value, int) and atom.rest not in self.known:
            return self.with_rank(atom.rest, value) if 0 <= value <= MOST_RANK else self
        facts = self._solved(atom, value)
        if isinstance(atom, Apply) and atom.function == "mod" and value == 0:
            quotient = floordiv(*atom.arguments)
            if isinstance(quotient, Size) and quotient.atom:
                facts = facts.knowing(("divides", quotient.atom), atom.arguments)
        return facts

    def _solved(self, atom: Atom, value: Dim) -> Facts:
        if isinstance(value, Size) and isinstance(atom, Symbol) and atom in value.symbols:
            return self
        solution = {atom: value}
        equal = {
            key: substitute(old, solution) if isinstance(old, Size) and atom.symbols <= old.symbols else old
            for key, old in self.equal.items()
        }
        equal[atom] = value
        return Facts(equal, self.known, self.nonnegative, self.assumed)

    def common(self, other: Facts) -> Facts:
        """What holds after two paths meet."""
        if self is other:
            return self
        equal, known = self.equal, self.known
        if equal is not other.equal:
            equal = {atom: size for atom, size in equal.items() if other.equal.get(atom) == size}
            for atom in self.equal.keys() & other.equal.keys() - equal.keys():
                # One path may have simplified a solution further than the other.
                if other.dim(self.equal[atom]) == other.equal[atom]:
                    equal[atom] = self.equal[atom]
                elif self.dim(other.equal[atom]) == self.equal[atom]:
                    equal[atom] = other.equal[atom]
        if known is not other.known:
            known = _shared(known, other.known)
        assumed = self.assumed
        if assumed is not other.assumed:
            assumed = tuple(dict.fromkeys((*assumed, *other.assumed)))
        return Facts(
            equal, known, tuple([size for size in self.nonnegative if size in other.nonnegative]), assumed
        )


def _parts_of(sizes: Shape) -> frozenset[Symbol | Rest]:
    return frozenset().union(*[{part} if isinstance(part, Rest) else symbols_of(part) for part in sizes])


def _shared(left: dict[Hashable, Any], right: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """Both mostly start with what was known before the paths parted, which needs no hashing to keep."""
    shared = left.copy()
    for (key, value), other in zip_longest(left.items(), islice(right.items(), len(left))):
        is_same = other is not None and other[0] is key and other[1] is value
        if not is_same and right.get(key, shared) != value:
            del shared[key]
    return shared


def _weakness(atom: Atom) -> tuple[int, bool, int]:
    """Sorts first what is best replaced: unknowns, then inputs; unnamed before named; new before old."""
    if not isinstance(atom, Symbol):
        return 4, False, -atom.serial
    return _WEAKEST_FIRST[atom.kind], bool(atom.name and atom.name.isidentifier()), -atom.serial

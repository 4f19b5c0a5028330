"""Truth values that analysis cannot decide yet, and what assuming one teaches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from kernelsight.interpreter.core.values import Val, Value
from kernelsight.sizes import Dim, Facts, Size

if TYPE_CHECKING:
    from kernelsight.interpreter.core.frame import Frame

MOST_WEIGHT = 32


class Condition(Value):
    __slots__ = ("_hash", "_last", "holds", "key", "weight")

    def __init__(self, key: tuple[Any, ...], holds: bool = True) -> None:
        self.key = key
        """One of ("zero", size), ("nonnegative", size), ("true", value), ("is", value, constant),
        ("rest", rest, dims), ("all", left, right), or any other tuple that names a question."""
        self.holds = holds
        self.weight: int = key[1].weight + key[2].weight if key[0] == "all" else 1
        """How many simple tests it is made of."""
        self._hash: int | None = None
        self._last: tuple[Facts, bool | None] | None = None

    def by_arithmetic(self, facts: Facts) -> bool | None:
        """Whether the size in the key is zero, or nonnegative. Most branches leave the answer as it was."""
        last = self._last
        if last is None or last[0].nonnegative != facts.nonnegative or last[0].equal != facts.equal:
            test = facts.is_zero if self.key[0] == "zero" else facts.is_nonnegative
            self._last = last = facts, test(self.key[1])
        return last[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.holds == other.holds and self.key == other.key

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(self.key)
        return self._hash

    def truth(self, frame: Frame) -> Truth:
        return self

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        if isinstance(other, Condition | bool) and operator in ("and_", "or_"):
            return both(self, other) if operator == "and_" else either(self, other)
        return NotImplemented


Truth: TypeAlias = bool | Condition


def unknown_truth(*about: Hashable) -> Condition:
    """An open question. Asked again about the same things, it has the same answer."""
    return Condition(("question", *about) if about else ("question", object()))


def unlikely_truth(*about: Hashable) -> Condition:
    """A question whose answer is no, unless code that we did not see has had a say."""
    return Condition(("unlikely", *about))


def negate(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else Condition(truth.key, not truth.holds)


def both(left: Truth, right: Truth) -> Truth:
    if left is False or right is False or left == negate(right):
        return False
    if left is True or left == right:
        return right
    if right is True:
        return left
    # Conditions built from one another double in size at each step, and so would deciding them.
    return Condition(("all" if left.weight + right.weight <= MOST_WEIGHT else "question", left, right))


def either(left: Truth, right: Truth) -> Truth:
    return negate(both(negate(left), negate(right)))


def compare_sizes(operator: str, left: Dim, right: Dim, facts: Facts) -> Truth:
    difference = facts.dim(left - right)
    if operator in ("eq", "ne"):
        if isinstance(difference, Size) and max(difference.terms.items(), key=_term_order)[1] < 0:
            difference = -difference
        condition = Condition(("zero", difference), operator == "eq")
    else:
        condition = Condition(
            ("nonnegative", difference if operator in ("ge", "lt") else -difference), operator[1] == "e"
        )
    decided = decide(condition, facts)
    return condition if decided is None else decided


def _term_order(item: tuple[tuple[Any, ...], int]) -> list[int]:
    return [atom.serial for atom in item[0]]


def decide(truth: Truth, facts: Facts) -> bool | None:
    if isinstance(truth, bool):
        return truth
    key = truth.key
    answer = facts.known.get(key)
    if answer is None:
        match key[0]:
            case "zero" | "nonnegative":
                answer = truth.by_arithmetic(facts)
            case "all":
                left = decide(key[1], facts)
                right = left if left is False else decide(key[2], facts)
                answer = False if right is False else left and right
            case "is":
                if key[1] in facts.known:
                    answer = facts.known[key[1]] == key[2]
                elif key[2] is None and facts.known.get(("true", key[1])):
                    answer = False
            case "true":
                if facts.known.get(key[1], True) is None:
                    answer = False
    return None if answer is None else answer == truth.holds


def is_contradictory(facts: Facts) -> bool:
    """Whether a path has come to deny each of the alternatives of an earlier `or`."""
    denied = (key for key, holds in facts.known.items() if holds is False and type(key) is tuple)
    return any(key[0] == "all" and decide(key[1], facts) and decide(key[2], facts) for key in denied)


def assume(truth: Truth, facts: Facts) -> Facts:
    if isinstance(truth, bool):
        return facts
    key, holds = truth.key, truth.holds
    facts = facts.knowing(key, holds)
    match key[0]:
        case "zero" if holds:
            return facts.with_equal(key[1], 0)
        case "nonnegative":
            return facts.with_nonnegative(key[1] if holds else -key[1] - 1)
        case "is" if holds:
            return facts.knowing(key[1], key[2])
        case "rest" if holds and key[1] not in facts.known:
            return facts.with_rest(key[1], key[2])
        case "all" if holds:
            return assume(key[2], assume(key[1], facts))
        case "all":
            for known, other in (key[1:], key[:0:-1]):
                if decide(known, facts):
                    return assume(negate(other), facts)
    return facts


def all_of(truths: Iterable[Truth]) -> Truth:
    answer: Truth = True
    for truth in truths:
        answer = both(answer, truth)
    return answer


def any_of(truths: Iterable[Truth]) -> Truth:
    return negate(all_of(map(negate, truths)))

"""Truth, identity, equality and membership of abstract values."""

from __future__ import annotations

from collections.abc import Callable

from kernelsight.interpreter.core.choices import Choice, narrow, same
from kernelsight.interpreter.core.conditions import (
    Condition,
    Truth,
    any_of,
    both,
    compare_sizes,
    either,
    negate,
    unknown_truth,
)
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.unknowns import Opaque, as_dim
from kernelsight.interpreter.core.values import CONSTANT_TYPES, Val, Value
from kernelsight.interpreter.objects.sequences import has_gap, items_of, length
from kernelsight.sizes import Gap, Rest, Size, is_dim

MOST_ALTERNATIVES = 24


def on_each_option(frame: Frame, value: Val, test: Callable[[Val], Truth]) -> Truth:
    """Ask a question of a value that may be a `Choice`, keeping the answer tied to its condition."""
    value = narrow(value, frame.run.facts)
    if type(value) is not Choice:
        return unknown_truth() if value is UNBOUND else test(value)
    if value.then is UNBOUND or value.otherwise is UNBOUND:
        return on_each_option(frame, value.otherwise if value.then is UNBOUND else value.then, test)
    condition = value.condition
    then, otherwise = on_each_option(frame, value.then, test), on_each_option(frame, value.otherwise, test)
    if then == otherwise:
        return then
    if then is True or then == condition:
        return either(condition, otherwise)
    if otherwise is False or otherwise == condition:
        return both(condition, then)
    return either(both(condition, then), both(negate(condition), otherwise))


def truth_of(frame: Frame, value: Val) -> Truth:
    kind = type(value)
    if kind is bool or kind is Condition:
        return value  # type: ignore[no-any-return]
    if kind is Choice:
        return on_each_option(frame, value, lambda option: truth_of(frame, option))
    if isinstance(value, Value):
        truth = value.truth(frame)
        return Condition(("true", value)) if truth is None else truth
    if kind is tuple and has_gap(value):
        value = length(value)
    return compare_sizes("ne", value, 0, frame.facts) if type(value) is Size else bool(value)


def identical(frame: Frame, left: Val, right: Val) -> Truth:
    if type(left) is Choice:
        return on_each_option(frame, left, lambda option: identical(frame, option, right))
    if type(right) is Choice:
        return identical(frame, right, left)
    if same(left, right):
        return True
    for one, other in ((left, right), (right, left)):
        if type(other) in CONSTANT_TYPES:
            if isinstance(one, Opaque | External):
                return Condition(("is", one, other))
            if isinstance(one, Condition) and type(other) is bool:
                return one if other else negate(one)
            return False
    return _same_object(left, right)


def _same_object(left: Val, right: Val) -> Truth:
    if isinstance(left, External) and isinstance(right, External):
        if left.name.startswith("builtins.") and right.name.startswith("builtins."):
            return False
    elif not any(
        isinstance(side, Opaque | External | Size) or getattr(side, "holds_data", 0) for side in (left, right)
    ):
        return False
    return unknown_truth("same", *sorted((_identity(left), _identity(right)), key=id))


def _identity(value: Val) -> Val:
    return value if isinstance(value, Value | Size) else object()


def equal(frame: Frame, left: Val, right: Val) -> Truth:
    """`left == right` where neither is a tensor."""
    if type(left) is Choice:
        return on_each_option(frame, left, lambda option: equal(frame, option, right))
    if type(right) is Choice:
        return equal(frame, right, left)
    if type(left) in CONSTANT_TYPES and type(right) in CONSTANT_TYPES:
        return bool(left == right)
    if left is right:
        return True
    if is_dim(left) or is_dim(right):
        one, other = as_dim(left), as_dim(right)
        if one is not None and other is not None:
            return compare_sizes("eq", one, other, frame.facts)
        return (
            False
            if any(side is None or type(side) in (str, tuple) for side in (left, right))
            else unknown_truth()
        )
    if _is_sequence(left) and _is_sequence(right):
        return type(left) is type(right) and _equal_items(
            frame, items_of(frame, left), items_of(frame, right)
        )
    if isinstance(left, Opaque) and isinstance(right, Opaque):
        return compare_sizes("eq", left.size, right.size, frame.facts)
    for one_side, other_side in ((left, right), (right, left)):
        if isinstance(one_side, Value):
            answer = one_side.binary(frame, "eq", other_side, False)
            if answer is not NotImplemented:
                return truth_of(frame, answer)
    return identical(frame, left, right)


def _is_sequence(value: Val) -> bool:
    return type(value) is tuple or (isinstance(value, Value) and value.type_names() == ("builtins.list",))


def _equal_items(frame: Frame, left: tuple[Val, ...], right: tuple[Val, ...]) -> Truth:
    answer: Truth = True
    for end, remainder in ((0, slice(1, None)), (-1, slice(None, -1))):
        while left and right:
            if left[end] is not right[end]:
                if isinstance(left[end], Gap) or isinstance(right[end], Gap):
                    break
                answer = both(answer, equal(frame, left[end], right[end]))
            left, right = left[remainder], right[remainder]
    if not has_gap(left + right):
        return not left and not right and answer
    for one, other in ((left, right), (right, left)):
        if len(one) == 1 and isinstance(one[0], Rest) and one[0] not in other:
            dims = tuple(part if isinstance(part, Rest) else as_dim(frame.force(part)) for part in other)
            if None not in dims:
                return both(answer, Condition(("rest", one[0], dims)))
    return both(answer, unknown_truth())


def among(frame: Frame, item: Val, items: tuple[Val, ...]) -> Truth:
    open_questions: list[Truth] = []
    for candidate in items:
        answer = unknown_truth() if isinstance(candidate, Gap) else equal(frame, item, candidate)
        if answer is True:
            return True
        if answer is not False:
            open_questions.append(answer)
    return any_of(open_questions) if len(open_questions) <= MOST_ALTERNATIVES else unknown_truth()


def contains(frame: Frame, container: Val, item: Val) -> Truth:
    if type(container) is tuple:
        return among(frame, item, container)
    if type(container) is str and type(item) is str:
        return item in container
    if isinstance(container, Value) and (answer := container.contains(frame, item)) is not None:
        return answer
    return unknown_truth(
        "in", *(side if type(side) is str else _identity(side) for side in (container, item))
    )

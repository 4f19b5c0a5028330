"""The yes-or-no choices that an entry leaves to its caller, and a way to set them that takes a given path."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

from kernelsight.interpreter.core.conditions import Condition, decide
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.syntax.loops import LOOP_ENTERED
from kernelsight.sizes import Facts
from kernelsight.tensors.tensor import Tensor
from kernelsight.trials.entries import EntryCall

MOST_OPTIONS = 8
_OF_SIZES = ("zero", "nonnegative")

Path: TypeAlias = Sequence[Condition]
"""Conditions that hold together."""


class Option(NamedTuple):
    parameter: str
    question: Literal["none", "true", "requires_grad"]

    def in_words(self, answer: bool) -> str:
        if self.question == "requires_grad":
            return f"`{self.parameter}` {'requires' if answer else 'requires no'} grad"
        states = ("given", "None") if self.question == "none" else ("False", "True")
        return f"`{self.parameter}` is {states[answer]}"


Setting: TypeAlias = dict[Option, bool]


class Options:
    """Those of one entry, at a point that has learned `facts`."""

    def __init__(self, entry: EntryCall, facts: Facts) -> None:
        self.entry = entry
        self.facts = facts
        self._found: dict[Condition, Option | None] = {}

    def parameter(self, value: Val) -> str | None:
        return next((name for name, given in self.entry.arguments.items() if given is value), None)

    def within(self, path: Path) -> list[Option]:
        return [*dict.fromkeys(filter(None, map(self._option, _tests(path))))]

    def setting(self, cause: Path, path: Path, excluded: Iterable[Path]) -> Setting | None:
        """Options that bring about `cause` by themselves, take `path`, and take none of `excluded`."""
        options = self.within([*cause, *path])
        others = [(each, self.within(each)) for each in excluded]
        related: list[Path] = []
        while more := [each for each in others if not set(each[1]).isdisjoint(options)]:
            others = [each for each in others if each not in more]
            related += [each for each, _ in more]
            options = [*dict.fromkeys([*options, *(option for _, own in more for option in own)])]
        if len(options) > MOST_OPTIONS:
            return None
        for answers in product(*map(self._answers, options)):
            setting = dict(zip(options, answers, strict=True))
            is_taken = all(self._holds(each, setting) for each in (*cause, *path))
            is_admitted = is_taken and all(
                any(self._holds(each, setting) is False for each in other) for other in related
            )
            if is_admitted and _is_consistent(setting):
                return setting
        return None

    def _answers(self, option: Option) -> tuple[bool, ...]:
        """What the path leaves possible, the default first."""
        tests = (test for test, own in self._found.items() if own == option)
        known = next((answer for test in tests if (answer := decide(test, self.facts)) is not None), None)
        if known is not None:
            return (known,)
        default = self.entry.function.default(option.parameter)
        usual = (
            default is None if option.question == "none" else option.question == "true" and default is True
        )
        return usual, not usual

    def _holds(self, condition: Condition, setting: Setting) -> bool | None:
        """None if it depends on a question that may be tied to the options in a way that we do not know."""
        answer: bool | None
        if condition.key[0] == "all":
            sides = [self._holds(side, setting) for side in condition.key[1:]]
            answer = False if False in sides else None if None in sides else True
        elif condition.key[0] in _OF_SIZES:
            return decide(condition, self.facts)
        elif condition.key[:2] == ("question", LOOP_ENTERED):
            answer = True
        else:
            option = self._option(Condition(condition.key))
            answer = setting[option] if option else None
        return None if answer is None else answer == condition.holds

    def _option(self, test: Condition) -> Option | None:
        if test not in self._found:
            self._found[test] = self._asked(test)
        return self._found[test]

    def _asked(self, test: Condition) -> Option | None:
        match test.key:
            case ("is", value, None) if name := self.parameter(value):
                return Option(name, "none")
            case ("true", Opaque() as value) if name := self.parameter(value):
                return Option(name, "true") if self._is_flag(name, value) else None
            case ("true", Opaque() as part) | ("question", "requires_grad", Tensor() as part):
                # A backward pass runs only if some input requires grad.
                for name, given in () if self.entry.backward else self.entry.arguments.items():
                    if _asks_for_grad(part, given):
                        return Option(name, "requires_grad")
        return None

    def _is_flag(self, name: str, value: Opaque) -> bool:
        annotation = self.entry.function.signature.parameters[name].annotation
        if type(value.default) is bool or (annotation and "bool" in ast.unparse(annotation)):
            return True
        return value.default is UNBOUND and not annotation and not value.parts


def _asks_for_grad(part: Opaque | Tensor, given: Val) -> bool:
    if isinstance(part, Opaque):
        return isinstance(given, Opaque) and given.parts.get("requires_grad") is part
    tensor = given.parts.get(Tensor) if isinstance(given, Opaque) else given
    return isinstance(tensor, Tensor) and tensor.storage is part.storage and not part.is_detached


def _tests(path: Path) -> Iterator[Condition]:
    for condition in path:
        if condition.key[0] == "all":
            yield from _tests(condition.key[1:])
        else:
            yield Condition(condition.key)


def _is_consistent(setting: Setting) -> bool:
    """None is not true, and has no `requires_grad`."""
    absent = {option.parameter for option, answer in setting.items() if answer and option.question == "none"}
    return not any(
        answer and option.question != "none" and option.parameter in absent
        for option, answer in setting.items()
    )

"""The optional arguments, flags and modes of an entry, as the branches of one reading show them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum
from typing import TypeAlias

from kernelsight.interpreter.core.conditions import Condition, negate
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.run import Run
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Facts, Size, Symbol
from kernelsight.trials.entries import ENTRY_CALLS, EntryCall

OTHER_FLOAT = 0.5


class Given(Enum):
    PRESENT = "given"
    """An optional argument is passed, and nothing more is known of it."""


Setting: TypeAlias = Given | bool | int | float | str | tuple[int, int] | None
Options: TypeAlias = dict[str, Setting]
"""By parameter."""


def option_text(name: str, setting: Setting) -> str:
    return f"{name} is given" if setting is Given.PRESENT else f"{name}={setting!r}"


def plain_defaults(entry: EntryCall) -> Options:
    """The defaults that are None, True or False."""
    defaults = {name: entry.function.default(name) for name in entry.arguments}
    return {name: value for name, value in defaults.items() if value is None or type(value) is bool}


def optional_objects(entry: EntryCall) -> Options:
    """None for each optional argument that was asked for a member, as `cache.update` does."""
    return {
        name: None
        for name, value in entry.arguments.items()
        if isinstance(value, Opaque) and value.default is None and any(type(k) is str for k in value.parts)
    }


def awaits_trials(run: Run) -> bool:
    """Whether the entry under way will be read with its options decided, or by way of its callers."""
    entry = next(iter(run.notes[ENTRY_CALLS]), None)
    if entry is None or entry.is_private or not entry.is_general:
        return entry is not None and entry.is_private
    reader = OptionReader(entry)
    asked = (branch.condition for branch in run.undecided if branch.is_nested_language)
    return bool(plain_defaults(entry)) or any(map(reader.ways, asked))


class OptionReader:
    """Turns tests of an entry's symbolic arguments into settings of its parameters."""

    def __init__(self, entry: EntryCall) -> None:
        self.entry = entry
        self._names: dict[object, str] = {}
        for name, value in entry.arguments.items():
            if isinstance(value, Opaque):
                self._names[value] = name
                value = value.size if value.used_as_size else None
            if isinstance(value, Size) and isinstance(value.atom, Symbol):
                self._names[value.atom] = name

    def ways(self, condition: Condition) -> list[Options]:
        """Settings that help to make it hold. Each is one alternative."""
        if condition.key[0] != "all":
            return [dict([found])] if (found := self._setting(condition.key, condition.holds)) else []
        parts = [part if condition.holds else negate(part) for part in condition.key[1:]]
        left, right = (self.ways(part) if isinstance(part, Condition) else [] for part in parts)
        return (
            [one | other for one in left for other in right] or left + right
            if condition.holds
            else left + right
        )

    def settled(self, facts: Facts) -> Options:
        """What a path has decided."""
        keys = (
            (key, holds) for key, holds in facts.known.items() if type(key) is tuple and type(holds) is bool
        )
        return dict(
            found for key, holds in keys if key[0] in ("is", "true") and (found := self._setting(key, holds))
        )

    def _setting(self, key: tuple[Val, ...], holds: bool) -> tuple[str, Setting] | None:
        match key:
            case ("is", Opaque() as value, constant) if name := self._names.get(value):
                if constant is None:
                    return name, None if holds else self._present(name)
                if type(constant) is bool:
                    return name, constant is holds
                if holds and type(constant) in (str, int):
                    return name, constant
            case ("true", Opaque() as value) if name := self._names.get(value):
                default = self.entry.function.default(name)
                if self._is_flag(name):
                    return name, holds if holds or default is not None else None
                if holds:
                    return name, self._present(name)
                return (name, default) if default is None else None
            case ("zero" | "nonnegative", Size() as size) if len(size.symbols) == 1:
                return self._number(key[0], size, holds)
        return None

    def _number(self, kind: str, size: Size, holds: bool) -> tuple[str, Setting] | None:
        (symbol,) = size.symbols
        if (name := self._names.get(symbol)) is None:
            return None
        if type(self.entry.function.default(name)) is float:
            return name, self._present(name)
        value = symbol.size - size
        return (name, value) if kind == "zero" and holds and type(value) is int else None

    def _present(self, name: str) -> Setting:
        default = self.entry.function.default(name)
        if type(default) is float:
            return default or OTHER_FLOAT
        return True if "bool" in self._annotation(name) else Given.PRESENT

    def is_float(self, name: str) -> bool:
        return "float" in self._annotation(name) and "Tensor" not in self._annotation(name)

    def _is_flag(self, name: str) -> bool:
        default, annotation = self.entry.function.default(name), self._annotation(name)
        if type(default) is bool or "bool" in annotation:
            return True
        value = self.entry.arguments[name]
        return (
            not annotation
            and (default is UNBOUND or default is None)
            and not (value.parts or value.used_as_size)
        )

    def _annotation(self, name: str) -> str:
        annotation = self.entry.function.signature.parameters[name].annotation
        return ast.unparse(annotation) if annotation else ""

    def names_in(self, values: Iterator[Val]) -> set[str]:
        return {name for value in values if isinstance(value, Opaque) and (name := self._names.get(value))}

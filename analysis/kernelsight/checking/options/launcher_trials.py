"""Chooses the options with which a launcher is read again, so that each branch on them is decided once."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelsight.checking.arguments import default_assumption
from kernelsight.interpreter.core.choices import Choice
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.run import Undecidable
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, is_constant
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.launch import Launch
from kernelsight.sizes import TRIAL, Assumed, Assumption
from kernelsight.tensors.tensor import Tensor
from kernelsight.trials.entries import EntryCall
from kernelsight.trials.meanings import holds_boundaries
from kernelsight.trials.options import OTHER_FLOAT, Given, OptionReader, Options, option_text, plain_defaults

MOST_TRIALS = 4
MOST_TOGETHER = 6


class OptionTrial(NamedTuple):
    node: ast.AST
    """Of the function; or of a kernel, whose launchers in other files are to be found and read."""
    base: Options
    """The defaults, and the plainest setting of each option that has none."""
    parts: tuple[Options, ...] = ()
    """What differs from them. Several are tried together, and apart if that shows anything."""

    @property
    def changes(self) -> Options:
        return {name: setting for part in self.parts for name, setting in part.items()}

    def apart(self) -> list[OptionTrial]:
        return [self._replace(parts=(part,)) for part in self.parts] if len(self.parts) > 1 else []

    def assumptions(self) -> list[Assumption]:
        return [TRIAL, *[Assumption(Assumed.TRIAL, option_text(*item)) for item in self.changes.items()]]

    def presumed(self, frame: Frame, function: Function) -> Options:
        """Each option as a guess of its own, so that a finding comes to name only those that it needs."""
        changes, options = self.changes, {}
        for name, setting in (self.base | changes).items():
            guess = Assumption(Assumed.TRIAL, option_text(name, setting))
            if changes and name not in changes:
                # Whoever sets one option may well know to set another with it.
                guess = Assumption(Assumed.BRANCH, guess.text)
            elif not changes and function.default(name) is setting:
                guess = default_assumption(function, name)
            if frame.presume(guess):
                options[name] = setting
        return options


def option_trials(
    entry: EntryCall, undecided: Sequence[Undecidable], launches: Sequence[Launch], varies: bool
) -> list[OptionTrial]:
    """The plain call first. The others come only if `varies`."""
    reader, node = OptionReader(entry), entry.function.node
    deciding = _deciding(reader, launches)
    paths: list[Options] = []
    for branch in undecided:
        for way in reader.ways(branch.condition):
            # Whether the host has to work out an optional argument for itself changes no launch.
            matters = any(name in deciding or type(each) in (bool, str) for name, each in way.items())
            if (branch.is_nested_language or matters) and (
                path := reader.settled(branch.facts) | way
            ) not in paths:
                paths.append(path)
    asserted = [reader.settled(each.facts) for each in launches]
    paths += [each for each in asserted if each and each not in paths]
    base = _base(entry, paths)
    base |= {
        name: each
        for name, each in asserted[0].items()
        if all(_includes(one, {name: each}) for one in asserted)
    }
    tested = {name for branch in undecided for way in reader.ways(branch.condition) for name in way}
    passed = reader.names_in(value for launch in launches for value in launch.arguments.values())
    for name in base:
        # Nothing provides for its absence, so a valid call gives it.
        if base[name] is None and name in passed - tested and reader.is_float(name):
            base[name] = OTHER_FLOAT
        elif base[name] is None and name not in tested and _is_used_as_tensor(entry, name, launches):
            base[name] = Given.PRESENT
    needs = list(_needs(reader, launches))
    for name, under in needs:
        if name not in tested and _includes(base, under) and base.get(name, UNBOUND) is None:
            base[name] = Given.PRESENT
    trials = [OptionTrial(node, base)] if base else []
    if entry.is_private:
        return trials
    # The plain call stands in for the general reading, so it has to come to every launch.
    if not varies and all(_includes(base, each) for each in asserted):
        return trials
    parts: list[Options] = []
    for path in paths:
        part = {name: setting for name, setting in path.items() if not _includes(base, {name: setting})}
        for name, under in needs:
            if (
                part
                and under
                and name not in path
                and _includes(base | part, under)
                and not _includes(base, under)
            ):
                part[name] = Given.PRESENT
        if part and part not in parts:
            parts.append(part)
    return trials + [OptionTrial(node, base, pack) for pack in _packed(parts, paths, base)[:MOST_TRIALS]]


def _is_used_as_tensor(entry: EntryCall, name: str, launches: Sequence[Launch]) -> bool:
    """Whether the host has, on its way to every launch."""
    value = entry.arguments.get(name)
    return isinstance(value, Opaque) and all(
        isinstance(each.facts.known.get(value), Tensor) for each in launches
    )


def _includes(options: Options, part: Options) -> bool:
    return all(name in options and repr(options[name]) == repr(setting) for name, setting in part.items())


def _base(entry: EntryCall, paths: Sequence[Options]) -> Options:
    base = plain_defaults(entry)
    for name in dict.fromkeys(name for path in paths for name in path):
        settings = [path[name] for path in paths if name in path]
        if (default := entry.function.default(name)) is not UNBOUND:
            if is_constant(default) and type(default) is not tuple:
                base[name] = default
        elif modes := [each for each in settings if type(each) in (str, int)]:
            base[name] = modes[0]
        else:
            base[name] = False if any(type(each) is bool for each in settings) else Given.PRESENT
    return base


def _deciding(reader: OptionReader, launches: Sequence[Launch]) -> set[str]:
    """The options that decide whether a launch happens, or that choose between values for it."""
    names: set[str] = set()
    for launch in launches:
        names.update(reader.settled(launch.facts))
        for value in launch.arguments.values():
            if type(value) is Choice:
                tested = {name for way in reader.ways(value.condition) for name in way}
                names |= tested - reader.names_in(_sides(value))
    return names


def _sides(value: Val) -> Iterator[Val]:
    yield from value.options() if type(value) is Choice else [value]


def _needs(reader: OptionReader, launches: Sequence[Launch]) -> Iterator[tuple[str, Options]]:
    """Each optional tensor that a kernel uses without testing for it, and the options under which it does."""
    for launch in launches:
        for access in launch.execution.accesses if launch.execution else ():
            passed = launch.arguments.get(access.buffer.name or "") if access.buffer else None
            for name in reader.names_in(iter([passed])):
                if reader.entry.function.default(name) is None and name not in (
                    under := reader.settled(access.facts)
                ):
                    yield name, under


def _priority(part: Options) -> tuple[int, int]:
    """Packed sequences alone, then what goes without them, then the rest. Larger parts reach more."""
    if any(map(holds_boundaries, part)):
        return (0 if len(part) == 1 else 2), -len(part)
    return 1, -len(part)


def _packed(parts: Sequence[Options], paths: Sequence[Options], base: Options) -> list[tuple[Options, ...]]:
    """Parts share a trial where neither turns the other's branches off. Packed sequences change too much."""
    packs: list[list[Options]] = []

    def reached(*chosen: Options) -> set[int]:
        options = base | {name: setting for part in chosen for name, setting in part.items()}
        return {index for index, path in enumerate(paths) if _includes(options, path)}

    covered = reached()
    for part in sorted(parts, key=_priority):
        if not (new := reached(part) - covered):
            continue
        for pack in packs:
            wanted = new | (reached(*pack) - reached())
            is_alike = _priority(part)[0] == _priority(pack[0])[0] != 0
            if len(pack) < MOST_TOGETHER and is_alike and wanted <= reached(*pack, part):
                pack.append(part)
                break
        else:
            packs.append(pack := [part])
        covered |= reached(*pack)
    if packs and _priority(packs[0][0])[0] == 0:
        # States and gates are laid out in another way for packed sequences, with no branch to show it.
        tensors = (
            part for part in parts if _priority(part)[0] == 1 and set(part.values()) == {Given.PRESENT}
        )
        packs[0] += [packs[0][0] | part for part in tensors]
    return [tuple(pack) for pack in packs]

"""Chooses the options with which a layer is built again, to reach the branches that its defaults rule out."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import combinations

from kernelsight.checking.options.launcher_trials import OptionTrial
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.functions import Function
from kernelsight.trials.branches import Branch, Tests, branches_in
from kernelsight.trials.entries import EntryCall
from kernelsight.trials.options import Given, Options, Setting
from kernelsight.trials.proportions import unequal_sizes

MOST_STEPS = 4000
"""A class that takes more to read has no trials."""
USUAL_STEPS = 1200
"""For all the trials of a class that has several, each taken to cost what the plain reading did."""
MOST_TRIALS = 3
MOST_TOGETHER = 8
MOST_SETTINGS = 8


def layer_trials(cls: Class, constructor: EntryCall, steps: int) -> list[OptionTrial]:
    """`steps` is what reading the class with its defaults took."""
    function, most = constructor.function, min(MOST_TRIALS, max(USUAL_STEPS // max(steps, 1), 1))
    is_layer = isinstance(cls.lookup("forward"), Function)
    if steps > MOST_STEPS or not (is_layer and isinstance(function.node, ast.FunctionDef)):
        return []
    defaults: Options = {}
    for name in constructor.arguments:
        default = function.default(name)
        may_be_none = type(default) is int and _is_tested_for_none(function, name)
        if default is None or type(default) in (bool, str) or may_be_none:
            defaults[name] = default
    tests = Tests(function.module, function.node, defaults)
    own = [each for each in cls.node.body if isinstance(each, ast.FunctionDef)] if defaults else []
    branches = [branch for method in own for branch in branches_in(method, method.body)]
    branches = [branch for branch in branches if tests.options_in(branch)]
    rejections = [branch for branch in branches if branch.rejects]
    packs: list[tuple[list[Options], list[Branch]]] = []

    def reaches(parts: list[Options], wanted: list[Branch]) -> bool:
        changes = {name: setting for part in parts for name, setting in part.items()}
        return (
            all(part.items() <= changes.items() for part in parts)
            and all(tests.is_taken(each, changes) is not False for each in wanted)
            and not any(tests.is_taken(each, changes) for each in rejections)
        )

    def add(part: Options, wanted: list[Branch]) -> None:
        for parts, reached in packs:
            if (part in parts or len(parts) < MOST_TOGETHER) and reaches([*parts, part], reached + wanted):
                parts += [part] * (part not in parts)
                reached += wanted
                return
        packs.append(([part], wanted))

    for part in unequal_sizes(constructor):
        add(part, [])
    for branch in branches:
        if not branch.rejects and tests.is_taken(branch, {}) is False:
            ways = _ways(constructor, tests, branch)
            if way := next((each for each in ways if reaches([each], [branch])), None):
                add(way, [branch])
    return [OptionTrial(cls.node, {}, tuple(sorted(parts, key=len))) for parts, _ in packs[:most]]


def _is_tested_for_none(function: Function, name: str) -> bool:
    return bool(re.search(rf"if {name} is (not )?None", function.module.file.segment(function.node)))


def _ways(constructor: EntryCall, tests: Tests, branch: Branch) -> Iterator[Options]:
    """Each other setting of the options that a branch tests, and then each pair."""
    settings: list[tuple[str, Setting]] = []
    for name, words in tests.options_in(branch).items():
        default = constructor.function.default(name)
        written = constructor.function.signature.parameters[name].annotation
        annotation = ast.unparse(written) if written else ""
        if type(default) is bool or (default is None and "bool" in annotation):
            settings.append((name, not default))
        elif type(default) is int:
            settings.append((name, None))
        elif words:
            settings += [(name, word) for word in dict.fromkeys(words) if word != default]
        elif default is None and not branch.is_expression:
            # `a if a is not None else b` has nothing to show, and an unknown in its place hides shapes.
            settings.append((name, Given.PRESENT))
    for count in (1, 2):
        yield from map(dict, combinations(settings[:MOST_SETTINGS], count))

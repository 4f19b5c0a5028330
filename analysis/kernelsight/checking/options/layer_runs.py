"""Builds a layer again with other options, and keeps what only that shows."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import replace

from kernelsight.checking.analysis import Entry
from kernelsight.checking.arguments import default_assumption, option_values
from kernelsight.checking.explorer import Explorer
from kernelsight.checking.options.joined_parameters import at_parameter
from kernelsight.checking.options.launcher_trials import OptionTrial
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.notes import Notes
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.functions import Function
from kernelsight.results import Diagnostic
from kernelsight.sizes import PRECONDITION, Assumed, Assumption
from kernelsight.source.file import Definition
from kernelsight.trials.options import Given
from kernelsight.witness import Variant

MOST_STEPS_APART = 8000
"""For trying the options of a class one by one, where together they fail."""


def _left_at_default(frame: Frame, fault: Fault) -> list[Assumption]:
    """Whoever sets one option may well know to set another with it."""
    behind = {*fault.assumes, *frame.facts.assumptions_behind(fault.about)}
    layer = frame.run.subject
    if layer and isinstance(forward := layer.cls.lookup("forward"), Function):
        # Any call may leave out what `forward` does not require.
        behind -= {default_assumption(forward, name) for name in forward.signature.defaults}
    return [PRECONDITION] if any(each.kind is Assumed.DEFAULT for each in behind) else []


class _LayerExplorer(Explorer):
    """With `explains`, findings come to name just the defaults that they need, which takes more readings."""

    def __init__(self, parent: Explorer, trial: OptionTrial, record: bool, explains: bool) -> None:
        super().__init__(parent.program, parent.module, record)
        self.policy = replace(parent.policy, counts_cost=False)
        self.discharges, self.is_general, self.is_varied = explains, False, True
        self._trial = trial

    def twin(self) -> Explorer:
        return _LayerExplorer(self, self._trial, record=False, explains=False)

    def start(self) -> Frame:
        frame = super().start()
        hooks = frame.run.hooks = copy(frame.run.hooks)
        hooks.assumptions = [*hooks.assumptions, _left_at_default]
        return frame

    def cls(self, frame: Frame, cls: Class) -> None:
        if cls.node is self._trial.node:
            with ExitStack() as stack:
                for assumption in self._trial.assumptions():
                    stack.enter_context(frame.run.assuming(assumption))
                super().cls(frame, cls)

    def constructor_arguments(
        self, frame: Frame, function: Function, given: dict[str, Val]
    ) -> dict[str, Val]:
        changes = self._trial.changes
        plain = {name: setting for name, setting in changes.items() if "." not in name}
        arguments = super().constructor_arguments(
            frame, function, given | option_values(frame, function, plain)
        )
        for name in changes.keys() - plain.keys():
            owner, _, field = name.partition(".")
            arguments[owner].parts[field] = changes[name]
        return arguments

    def members(self, frame: Frame, instance: Instance) -> None:
        """Other methods are read by way of `forward`, since the options may rule out calling them."""
        forward = instance.cls.lookup("forward")
        if instance.complete and isinstance(forward, Function):
            self.method(frame, instance, forward, forward)


def run_layer_trials(parent: Explorer, node: Definition, index: int, trials: Sequence[OptionTrial]) -> None:
    """Add to the analysis of `parent`, which has read the class with its defaults."""
    analysis = parent.analysis
    seen = {(each.span, each.rule) for each in parent.found_untried.get(node, ())}
    steps_left = MOST_STEPS_APART

    def read(trial: OptionTrial, explains: bool = False) -> Explorer:
        explorer = _LayerExplorer(parent, trial, analysis.records_values and not explains, explains)
        explorer.definition(node, index)
        analysis.internal_errors += explorer.analysis.internal_errors
        return explorer

    def new_in(explorer: Explorer) -> list[Diagnostic]:
        found = (each for each in explorer.analysis.diagnostics if each.rule != "analysis-limit")
        return [each for each in found if (each.span, each.rule) not in seen]

    def attempt(trial: OptionTrial) -> int:
        """Gives the steps that it took."""
        nonlocal steps_left
        explorer = read(trial)
        entries, found = explorer.analysis.entries, new_in(explorer)
        if (found or not all(entry.complete for entry in entries)) and (apart := trial.apart()):
            # Options that were never meant to go together may fail in any way.
            for part in apart:
                if steps_left > 0:
                    spent = attempt(part)
                    steps_left -= spent
            return explorer.spent
        if found:
            options = tuple((name, ... if s is Given.PRESENT else s) for name, s in trial.changes.items())
            found = [
                replace(each, variant=Variant(node.name, options))
                for each in new_in(read(trial, explains=True))
            ]
            analysis.diagnostics += [at_parameter(each, parent.module, node, trial.changes) for each in found]
            seen.update((each.span, each.rule) for each in found)
        if analysis.records_values:
            analysis.entries += _only_new_values(entries, analysis.entries)
        return explorer.spent

    for trial in trials:
        attempt(trial)


def _only_new_values(entries: Iterable[Entry], earlier: Sequence[Entry]) -> list[Entry]:
    """Lines that the defaults reach keep the shapes that those give them."""
    kept = []
    for entry in entries:
        shown: set[ast.AST] = set().union(*(entry.recorded.keys() & each.recorded.keys() for each in earlier))
        if recorded := {node: value for node, value in entry.recorded.items() if node not in shown}:
            kept.append(
                entry._replace(kind="trial", subject=None, trace=[], recorded=recorded, notes=Notes())
            )
    return kept

"""Reads a launcher once for each setting of its options, with every kernel that it launches."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kernelsight.checking.analysis import EntryKind, Subject
from kernelsight.checking.arguments import option_values
from kernelsight.checking.explorer import Explorer, definitions_in
from kernelsight.checking.options.launcher_trials import option_trials
from kernelsight.checking.size_comments import declared_for
from kernelsight.checking.specs import SpecReader
from kernelsight.fuzz.kernels.docstrings import docstring_of, documented_tensors
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.run import Undecidable
from kernelsight.interpreter.core.signals import Fault, Raised, Undecided
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.launch import LAUNCHES, Launch
from kernelsight.sizes import Facts
from kernelsight.source.module import Module
from kernelsight.trials.entries import ENTRY_CALLS, EntryCall
from kernelsight.trials.options import Given, Options, plain_defaults

MOST_SETTINGS = 6
STEPS = 200_000


class Reading(NamedTuple):
    frame: Frame
    call: EntryCall
    launches: list[Launch]
    facts: Facts
    """Those that hold when it returns."""
    undecided: list[Undecidable]
    is_complete: bool
    is_differentiable: bool


class Target(NamedTuple):
    """What is to be fuzzed."""

    program: Program
    module: Module
    name: str
    """Of a function, a class or a method, in that module."""
    inputs: Mapping[str, ast.expr]
    """The user's descriptions of arguments."""
    reference: Function | None = None
    """It is called with the same arguments, so that what it needs of them counts too."""


class _Reader(Explorer):
    def __init__(self, target: Target, options: Options, trusts_docstring: bool) -> None:
        super().__init__(target.program, target.module, record=False)
        self.policy = replace(self.policy, reads_every_call=True, checks_passes=False)
        self.discharges, self.is_general, self.steps = False, False, STEPS
        self._target, self._options, self._trusts_docstring = target, options, trusts_docstring
        self.reading: Reading | None = None

    def read(self) -> Reading | None:
        outer = self.module.definitions.get(self._target.name.partition(".")[0])
        for index, statement in enumerate(self.module.file.tree.body):
            if outer and outer in definitions_in([statement]):
                self.definition(outer, index)
        return self.reading

    def nested_definitions(self, frame: Frame, outer: ast.AST) -> None:
        """Nobody can call those."""

    def function(
        self,
        frame: Frame,
        function: Function,
        kind: EntryKind,
        subject: Subject,
        given: dict[str, Val],
        name: str = "",
    ) -> None:
        method = self._target.name.partition(".")[2].replace("apply", "forward") or "forward"
        if kind == "method" and name.rpartition(".")[2] != method:
            return
        run, first = frame.run, len(self.analysis.entries)
        undecided = run.undecided = []
        entered: list[ast.AST] = []

        def go_on() -> None:
            entered.extend(run.entered)
            self.backward(frame, first)

        name = name or function.name
        action = partial(self.call, frame, function, subject, given, name)
        with run.discarding():
            self.enter(frame, name, kind, function.node, subject, action, go_on)
        entries = self.analysis.entries[first:]
        if calls := entries[0].notes[ENTRY_CALLS]:
            launches = [each for entry in entries for each in entry.notes[LAUNCHES] if each.execution]
            has_backward = calls[0].name.endswith(".apply") or any(map(_is_autograd_forward, entered))
            self.reading = Reading(
                frame, calls[0], launches, entries[0].facts, undecided, entries[0].complete, has_backward
            )

    def call(
        self,
        frame: Frame,
        function: Function,
        subject: Subject,
        given: dict[str, Val],
        name: str,
        arguments: dict[str, Val],
    ) -> Val:
        result = super().call(frame, function, subject, given, name, arguments)
        if reference := self._target.reference:
            passed = frame.run.notes[ENTRY_CALLS][0].arguments
            names = reference.signature.positional
            by_name = {key: value for key, value in passed.items() if key in names}
            others = [value for key, value in passed.items() if key not in names]
            by_place = dict(zip((key for key in names if key not in passed), others, strict=False))
            with suppress(Fault, Raised, Undecided):
                call(frame, reference, Arguments([], by_name | by_place))
        return result

    def options(self, frame: Frame, function: Function) -> dict[str, Val]:
        declared = declared_for(self.program.index, function.module, function.node)
        specs = SpecReader(declared.sizes)
        described = declared.values | dict(self._target.inputs)
        parameters = function.signature.parameters
        values = option_values(frame, function, self._options)
        if self._trusts_docstring and not described:
            for name, tensor in documented_tensors(function.node, declared.sizes).items():
                is_required = name not in function.signature.defaults
                if self._options.get(name, Given.PRESENT if is_required else None) is Given.PRESENT:
                    values[name] = tensor
        values |= {
            name: specs.value(node, name, name) for name, node in described.items() if name in parameters
        }
        return {name: size for name, size in specs.symbols.items() if name in parameters} | values


def _is_autograd_forward(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef(name="forward" | "setup_context", args=ast.arguments(args=[first, *_])):
            return first.arg.endswith(("ctx", "context"))
    return False


def readings(target: Target) -> Iterator[Reading]:
    """The plain call first. A setting that the launcher refuses, or that launches nothing, is left out."""

    def read(options: Options) -> Reading | None:
        found = _Reader(target, options, trusts_docstring=True).read()
        if found and not (found.is_complete and found.launches) and docstring_of(found.call.function.node):
            return _Reader(target, options, trusts_docstring=False).read()
        return found

    if (general := read({})) is None:
        return
    entry = general.call._replace(is_private=False)
    trials = option_trials(entry, general.undecided, general.launches, True) if general.launches else []
    settings = [trials[0].base if trials else plain_defaults(entry)]
    for trial in [*trials, *[part for each in trials for part in each.apart()]]:
        if (options := trial.base | trial.changes) not in settings:
            settings.append(options)
    count = 0
    for options in settings[: 2 * MOST_SETTINGS]:
        found = read(options) if options else general
        if found and found.is_complete and found.launches:
            yield found
            if (count := count + 1) == MOST_SETTINGS:
                return
    if not count and general.launches:
        yield general

"""From the name of a launcher or a kernel to the families of its calls."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from pathlib import Path

from kernelsight.checking import Analyser
from kernelsight.checking.options.launchers import launchers_elsewhere
from kernelsight.checking.specs import EXAMPLE, SpecReader, parsed
from kernelsight.checking.stack import with_deep_stack
from kernelsight.fuzz.kernels.families import Family
from kernelsight.fuzz.kernels.generalising import family_of
from kernelsight.fuzz.kernels.reading import Target, readings
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.kernel import Kernel
from kernelsight.results import UsageError
from kernelsight.source.module import Module


def families_of(
    analyser: Analyser,
    module: Module,
    name: str,
    inputs: Sequence[str] = (),
    against: tuple[Path, str] | None = None,
) -> tuple[Family, ...]:
    """Empty if it launches no kernel. For a kernel they call its launcher, which may be in another file.

    `inputs` describe arguments, as size comments do. `against` names a reference.
    """
    described = dict(map(_described, inputs))
    found: list[Family] = []

    def read() -> None:
        for home, entry in _launchers(analyser, module, name):
            target = Target(analyser.program, home, entry, described)
            found[:] = _families(target)
            # Reading a reference may tie sizes that could differ, so it only serves to settle guesses.
            if against and _guesses(found):
                reference = analyser.program.member(analyser.index.module_at(against[0]), against[1])
                if isinstance(reference, Function):
                    informed = _families(target._replace(reference=reference))
                    found[:] = informed if informed and _guesses(informed) < _guesses(found) else found
            if found:
                return

    with_deep_stack(read)
    return tuple(found)


def _families(target: Target) -> list[Family]:
    found = []
    for reading in readings(target):
        if unknown := [each for each in target.inputs if each not in reading.call.arguments]:
            raise UsageError(f"--input: {reading.call.name} has no parameter {unknown[0]!r}")
        found.append(family_of(reading))
    return [each for at, each in enumerate(found) if each and each not in found[:at]]


def _guesses(families: Sequence[Family]) -> int:
    return len({name for each in families for name, form in each.tensors.items() if form.is_guessed})


def _described(text: str) -> tuple[str, ast.expr]:
    name, _, value = text.partition(":")
    node = parsed(value, f"--input {text!r} is not a name and a value, {EXAMPLE}")
    SpecReader({}).value(node, name.strip(), f"--input {text!r}")
    return name.strip(), node


def _launchers(analyser: Analyser, module: Module, name: str) -> list[tuple[Module, str]]:
    """A kernel's launchers, the public ones first. Anything else stands for itself."""
    kernel = analyser.program.member(module, name) if "." not in name else None
    if not isinstance(kernel, Kernel):
        return [(module, name)]
    definitions = [each for each in module.file.tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
    mentions = {each.name: {n.id for n in ast.walk(each) if isinstance(n, ast.Name)} for each in definitions}
    reached = [name]
    for inner in reached:
        reached += [outer for outer, names in mentions.items() if inner in names and outer not in reached]
    hosts = [each for each in reached if not isinstance(analyser.program.member(module, each), Kernel)]
    own = [(module, each) for each in sorted(hosts, key=lambda each: each.startswith("_"))]
    return own or [(each.module, each.name) for each in launchers_elsewhere(analyser.program, kernel)]

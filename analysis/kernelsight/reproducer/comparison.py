"""A script that holds a launcher against a reference, under the sanitizer."""

import ast
from collections.abc import Sequence

from kernelsight.reproducer.carrying import carried
from kernelsight.reproducer.replay import WitnessOrigins, _CallWriter, _opening, _written_names
from kernelsight.reproducer.stand_ins import with_optional_imports
from kernelsight.results import Reproducer, ReproducerOptions, UsageError
from kernelsight.slicing.origins import Defined, External
from kernelsight.slicing.slices import find_target, place, slice_of
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.witness import Symptom, Trial, Witness

_CARRIED = ("stand_in_gpu", "replay", "tested", "built", "AgainstReference")
_OWN_NAMES = ("tensor", "FINDING", "CALLS", "WATCHER", "test_reproducer")


def comparison_script(
    index: Index, trials: Sequence[Trial], against: tuple[Module, str], options: ReproducerOptions
) -> Reproducer:
    """`trials` call one entry."""
    if options.sizes or options.compile_only or options.form == "benchmark":
        raise UsageError("--against does not go with --set, --compile-only or --form benchmark")
    first, (other, other_name) = trials[0], against
    module = index.module_at(first.path)
    target, _ = find_target(module, first.entry.rpartition(".")[0] or first.entry)
    origins = WitnessOrigins(index, module, target, options.keep_decorators)
    owner, member = find_target(other, other_name)
    entry = Defined(origins.home, target.name)
    reference = Defined(origins.home if other is module else other, owner.name)
    names = _written_names(Witness(tuple(trials), Symptom("raises")))
    written = {name: origins.of_name(origins.home, name) for name in names}
    symbols = {name: origin for name, origin in written.items() if isinstance(origin, Defined | External)}
    sanitizer = carried(_CARRIED)
    found = slice_of(
        origins,
        [External("torch", None, "torch"), entry, reference, *symbols.values()],
        reserved=[*sanitizer.names, *_OWN_NAMES],
        imported=sanitizer.imports,
        keep_decorators=options.keep_decorators,
        keep_configs=True,
    )
    found = with_optional_imports(origins, found)
    writer = _CallWriter(origins, target, found, entry, symbols)
    if first.constructor is not None:
        writer.entry = f"tested({writer.entry})"
    calls = [writer.call(trial).partition("(\n") for trial in trials]
    is_whole = not isinstance(owner, ast.ClassDef) or member in ("", "forward")
    finding = f"{target.name} differs from {other_name}"
    verdict = "replay(FINDING, WATCHER, CALLS)"
    ending = [
        f"FINDING = {finding!r}",
        f"WATCHER = AgainstReference(reference={found.names[reference]}{'' if is_whole else f'.{member}'})",
        "CALLS = [",
        *(f"    lambda tensor: tested({callee})(\n{arguments}," for callee, _, arguments in calls),
        "]\n",
        f"\ndef test_reproducer():\n    assert {verdict} == 0\n"
        if options.form == "pytest"
        else f'if __name__ == "__main__":\n    sys.exit({verdict})\n',
    ]
    header = [
        f"Reproducer for {target.name} ({place(index, module, target.lineno)}).",
        f"It watches for a result or a gradient that differs from that of {other_name}.",
        *origins.notes(),
        *(f"Unresolved: {note}" for note in found.unresolved),
    ]
    opening = _opening(header, found, sanitizer, index.settings_for(module.path).gpu, options)
    name = f"{'test' if options.form == 'pytest' else 'repro'}_{target.name.lstrip('_')}.py"
    return Reproducer("\n\n\n".join([opening, found.code, "\n".join(ending)]), name, found.unresolved)

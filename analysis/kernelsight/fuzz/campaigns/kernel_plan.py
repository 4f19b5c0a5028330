"""What to call, on which inputs, and against what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelsight.callgraph import call_graph
from kernelsight.checking import Analyser
from kernelsight.checking.targets import definitions_of, require_definition
from kernelsight.fuzz.campaigns.plan import Plan, own_folders
from kernelsight.fuzz.kernels.families import Family
from kernelsight.fuzz.kernels.planning import families_of
from kernelsight.reproducer.carrying import carried
from kernelsight.reproducer.replay import WitnessOrigins
from kernelsight.results import Span, UsageError
from kernelsight.slicing.origins import Defined, External
from kernelsight.slicing.slices import find_target, slice_of
from kernelsight.source.file import Definition
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.workers import interpreter_of

CARRIED = ("stand_in_gpu", "replay", "tested", "built")
_WATCHERS = ("Oracles", "AgainstReference", "FiniteDifferences")
_OWN_NAMES = ("tensor", "FINDING", "CALLS", "WATCHER")


@dataclass(frozen=True, slots=True)
class Code:
    """A slice that holds the launcher and its reference."""

    future_annotations: bool
    imports: str
    text: str
    names: Mapping[str, str]
    """What `subject.name` and `reference.name` are called in it."""


@dataclass(frozen=True, slots=True)
class KernelPlan(Plan):
    """That of a launcher, which `name` and `span` give even if its kernel was named."""

    families: tuple[Family, ...]
    against: Plan | None
    gpu: tuple[str | int, ...]
    """The arguments of `stand_in_gpu`."""
    code: Code | None
    """None if it cannot stand alone."""


def is_kernel_code(analyser: Analyser, module: Module, name: str) -> bool:
    """Whatever else is named may be a pass, a pipeline or a backend, which have no one form."""
    kind = next(
        (each.kind for each, _ in definitions_of(analyser.analyse(module)) if each.name == name), None
    )
    if kind in (None, "pass"):
        return False
    if kind in ("kernel", "module") or f"{name}.backward" in module.definitions:
        return True
    graph = call_graph(analyser.index, module, name, False, None, ("torch", "triton", "tl"))
    return any(edge.kind == "launch" for edge in graph.edges)


def plan_kernels(
    analyser: Analyser, module: Module, name: str, against: tuple[Path, str] | None, inputs: Sequence[str]
) -> KernelPlan:
    index = analyser.index
    require_definition(module, name)
    reference = _importing(index, index.module_at(against[0]), against[1]) if against else None
    if families := families_of(analyser, module, name, inputs, against):
        module, name = index.module_at(families[0].path), families[0].entry
        name = name.removesuffix(".apply").removesuffix(".forward")
    own, gpu = _importing(index, module, name), index.settings_for(module.path).gpu
    target = ("cuda", gpu.capability) if gpu.capability else ("hip", gpu.target)
    return KernelPlan(
        own.name,
        own.span,
        own.python,
        own.module,
        own.search_path,
        families,
        reference,
        (gpu.title, *target, gpu.warp_size, gpu.multiprocessors, gpu.shared_memory),
        _sliced(index, {"subject": own} | ({"reference": reference} if reference else {})),
    )


def _importing(index: Index, module: Module, name: str) -> Plan:
    node = require_definition(module, name)
    span = module.file.name_span(node) if isinstance(node, Definition) else Span(module.path, 1, 1, 1, 1)
    return Plan(name, span, interpreter_of(index.environment), module.name, own_folders(index, module))


def _sliced(index: Index, roles: Mapping[str, Plan]) -> Code | None:
    home = index.module_at(roles["subject"].span.path)
    origins = WitnessOrigins(index, home, find_target(home, roles["subject"].name)[0], False)
    symbols = {}
    for role, plan in roles.items():
        module, name = index.module_at(plan.span.path), plan.name.partition(".")[0]
        symbols[f"{role}.{name}"] = Defined(origins.home if module is home else module, name)
    sanitizer = carried([*CARRIED, *_WATCHERS])
    try:
        found = slice_of(
            origins,
            [External("torch", None, "torch"), *symbols.values()],
            reserved=[*sanitizer.names, *_OWN_NAMES],
            imported=sanitizer.imports,
            keep_configs=True,
        )
    except UsageError:
        return None
    if found.unresolved:
        return None
    imports = "\n".join([*found.standard_imports, *found.imports])
    names = {name: found.names[symbol] for name, symbol in symbols.items()}
    return Code(found.future_annotations, imports, found.code, names)

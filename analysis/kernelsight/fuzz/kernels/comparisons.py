"""A launcher's first inputs, as a script that compares it with a reference."""

from kernelsight.checking import Analyser
from kernelsight.checking.targets import require_definition
from kernelsight.fuzz.kernels.drawing import draw
from kernelsight.fuzz.kernels.planning import families_of
from kernelsight.reproducer.comparison import comparison_script
from kernelsight.results import Reproducer, ReproducerOptions, UsageError
from kernelsight.source.module import Module

_CALLS = 3


def compared(
    analyser: Analyser,
    module: Module,
    name: str | int,
    against: tuple[Module, str],
    options: ReproducerOptions,
) -> Reproducer:
    if isinstance(name, int):
        raise UsageError("--against needs a kernel or a launcher by name; write PATH::NAME")
    require_definition(module, name)
    require_definition(*against)
    if not (families := families_of(analyser, module, name)):
        raise UsageError(
            f"found no call of {name} that launches a Triton kernel, so there is none to compare"
        )
    trials = dict.fromkeys(draw(families, seed).trial for seed in range(max(_CALLS, len(families))))
    return comparison_script(analyser.index, list(trials), against, options)

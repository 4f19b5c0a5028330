"""The lines of a benchmark that work out the roofline bound from the sizes at the top of the script."""

from collections.abc import Mapping

from kernelsight.cost import CostReport
from kernelsight.cost.roofline import Demand, Roofline, roofline
from kernelsight.reproducer.inputs import Inputs
from kernelsight.reproducer.scenario import Scenario, as_identifier
from kernelsight.reproducer.script import Main
from kernelsight.sizes import Dim, Facts, symbols_of
from kernelsight.sizes.polynomial import applications_in

_SPELT = {"floordiv", "mod", "pow", "min", "max", "cdiv", "next_power_of_2"}
# A kernel's formulas leave padding out, so they may give less than was counted, but never more.
_TOLERANCE = 1.01


def bound_lines(main: Main, report: CostReport, general: CostReport, bound: Roofline) -> list[str]:
    """`report` is on the script's numbers, and `general` on its names."""
    demand, gpu = report.figures.demand, bound.gpu
    figures = general.formulas if general.launch and general.formulas else general.figures
    assert demand
    total = figures.total
    units = [
        (figures.causal_flops, sum(demand.matmul_flops.values()), Demand(demand.matmul_flops, {}, 1)),
        (total.other_flops, sum(demand.other_flops.values()), Demand({}, demand.other_flops, 1)),
        (figures.distinct_bytes or total.bytes_moved, demand.traffic, Demand({}, {}, demand.traffic)),
    ]
    times = []
    for formula, count, alone in units:
        own = roofline(alone, gpu) if count else None
        text = _spelt(main, formula, count, report.figures.sizes) if own else "0"
        if text is None:
            return _fixed(main, bound)
        times.append(f"({text}) / {count / own.seconds:.4g}" if own else "0")
    compute, memory = main.new_name("compute_time"), main.new_name("memory_time")
    return [
        "# FLOPs and bytes, over the GPU's peak rates.",
        f"{compute} = max({times[0]}, {times[1]})",
        f"{memory} = {times[2]}",
        f'print(f"roofline: {{1e3 * max({compute}, {memory}):.4g}} ms on", {gpu.title + ","!r},',
        f'      "compute-bound" if {compute} > {memory} else "memory-bound")',
    ]


def _spelt(main: Main, formula: Dim, count: int, others: Mapping[str, int]) -> str | None:
    """The formula over the script's constants. None unless it agrees with what was counted."""
    scenario, spellings = Scenario(Facts()), {}
    for symbol in symbols_of(formula):
        name = as_identifier(symbol.name or "")
        value = main.numbers.get(name, others.get(symbol.name or "", symbol.default))
        if value is None:
            return None
        scenario.values[symbol], spellings[symbol] = value, name if name in main.numbers else str(value)
    follows = not main.numbers or not main.numbers.keys().isdisjoint(spellings.values())
    if not follows or any(atom.function not in _SPELT for atom in applications_in(formula)):
        return None
    if not 0 < (scenario.number(formula) or 0) <= _TOLERANCE * count:
        return None
    return Inputs(main, scenario, has_triton=False).size_with(formula, spellings, "size")


def _fixed(main: Main, bound: Roofline) -> list[str]:
    """With no formula, the bound is printed only while the sizes are those that it was worked out for."""
    line = f"roofline: {bound.seconds * 1e3:.4g} ms on {bound.gpu.title}, {bound.bound}-bound"
    return [
        f"if [{', '.join(main.numbers)}] == {list(main.numbers.values())}:",
        f"    print({line!r})",
        "else:",
        '    print("roofline: unknown for these sizes; extract again with --set")',
    ]

"""What a reproducer takes from analysis: launches, calls and tensors, in the terms that a script needs."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernelsight.callgraph.mentions import Mentions
from kernelsight.checking import Analyser
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val, is_constant
from kernelsight.kernels.kernel import Kernel
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Dim, Facts, Shape, as_symbol, product, symbols_of
from kernelsight.source.file import Definition
from kernelsight.source.module import Module
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.tensor import Tensor

if TYPE_CHECKING:
    from kernelsight.kernels.launch import Launch

_MOST_OTHER_FILES = 6
_TRITON_DTYPES = {"bool": "int1", "float8_e4m3fn": "float8e4nv", "float8_e5m2": "float8e5"}


@dataclass(frozen=True, slots=True)
class Array:
    """A tensor. `dtype` is None if unknown, and `strides` is None if it may be contiguous."""

    shape: Shape
    dtype: str | None
    strides: tuple[Dim, ...] | None


@dataclass(frozen=True, slots=True)
class LaunchCase:
    """A launch under one tuning config, whose values are among the `arguments`."""

    site: Site | None
    arguments: dict[str, Val]
    grid: tuple[Val, ...] | None
    facts: Facts
    kernel: Kernel | None = None
    program: Program | None = None
    tuned: frozenset[str] = frozenset()
    """The arguments that a tuning decorator would supply."""


@dataclass(frozen=True, slots=True)
class CallCase:
    constructor: dict[str, Val]
    arguments: dict[str, Val]
    facts: Facts


def launch_cases(analyser: Analyser, module: Module, kernel: ast.FunctionDef) -> list[LaunchCase]:
    """The launches in the kernel's file, or else in another. With none, a case that says nothing."""
    launches = _launches_in(analyser, module, kernel)
    if not launches:
        mentioning = (other for other, _ in Mentions(analyser.index, module).statements(kernel.name))
        others = [other for other in dict.fromkeys(mentioning) if other is not module]
        found = (_launches_in(analyser, other, kernel) for other in others[:_MOST_OTHER_FILES])
        launches = next(filter(None, found), [])
    if not launches:
        value = analyser.analyse(module).values.get(kernel)
        if not isinstance(value, Kernel):
            return []
        first = value.tuner.configs[0].values if value.tuner and value.tuner.configs else {}
        return [LaunchCase(None, dict(first), None, Facts(), value, analyser.program, frozenset(first))]
    return [_case(analyser, launch) for launch in launches]


def _launches_in(analyser: Analyser, module: Module, kernel: ast.FunctionDef) -> list[Launch]:
    launches = analyser.analyse(module, record=True).launches
    return [launch for launch in launches if launch.kernel.node is kernel]


def _case(analyser: Analyser, launch: Launch) -> LaunchCase:
    """Tuned sizes are symbols where they can be, so that the grid follows when one is edited."""
    options = _first_options(launch)
    tuned = frozenset([*options, *(launch.configs[0].values if launch.configs else ())])
    general = launch.general or launch
    arguments = {**options, **general.arguments}
    return LaunchCase(
        launch.site, arguments, general.grid, general.facts, launch.kernel, analyser.program, tuned
    )


def _first_options(launch: Launch) -> dict[str, Val]:
    return dict(launch.configs[0].options) if launch.configs else {}


def call_case(
    analyser: Analyser, module: Module, target: Definition, method: ast.FunctionDef | None
) -> CallCase:
    """A method is interpreted after its constructor, so its facts hold those of both."""
    entries = analyser.analyse_for(module, target.name).entries
    start = next((entry for entry in entries if entry.node is target and entry.kind != "script"), None)
    if start is None:
        return CallCase({}, {}, Facts())
    if start.kind != "constructor":
        return CallCase({}, start.arguments, start.facts)
    name = method and f"{start.name}.{method.name}"
    call = next((entry for entry in entries if entry.subject is start.subject and entry.name == name), None)
    return CallCase(start.arguments, call.arguments if call else {}, (call or start).facts)


def pinned_configs(analyser: Analyser, kernels: Mapping[ast.FunctionDef, Module]) -> dict[Definition, str]:
    """The arguments of `triton.Config` for each kernel whose first config is all constants."""
    pinned: dict[Definition, str] = {}
    for module in dict.fromkeys(kernels.values()):
        for launch in analyser.analyse(module).launches:
            node = launch.kernel.node
            if not isinstance(node, ast.FunctionDef) or node not in kernels or not launch.configs:
                continue
            values = dict(launch.configs[0].values)
            options = {name: value for name, value in _first_options(launch).items() if type(value) is int}
            if values and all(map(is_constant, values.values())):
                keywords = (f"{name}={value}" for name, value in options.items())
                pinned.setdefault(node, ", ".join([repr(values), *keywords]))
    return pinned


def array_of(value: Val, scenario: Scenario) -> Array | None:
    """The tensor that a value is. Strides that the code leaves open become the contiguous ones."""
    if isinstance(value, Opaque):
        value = value.parts.get(Tensor)  # It was taken for a tensor in some branch.
    if not isinstance(value, Tensor):
        return None
    shape = scenario.flatten(value.shape)
    dense = tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))
    strides = value.strides if value.strides and len(value.strides) == len(shape) else dense
    for stride, wanted in zip(strides, dense, strict=True):
        symbol = as_symbol(scenario.facts.dim(stride))
        if symbol and not any(symbol in symbols_of(size) for size in shape):
            scenario.define(symbol, wanted)
    strides, dense = (tuple(map(scenario.facts.dim, sizes)) for sizes in (strides, dense))
    dtype = scenario.facts.known.get(value.dtype, value.dtype)
    return Array(value.shape, dtype.name if dtype.known else None, None if strides == dense else strides)


def library_name(value: Val, in_kernel: bool) -> str | None:
    """How a script spells a dtype, or another constant of torch or Triton."""
    if isinstance(value, DType) and value.known:
        name = str(value.name)
        return f"tl.{_TRITON_DTYPES.get(name, name)}" if in_kernel else f"torch.{name}"
    if isinstance(value, External) and value.name.startswith(
        ("torch.", "triton.") if in_kernel else "torch."
    ):
        return value.name
    return None

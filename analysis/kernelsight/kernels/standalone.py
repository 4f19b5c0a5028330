"""A kernel on its own, with a symbol for each constexpr."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.invocation import invoke
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, argument_block
from kernelsight.kernels.execution import Execution
from kernelsight.kernels.indexing import per_program
from kernelsight.kernels.kernel import Kernel
from kernelsight.kernels.triton.dialect import TRITON
from kernelsight.kernels.tuning import Tuner, names_in
from kernelsight.sizes import Kind
from kernelsight.source.module import Module, per_module


def analyse_alone(frame: Frame, kernel: Kernel, arguments: dict[str, Val]) -> Val:
    """Interpret one program. `arguments` is filled with what stood for each parameter."""
    function = kernel.function
    if tuner := kernel.tuner:
        _check_tuner(frame, kernel, tuner)
    is_launched = bool(kernel.layers) or function.name.rpartition(".")[2] in launched_names(function.module)
    is_entry = is_launched or looks_like_entry(function.node, function.module)
    for name in function.signature.parameters:
        if kernel.may_be_constexpr(name):
            default = function.default(name)
            arguments[name] = Opaque(name, Kind.PARAMETER, default, scalar=True)
        elif not is_entry:
            # A helper's parameter is whatever its caller passes: a block, a scalar or a constant.
            arguments[name] = Opaque(name, Kind.INPUT)
        elif dtype := kernel.declared_type(name):
            arguments[name] = Block(
                (), dtype, None if dtype.category == "float" else Opaque(name, Kind.INPUT).size
            )
        else:
            arguments[name] = argument_block(name, Opaque(name, Kind.INPUT))
    values = dict(arguments)
    for star in (function.signature.star, function.signature.double_star):
        if star:
            values[star] = Opaque()
    device = frame.nested()
    device.context = execution = Execution(frame)
    try:
        return invoke(device, function, values, TRITON)
    finally:
        frame.run.trace[:] = per_program(frame.run.trace, execution)


@per_module
def launched_names(module: Module) -> frozenset[str]:
    """The names that the file launches with run-time values, that is, with nothing wrapped in `constexpr`."""
    plain, wrapping = set[str](), set[str]()
    for node in _statements(module.file.tree):
        match node:
            case ast.Expr(ast.Call(ast.Subscript(value=callee)) as call):
                name = callee.args[0] if isinstance(callee, ast.Call) and callee.args else callee
                wraps = "constexpr(" in module.file.segment(call)
                (wrapping if wraps else plain).add(getattr(name, "id", ""))
    return frozenset(plain - wrapping)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for part in ("body", "orelse", "finalbody", "handlers"):
        for child in getattr(node, part, ()):
            yield child
            yield from _statements(child)


@per_module
def _is_called(module: Module, name: str) -> bool:
    return module.text.count(f"{name}(") > 1


def looks_like_entry(node: ast.AST, module: Module) -> bool:
    """It asks which program it is, and returns nothing."""
    returns = any(isinstance(inner, ast.Return) and inner.value for inner in _statements(node))
    called = _is_called(module, getattr(node, "name", ""))
    return not returns and not called and "program_id" in module.file.segment(node)


def _check_tuner(frame: Frame, kernel: Kernel, tuner: Tuner) -> None:
    if not tuner.standard or tuner.site.module is not frame.run.module:
        return
    parameters, name = list(kernel.function.signature.parameters), kernel.function.name
    listed = {"key": tuner.key} | {
        setting: names_in(frame, frame.force(tuner.settings.get(setting)))
        for setting in ("reset_to_zero", "restore_value")
    }
    strings = {node.value: node for node in ast.walk(tuner.site.node) if isinstance(node, ast.Constant)}
    for setting, names in listed.items():
        for unknown in (each for each in names if each not in parameters):
            from difflib import get_close_matches

            close = get_close_matches(unknown, parameters, 1)
            fault = Fault(
                "tuning-key",
                f"`{setting}` names {unknown!r}, which is not a parameter of {name}",
                advice=f"Did you mean {close[0]!r}?" if close else None,
            )
            frame.report(fault, strings.get(unknown, tuner.site.node))

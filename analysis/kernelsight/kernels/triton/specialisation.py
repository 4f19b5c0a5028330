"""An integer argument that equals 1 is compiled as a constant, which has none of a block's members."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.conditions import Truth, compare_sizes
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels import repairs
from kernelsight.kernels.block import Block
from kernelsight.kernels.execution import execution_of
from kernelsight.sizes import PRECONDITION, TRIAL, Kind, Size, formula
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.trials.failures import failing_call

MEMBERS = ("to", "dtype")


def check_constant(frame: Frame, node: ast.Attribute) -> None:
    """The owner of `node` is a plain integer in this launch."""
    names = [part.id for part in ast.walk(node.value) if isinstance(part, ast.Name)]
    if name := next((each for each in names if each in execution_of(frame).specialised), None):
        raise Fault(
            "argument-specialised",
            f"`{name}` is 1 in this launch, so Triton passes a plain integer, which has no `.{node.attr}`",
            fix=repairs.as_cast(frame, node),
        )


def check_argument(frame: Frame, node: ast.Attribute, owner: Block) -> None:
    """The owner of `node` is a run-time value in this launch, unless the caller makes it 1."""
    name = execution_of(frame).specialisable.get(owner)
    size = None if name is None or owner.index is None else frame.facts.dim(owner.index)
    if not isinstance(size, Size) or frame.run.is_silent:
        return
    conditions: list[Truth] = []
    if isinstance(stride := size.atom, StrideSymbol):
        if stride.axis not in (-1, len(frame.facts.shape(stride.tensor.shape)) - 1):
            return
        when = "for a contiguous tensor"
    elif all(
        each.kind in (Kind.INPUT, Kind.PARAMETER) and type(each) is not StrideSymbol for each in size.symbols
    ):
        conditions, when = [compare_sizes("eq", size, 1, frame.facts)], f"when {formula(size)}=1"
    else:
        return
    if witness := failing_call(frame, conditions=conditions):
        fault = Fault(
            "argument-specialised",
            f"`{name}` is 1 {when}, and Triton then passes a plain integer, which has no `.{node.attr}`",
            PRECONDITION if conditions and not _is_limit(frame, node.value) else TRIAL,
            fix=repairs.as_cast(frame, node),
            witness=witness,
            precondition=f"{formula(size)} is not 1",
        )
        frame.report(fault, node)
        del execution_of(frame).specialisable[owner]


def _is_limit(frame: Frame, argument: ast.expr) -> bool:
    """A kernel that masks by a size means to take any."""
    nodes = ast.walk(frame.function.node) if frame.function else ()
    limits = (
        each.comparators[0] for each in nodes if isinstance(each, ast.Compare) and type(each.ops[0]) is ast.Lt
    )
    return isinstance(argument, ast.Name) and any(getattr(each, "id", None) == argument.id for each in limits)

"""A grid that stops before the end of both its input and its freshly made output."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.sampling import corners
from kernelsight.kernels.checks.survey import Survey, name_of, tensor_of
from kernelsight.kernels.checks.walks import linear
from kernelsight.kernels.execution import Access
from kernelsight.sizes import UNINTENDED, Apply, symbols_of
from kernelsight.tensors.tensor import numel


def check(survey: Survey) -> bool:
    function = survey.frame.function
    if function is None or len(survey.accesses) != len(survey.execution.accesses):
        return False
    for access in survey.accesses:
        tensor = tensor_of(access)
        if access.kind != "store" or tensor is None or tensor.storage.blank_in is not function.node:
            continue
        short = _shortfall(survey, access)
        is_unread = short and any(o.kind == "load" and _shortfall(survey, o) for o in survey.accesses)
        if short and is_unread and _is_only_writer(survey.host_nodes):
            fault = Fault(
                "grid-mismatch",
                f"The launch stops after {short[0]:,} of the {short[1]:,} elements of {name_of(access)}, "
                "and leaves the end of its input unread",
                UNINTENDED,
                advice="Size the grid by the axis that the program id indexes, rounding up.",
                related=[access.site.note("it is written here")],
            )
            survey.report(fault, survey.launch.site)
            return True
    return False


def _shortfall(survey: Survey, access: Access) -> tuple[int, int] | None:
    """How far the only access to a tensor gets and its size, if more programs would get further."""
    tensor, offset = tensor_of(access), access.offset or 0
    room = tensor and survey.facts.dim(numel(tensor.shape))
    parts = linear(offset)
    if not isinstance(room, int) or parts is None or parts[1] != 0 or not access.is_reached:
        return None
    if any(isinstance(atom, Apply) for atom in parts[0]) or access.place.active is not True:
        return None
    if symbols_of(offset).isdisjoint(survey.execution.program_ids):
        return None
    if any(other is not access and tensor_of(other) is tensor for other in survey.accesses):
        return None
    ranges = survey.ranges(access.shape, access.place.loops)
    # Masks are left out: a launch that masks the end away does so on purpose.
    reach = max((value + 1 for value, _ in corners(offset, True, ranges)), default=room)
    steps = [step for atom, step in parts[0].items() if atom in survey.execution.program_ids]
    # Gaps inside one program's stretch, as in a strided copy, are not the grid's doing.
    widest = max(step if isinstance(step, int) else room for step in steps)
    return (reach, room) if -(-reach // widest) * widest < room else None


def _is_only_writer(nodes: list[ast.AST]) -> bool:
    """Nothing else in the launching function can fill in the rest."""
    launches = sum(isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript) for node in nodes)
    assigns = any(isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) for node in nodes)
    return launches == 1 and not assigns and not any(isinstance(n, ast.For | ast.While) for n in nodes)

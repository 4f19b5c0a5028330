"""A buffer that the launcher allocates on another device than the caller's tensors are on."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels import limit_repairs
from kernelsight.kernels.checks.survey import Survey
from kernelsight.sizes import PRECONDITION, TRIAL
from kernelsight.tensors.devices import placement_of
from kernelsight.witness import Symptom


def check(survey: Survey) -> None:
    frame = survey.frame
    used = [each for each, own in survey.by_buffer.items() if each and any(one.is_reached for one in own)]
    for buffer in used:
        placement = placement_of(frame, buffer.tensor) if buffer.tensor else None
        if placement is None or placement.name == "cpu":
            continue
        # What a constructor or an earlier call made may have been moved since, with its module.
        owner = next((each for each in frame.stack() if _is_in(each.function, placement.site.node)), None)
        inputs = (each for each in used if not (each.tensor and each.tensor.storage.placement))
        given = next((each for each in inputs if survey.parameter_behind(each)), None)
        if owner is None or owner.function is None or given is None:
            continue
        name = survey.parameter_behind(given) or ""
        where = f'"{placement.name}"' if placement.name else "the default device"
        which = "the current GPU" if placement.name == "cuda" else where
        nodes = list(ast.walk(owner.function.node))
        is_meant = any(map(_selects_device if placement.name else _reads_device, nodes))
        is_entry = survey.entry is not None and owner.function.node is survey.entry.function.node
        fault = Fault(
            "device-mismatch",
            f"`{buffer.name}` is allocated on {where}, so the kernel is given tensors on two devices "
            f"unless `{name}` is on {which}",
            TRIAL if is_meant else PRECONDITION,
            related=survey.execution.passed(buffer),
            fix=limit_repairs.placed(placement.site, name) if is_entry else None,
            witness=survey.witness(Symptom("device", parameter=buffer.name or "")),
            precondition=f"{name} is on {which}",
        )
        owner.report(fault, placement.site.node)
        return


def _is_in(function: object, node: ast.AST) -> bool:
    definition = getattr(function, "node", None)
    return definition is not None and node in ast.walk(definition)


def _reads_device(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "device"


def _selects_device(node: ast.AST) -> bool:
    """As `with torch.cuda.device(x.device)` does, which shows that the inputs may be on any GPU."""
    return isinstance(node, ast.withitem) and any(map(_reads_device, ast.walk(node.context_expr)))

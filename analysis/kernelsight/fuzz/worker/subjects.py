"""Loads a pass of any level, a pipeline or a backend, and calls it as it expects."""

import importlib
import importlib.util
import inspect
from typing import Any, NamedTuple

import torch

from kernelsight.fuzz.worker.loading import load_module


class Unusable(Exception):
    """The target cannot be called as a pass."""


class Applied(NamedTuple):
    program: Any
    module: Any
    modified: bool | None


def load_subject(path: str, name: str, module: str, search_path: list[str]) -> Any:
    subject = load_module(path, module, search_path)
    for part in name.split("."):
        subject = getattr(subject, part)
    return subject() if inspect.isfunction(subject) and not _parameters(subject) else subject


def _parameters(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _takes_program(parameter: inspect.Parameter) -> bool:
    if parameter.annotation is not parameter.empty:
        return "ExportedProgram" in str(parameter.annotation)
    return parameter.name == "ep" or "program" in parameter.name


def _takes_graph(parameter: inspect.Parameter) -> bool:
    if parameter.annotation is not parameter.empty:
        return str(parameter.annotation).rstrip("'>").endswith("Graph")
    return parameter.name in ("graph", "g")


def is_backend(subject: Any) -> bool:
    if inspect.isclass(subject) or not callable(subject):
        return False
    parameters = _parameters(subject)
    return len(parameters) > 1 and "inputs" in parameters[1].name


def _program_arguments(owner: Any, parameters: list[inspect.Parameter], program: Any) -> dict[str, Any]:
    for each in parameters:
        if each.default is each.empty and not _takes_program(each):
            raise Unusable(
                f"{name_of(owner)} needs `{each.name}`; fuzz an instance, or a function that calls it"
            )
    return {each.name: program for each in parameters if _takes_program(each)}


def instance_of(subject: Any, program: Any) -> Any:
    if not inspect.isclass(subject):
        return subject
    return subject(**_program_arguments(subject, _parameters(subject), program))


def name_of(stage: Any) -> str:
    stage = inspect.unwrap(stage)
    return str(getattr(stage, "__name__", type(stage).__name__))


def apply_pass(subject: Any, program: Any, module: Any) -> Applied:
    """`module` is the program's graph module, or what earlier stages made of it."""
    stage = instance_of(subject, program)
    if not callable(stage) and hasattr(stage, "transform"):
        result = stage.transform()
    elif not callable(stage):
        raise Unusable(f"{name_of(stage)} is not a pass, a pipeline or a torch.compile backend")
    else:
        first, *others = _parameters(stage) or [inspect.Parameter("module", inspect.Parameter.KEYWORD_ONLY)]
        extra = _program_arguments(stage, others, program)
        if _takes_program(first) and "GraphModule" not in str(first.annotation):
            if module is not program.graph_module:
                update = importlib.import_module("executorch.exir.program._program")
                program = update._update_exported_program_graph_module(program, module)
            result, module = stage(program, **extra), program.graph_module
        else:
            result = stage(module.graph if _takes_graph(first) else module, **extra)
    modified = getattr(result, "modified", None)
    result = getattr(result, "exported_program", result)
    if isinstance(result, torch.export.ExportedProgram):
        return Applied(result, result.graph_module, modified)
    result = getattr(result, "graph_module", result)
    if isinstance(result, torch.fx.Graph) and result is not module.graph:
        result = torch.fx.GraphModule(module, result)
    return Applied(program, result if isinstance(result, torch.fx.GraphModule) else module, modified)

"""A small hierarchy of our own with a level above programs. Each slip in it is reported, and really fails."""

import pytest

from pass_checking import rules_and_main

HIERARCHY = """
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.export import ExportedProgram
from torch.fx.passes.infra.pass_base import PassResult

class EdgeProgramManager:
    def __init__(self, programs):
        self.programs = programs
        self.meta = {}

@dataclass
class ProgramResult:
    exported_program: ExportedProgram
    modified: bool

@dataclass
class ManagerResult:
    edge_program_manager: EdgeProgramManager
    modified: bool

class ProgramPassBase(ABC):
    def __call__(self, program: ExportedProgram) -> ProgramResult:
        return self.call(program)

    @abstractmethod
    def call(self, program: ExportedProgram) -> ProgramResult: ...

class ManagerPassBase(ABC):
    def __call__(self, manager: EdgeProgramManager) -> ManagerResult:
        outcome = self.call(manager)
        self.ensures(outcome.edge_program_manager)
        return outcome

    @abstractmethod
    def call(self, manager: EdgeProgramManager) -> ManagerResult: ...

    def ensures(self, manager: EdgeProgramManager) -> None: ...

class OnModule(ProgramPassBase):
    def __init__(self, run: Callable[[torch.fx.GraphModule], PassResult | None]):
        self.run = run

    def call(self, program):
        result = self.run(program.graph_module)
        return ProgramResult(program, result is None or result.modified)

class OnPrograms(ManagerPassBase):
    def __init__(self, inner):
        self.inner = inner

    def call(self, old):
        new = EdgeProgramManager([self.inner(each).exported_program for each in old.programs])
        new.meta.update(old.meta)
        new.meta["lifted"] = True
        return ManagerResult(new, True)

    def ensures(self, manager):
        assert manager.meta["lifted"]

def main(program):
    manager = EdgeProgramManager([program])
    manager.meta["origin"] = "test"
    assert OnPrograms(OnModule(lambda module: None))(manager).edge_program_manager.meta["origin"]
"""


@pytest.fixture(scope="module")
def program():
    import torch

    return torch.export.export(torch.nn.ReLU(), (torch.ones(2),))


def test_the_hierarchy_is_sound(tmp_path, program):
    found, main = rules_and_main(tmp_path, HIERARCHY)
    assert found == []
    main(program)


@pytest.mark.parametrize(
    ("rule", "right", "wrong"),
    [
        ("postcondition-on-input", "ensures(outcome.edge_program_manager)", "ensures(manager)"),
        ("meta-self-update", "update(old.meta)", "update(new.meta)"),
        ("unchecked-result", "result is None or ", ""),
        ("wrong-result-type", "ManagerResult(new, True)", "(new, True)"),
        ("wrong-result-type", "ProgramResult(program,", "PassResult(program.graph_module,"),
        ("hook-signature", "def ensures(self, manager):", "def ensures(self, manager, strict):"),
    ],
)
def test_each_slip_is_reported_and_fails(tmp_path, program, rule, right, wrong):
    found, main = rules_and_main(tmp_path, HIERARCHY.replace(right, wrong))
    assert set(found) == {rule}
    with pytest.raises((KeyError, AttributeError, TypeError)):
        main(program)

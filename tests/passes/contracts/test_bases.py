"""Contracts are read from the bases, wherever those are."""

import runpy
import sys
import textwrap
import venv

import pytest

from kernelsight import Workspace
from snippets import check, write_project

LEVELS = """
    from abc import ABC, abstractmethod
    from dataclasses import dataclass

    class EdgeProgramManager:
        methods = {"forward"}

    @dataclass
    class Outcome:
        manager: EdgeProgramManager
        modified: bool

    class Stage(ABC):
        def __call__(self, epm: EdgeProgramManager) -> Outcome:
            self.prepare(epm, strict=True)
            return self.apply(epm)

        def prepare(self, epm: EdgeProgramManager, strict: bool) -> None:
            pass

        @abstractmethod
        def apply(self, epm: EdgeProgramManager) -> Outcome: ...
"""
MIDDLE = """
    from .levels import *

    class Middle(Stage):
        pass
"""
TEAM = """
    from team.middle import EdgeProgramManager, Middle, Outcome

    class Good(Middle):
        def prepare(self, manager, *, strict, verbose=False):
            manager.methods

        def apply(self, manager):
            return Outcome(manager, False)

    class Renamed(Good):
        def prepare(self, epm, careful):  # error: [hook-signature]
            pass

    class Lower(Middle):
        def apply(self, epm):
            epm.graph  # error: [pass-level-mismatch]
            return Outcome(epm, False)

    class Paired(Middle):
        def apply(self, epm):
            return epm, False  # error: [wrong-result-type]

    class Swapped(Middle):
        def apply(self, epm):
            return Outcome(False, epm)  # error: [wrong-result-type]

    class Silent(Middle):
        def apply(self, epm):  # error: [missing-return]
            Outcome(epm, False)

    def unfinished():
        return Middle()  # error: [missing-abstract-member]
"""


def test_a_teams_own_top_level_in_other_files():
    check(TEAM, team__init="", team__levels=LEVELS, team__middle=MIDDLE)


def test_the_teams_faulty_passes_really_fail(tmp_path, monkeypatch):
    path = write_project(tmp_path, TEAM, team__init="", team__levels=LEVELS, team__middle=MIDDLE)
    monkeypatch.syspath_prepend(tmp_path)
    names = runpy.run_path(str(path))
    for module in [name for name in sys.modules if name.partition(".")[0] == "team"]:
        del sys.modules[module]

    def apply(name):
        return names[name]()(names["EdgeProgramManager"]()).manager.methods

    assert apply("Good") == {"forward"}
    for name in ("Renamed", "Lower", "Paired", "Swapped", "Silent", "Middle"):
        with pytest.raises((TypeError, AttributeError)):
            apply(name)


def test_editing_a_base_updates_its_subclasses(tmp_path):
    path = write_project(tmp_path, TEAM, team__init="", team__levels=LEVELS, team__middle=MIDDLE)
    workspace = Workspace(tmp_path)
    assert "hook-signature" in [found.rule for found in workspace.check(path).diagnostics]
    workspace.set_buffer(
        tmp_path / "team/levels.py", textwrap.dedent(LEVELS).replace("self.prepare", "print")
    )
    assert "hook-signature" not in [found.rule for found in workspace.check(path).diagnostics]


EXECUTORCH = """
    from executorch.backends.arm._passes import ArmPass
    from executorch.backends.cadence.aot.pass_utils import RemoveOrReplacePassInterface
    from executorch.exir.pass_base import ExportPass, PassResult

    class Short(ExportPass):
        def call_operator(self, op, args, meta):  # error: [hook-signature]
            return args[0]

    class Typo(ExportPass):
        def call_get_item(self, value, key, meta):  # warning: [misspelt-hook]
            return value

    class NeverRetraces(ExportPass):
        def __init__(self):
            self.count = 0

        def output(self):
            return self.count

        def call(self, graph_module):
            return PassResult(graph_module, False)

    class Retraces(ExportPass):
        def __init__(self):  # error: [missing-super-init]
            self.count = 0

    class Arm(ArmPass):
        def call_operator(self, op, args, kwargs, meta):
            return super().call_operator(op, args, kwargs, meta, updated=True)

    class Bypass(RemoveOrReplacePassInterface):
        targets = ()

        def maybe_remove_or_replace(self, node):
            if len(node.users) > 1:
                return False
            node.replace_all_uses_with(node.args[0])
            return False  # warning: [modified-flag]

    def passes():
        return [Bypass(), Arm()]  # error: [missing-abstract-member]
"""


def test_executorch_installed():
    check(EXECUTORCH)


def test_executorch_absent(tmp_path):
    venv.create(tmp_path / "bare")
    path = write_project(tmp_path / "project", EXECUTORCH)
    python = next((tmp_path / "bare").glob("*/python*"))
    absent, installed = (Workspace(path.parent, each).check(path).diagnostics for each in (python, None))
    assert [(d.span, d.rule) for d in absent] == [(d.span, d.rule) for d in installed]
    assert not any(note.span.path != path for found in absent for note in found.related)
    assert any(note.span.path != path for found in installed for note in found.related)


def test_other_classes_are_left_alone():
    check("""
        from somewhere import Unknown
        from torch.fx.passes.infra.pass_base import PassBase

        class Base:
            def __call__(self, x):
                return self.call(x)

            def call(self, x): ...

        class NoPass(Base):
            def call(self): ...

        class Mixed(Unknown, PassBase):
            def require(self, graph_module): ...

        class Helped(PassBase):
            def require(self, condition):
                assert condition

            @staticmethod
            def ensures(graph_module): ...

            def call(self, *args):
                self.require(args)

        Mixed()
    """)

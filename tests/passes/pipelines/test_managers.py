"""Each pair is run against the real library: the fault fails, and what the quick fix writes passes."""

import runpy
import textwrap

import pytest

from kernelsight.rules import find_rule
from kernelsight.source.fixing import fixed_text
from pass_checking import diagnose
from snippets import check

EXECUTORCH = textwrap.dedent("""
    import torch
    from executorch.backends.xnnpack._passes import XNNPACKPassManager
    from executorch.exir import ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
    from executorch.exir.dialects._ops import ops
    from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult, ExportPass
    from executorch.exir.pass_manager import ExportedProgramPassManager, PassManager

    class Clamp(ExportPass):
        def call_operator(self, op, args, kwargs, meta):
            if op == ops.edge.aten.relu.default:
                op, args = ops.edge.aten.clamp.default, (args[0], 0)
            return super().call_operator(op, args, kwargs, meta)

    class Whole(ExportedProgramPassBase):
        def call(self, program):
            return ExportedProgramPassResult(program, bool(program.graph_signature.parameters))

    def main():
        program = torch.export.export(torch.nn.ReLU(), (torch.ones(2),))
        edge = to_edge(program)
        module = edge.exported_program().graph_module
        BODY
""")
FORM, LONE, LEVEL, DROPPED = (
    "pass-class-or-instance",
    "pass-not-in-list",
    "pass-level-mismatch",
    "discarded-result",
)


def assert_repaired(path, source, rule, by_hand=None):
    [found] = diagnose(path, source)
    assert found.rule == rule
    with pytest.raises(Exception):  # noqa: B017 - the managers wrap any failure in a plain Exception
        runpy.run_path(str(path))["main"]()
    assert diagnose(path, source.replace(*by_hand) if by_hand else fixed_text(source, [found.fix])[0]) == ()
    runpy.run_path(str(path))["main"]()


@pytest.mark.parametrize(
    ("rule", "body", "by_hand"),
    [
        (FORM, "edge.transform([Whole(), Clamp])", None),
        (FORM, "XNNPACKPassManager(edge.exported_program(), [Clamp()]).transform()", None),
        (FORM, "ExportedProgramPassManager([[Clamp], Whole()])(edge.exported_program())", None),
        (FORM, "for each in [Clamp]: module = each(module).graph_module", None),
        (FORM, "class Mine(PassManager): ...\n    Mine([Clamp])(module)", None),
        (LONE, "edge.transform({'forward': Clamp()})", None),
        (LONE, "to_edge_transform_and_lower(program, transform_passes=Clamp())", None),
        (LONE, "edge.to_executorch(ExecutorchBackendConfig(passes=Clamp()))", None),
        (LEVEL, "edge.to_executorch(ExecutorchBackendConfig(passes=[Whole()]))", ("[Whole", "[Clamp")),
        (LEVEL, "PassManager([Whole()])(module)", ("[Whole", "[Clamp")),
        (DROPPED, "Clamp()(module)\n    assert 'clamp' in module.code", None),
        (DROPPED, "edge.transform([Clamp()])\n    assert 'clamp' in str(edge.exported_program())", None),
    ],
)
def test_executorch_fails_as_reported(tmp_path, rule, body, by_hand):
    assert_repaired(tmp_path / "lower.py", EXECUTORCH.replace("BODY", body), rule, by_hand)


@pytest.mark.parametrize("name", ["removed-pass", "unregistered-pass", "unscheduled-pass"])
def test_the_quick_fix_repairs_the_example(tmp_path, name):
    assert_repaired(tmp_path / "lower.py", find_rule(name).bad, name)


LEVELS = """
    from collections.abc import Callable, Sequence
    from executorch.exir import EdgeProgramManager
    from torch.export import ExportedProgram
    from torch.fx.passes.infra.pass_base import PassBase, PassResult

    class ProgramPass:
        def __call__(self, program: ExportedProgram): ...

    class ManagerPass:
        def __call__(self, manager: EdgeProgramManager): ...

    class Sweep(PassBase):
        def call(self, graph_module):
            return PassResult(graph_module, True)

    Lower = ProgramPass | Callable[[torch.fx.GraphModule], PassResult]

    class PerMethod(ManagerPass):
        def __init__(self, passes: dict[str, Sequence[Lower]]): ...

    class Lift(ProgramPass):
        def __init__(self, inner: PassBase): ...

    def build(classes: list[type[PassBase]]): ...
"""


def test_a_teams_own_managers_are_read_from_their_annotations():
    source = """
        from levels import *

        def main():
            PerMethod({"forward": [Sweep(), ProgramPass(), Lift(Sweep())]})
            PerMethod({"forward": [
                Sweep(),
                ManagerPass(),  # warning: [pass-level-mismatch]
            ]})
            PerMethod({"forward": Sweep()})  # warning: [pass-not-in-list]
            Lift(ProgramPass())  # warning: [pass-level-mismatch]
            Lift(Sweep)  # warning: [pass-class-or-instance]
            build([Sweep])
            build([Sweep()])
    """
    check(source, levels=LEVELS)


def test_a_manager_with_no_annotations_is_followed():
    source = """
        from levels import ProgramPass, Sweep

        def run(module, passes):
            for each in passes:
                each(module)

        def build_and_run(module, classes):
            for each in classes:
                each()(module)

        def main(module: torch.fx.GraphModule):
            run(module, [Sweep()])
            run(module, [ProgramPass()])  # warning: [pass-level-mismatch]
            build_and_run(module, [Sweep()])  # error: [pass-class-or-instance]
    """
    check(source, levels=LEVELS)


def test_a_removed_pass_is_reported_unless_its_absence_is_allowed_for():
    source = """
        import levels
        from levels import Sweep, Gone  # error: [removed-pass]
        try:
            from levels import Optional
        except ImportError:
            Optional = Sweep

        PASSES = [Sweep, Optional, Gone]  # error: [removed-pass]
        if hasattr(levels, "Newer"):
            PASSES += [levels.Newer]

        def fill(manager):
            manager.add_pass(levels.Sweeep())  # error: [removed-pass]
    """
    assert "Did you mean `Sweep`?" in check(source, levels=LEVELS)[-1].message


def test_a_registry_of_names_and_one_that_is_its_own_pipeline():
    source = """
        PASSES, ALL = {}, []

        def register(name):
            def record(function):
                PASSES[name] = function
                return function
            return record

        def always(function):
            ALL.append(function)
            return function

        @register("fold")
        def fold(module: torch.fx.GraphModule): ...
        @register("fuse")
        def fuse(module: torch.fx.GraphModule): ...  # warning: [unscheduled-pass]
        @always
        def sweep(module: torch.fx.GraphModule): ...

        ORDER = ["fold", "inline"]  # warning: [unregistered-pass]
    """
    check(source)

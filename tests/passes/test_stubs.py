"""Our stubs of the libraries' pass classes, and our table of levels, against the libraries themselves."""

import ast
import inspect
from importlib import import_module

import pytest
import torch

from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.passes.graph.fx_value import LEVEL_MEMBERS
from kernelsight.passes.graph.values import LEVELS
from kernelsight.passes.library import register
from kernelsight.passes.stub_files import EXIR_STUBS, FX_STUBS

register()

# The top level is in no release, and Arm's backend imports only beside its TOSA tools.
NAMES = [
    name
    for name, path in LIBRARY.stubs.items()
    if path in (FX_STUBS, EXIR_STUBS) and "EdgeProgramManager" not in name and ".arm." not in name
]
CLASSES = {
    node.name: node
    for path in (FX_STUBS, EXIR_STUBS)
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.ClassDef)
}


def methods(name):
    inherited = {}
    for base in CLASSES[name].bases:
        inherited |= methods(base.id) if base.id in CLASSES else {}
    return inherited | {node.name: node for node in CLASSES[name].body if isinstance(node, ast.FunctionDef)}


@pytest.mark.parametrize("dotted", NAMES)
def test_a_stub_has_the_real_signatures_and_abstract_members(dotted):
    module, _, name = dotted.rpartition(".")
    real = getattr(import_module(module), name)
    # `__getattr__` stands for the AttributeError of the real class.
    modelled = {key: node for key, node in methods(name).items() if key != "__getattr__"}
    abstract = {
        key for key, node in modelled.items() if "abstractmethod" in map(ast.unparse, node.decorator_list)
    }
    assert abstract == set(getattr(real, "__abstractmethods__", ()))
    for key, node in modelled.items():
        member = inspect.getattr_static(real, key)
        spec = inspect.getfullargspec(getattr(member, "fget", member))
        assert [parameter.arg for parameter in node.args.args] == spec.args, key
        assert len(node.args.defaults) == len(spec.defaults or ()), key
    if name in ("PassBase", "PassManager", "Interpreter", "Transformer", "ExportPass"):
        public = {key for key, _ in inspect.getmembers(real, inspect.isfunction) if not key.startswith("_")}
        assert public <= set(modelled)


def test_each_level_has_exactly_the_attributes_that_we_say():
    from executorch.exir import to_edge

    program = torch.export.export(torch.nn.ReLU(), (torch.ones(2),))
    for level, real in zip(
        LEVELS, (program.graph_module, program.graph, program, to_edge(program)), strict=True
    ):
        assert {name for name in LEVEL_MEMBERS if hasattr(real, name)} == level.members, level.label

"""Runs a single-file model with torch, and asks the analyser about the same text."""

import re
import tempfile
import textwrap
import warnings
from functools import cache
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from kernelsight import Workspace

IMPORTS = "import math\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


def models_in(folder):
    """The models of a folder's text files, by name. `#### name` starts each."""
    models = {}
    for path in sorted(folder.glob("*.txt")):
        _, *parts = re.split(r"^#### (\w+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        models |= {name: IMPORTS + source for name, source in zip(parts[::2], parts[1::2], strict=True)}
    return models


def model_file(classes, init_inputs="", inputs=""):
    return (
        f"{IMPORTS}{textwrap.dedent(classes)}\n"
        f"def get_init_inputs():\n    return [{init_inputs}]\n"
        f"def get_inputs():\n    return [{inputs}]\n"
    )


def one_call(layer, arguments):
    """A model that calls `layer`, an expression for a module or a function, once."""
    return model_file(f"""
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = {layer}

            def forward(self):
                return self.layer({arguments})
        """)


def real(source, device="meta"):
    """FLOPs mean something only on the meta device, and errors only on the CPU."""
    names = {}
    with torch.device(device), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(source, names)
        model, inputs = names["Model"](*names["get_init_inputs"]()), names["get_inputs"]()
        with FlopCounterMode(display=False) as counter:
            result = model(*inputs)
    return {
        "outputs": outputs_of(result),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "matmul_flops": counter.get_total_flops(),
        "uncosted": [],
    }


def outputs_of(result):
    tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
    return [{"shape": list(each.shape), "dtype": str(each.dtype).removeprefix("torch.")} for each in tensors]


@cache
def _project():
    folder = tempfile.TemporaryDirectory()
    return folder, Workspace(Path(folder.name), editor=True)


def analysed(source, **request):
    """The JSON report of `Model`, and the file's errors and warnings."""
    folder, workspace = _project()
    path = Path(folder.name, "model.py")
    workspace.set_buffer(path, source)
    findings = workspace.check(path)
    assert not findings.internal_errors, findings.internal_errors[0].traceback
    (report,) = workspace.cost(path, "Model", **request)
    return report.to_json(), [found for found in findings.diagnostics if found.severity != "hint"]


def assert_exact(source):
    report, diagnostics = analysed(source)
    assert [found.message for found in diagnostics] == []
    expected = real(source)
    assert {key: report[key] for key in expected} == expected

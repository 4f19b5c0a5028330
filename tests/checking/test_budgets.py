"""A definition's budget is its own, and whatever is cut short says so."""

import json

import pytest

from kernelsight import Workspace
from kernelsight.checking.explorer import Explorer

FAULT = "torch.ones(2, 3) @ torch.ones(4, 5)"
# Each level calls the next twice, so `work0` takes thousands of steps.
WORK = (
    "".join(f"def work{n}():\n    work{n + 1}()\n    work{n + 1}()\n" for n in range(9))
    + "def work9(): pass\n"
)
HEAD = "import torch\nfrom helper import *\n"


@pytest.fixture
def check(tmp_path):
    def found_in(text, helper=WORK):
        (tmp_path / "helper.py").write_text(helper)
        (tmp_path / "main.py").write_text(text)
        found = Workspace(tmp_path).check(tmp_path / "main.py").diagnostics
        lines = text.split("\n")
        return [
            (each.rule, lines[each.span.line - 1][each.span.column - 1 : each.span.end_column - 1])
            for each in found
        ]

    return found_in


def test_busy_neighbours_take_nothing_from_a_function(check):
    busy = "".join(f"def busy{n}():\n    work0()\n" for n in range(12))
    assert check(f"{HEAD}{WORK}{busy}def last():\n    work0()\n    {FAULT}\n") == [("matmul-mismatch", FAULT)]


def test_only_a_registered_factory_has_the_small_budget(check):
    body = f"():\n    work0()\n    return abs({FAULT})\n"
    text = f"{HEAD}{WORK}def register(f): return f\n@register\ndef factory{body}def plain{body}"
    assert check(text) == [("analysis-limit", "factory"), ("matmul-mismatch", FAULT)]


def test_a_large_model_is_built_in_full_only_by_a_function_that_runs_it(check):
    helper = (
        "import torch\nclass Net(torch.nn.Module):\n    def __init__(self, width):\n"
        "        super().__init__()\n        for _ in [0] * 8: [work() for _ in [0] * 8]\n"
        "        self.layer = torch.nn.Linear(width, 2)\n"
        "    def forward(self, x):\n        return self.layer(x)\n"
        "def work():\n    torch.nn.ReLU()\n" + "    pass\n" * 40
    )
    text = f"{HEAD}def build():\n    return Net(4)\ndef run():\n    return Net(4)(torch.ones(3))\n"
    assert [place for _, place in check(text, helper)] == [
        "build",
        "Net(4)(torch.ones(3))",
    ]


@pytest.mark.parametrize(("depth", "rule"), [(20, "matmul-mismatch"), (60, "analysis-limit")])
def test_calls_that_are_too_deep_are_named(check, depth, rule):
    chain = "".join(f"def level{n}(x):\n    return level{n + 1}(x)\n" for n in range(depth))
    helper = f"import torch\n{chain}def level{depth}(x):\n    return x @ torch.ones(4, 5)\n"
    assert [found for found, _ in check(f"{HEAD}def f():\n    level0(torch.ones(2, 3))\n", helper)] == [rule]


def test_each_user_of_a_statement_that_was_cut_short_is_named(check):
    helper = f"{WORK}WIDTH = len([{'work0(), ' * 12}])\n"
    users = "def first():\n    return WIDTH\ndef second():\n    return WIDTH\ndef other():\n    return 1\n"
    assert check(HEAD + users, helper) == [("analysis-limit", "first"), ("analysis-limit", "second")]


def test_a_hint_moves_with_a_definition_that_is_not_read_again(tmp_path, monkeypatch):
    main, editor = tmp_path / "main.py", Workspace(tmp_path, editor=True)
    text = f"import torch\n{WORK}@torch.no_grad()\ndef factory():\n    return work0()\n"
    editor.set_buffer(main, text)
    [before] = editor.check(main).diagnostics
    monkeypatch.delattr(Explorer, "definition")
    editor.set_buffer(main, "\n\n" + text)
    [after] = editor.check(main).diagnostics
    assert (after.rule, after.span.line) == ("analysis-limit", before.span.line + 2)


def test_a_notebook_goes_on_with_the_cell_after_one_that_raises(tmp_path):
    cells = ["import torch", f"raise SystemExit\n{FAULT}", FAULT]
    path = tmp_path / "main.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    found = Workspace(tmp_path).check(path).diagnostics
    assert [(each.rule, each.span.line) for each in found] == [("matmul-mismatch", 7)]

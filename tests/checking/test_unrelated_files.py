"""Files with nothing of ours are not interpreted, and what has been read does not pile up."""

import gc
import weakref

import pytest

from kernelsight import Workspace
from kernelsight.source import index

USE = "def f():\n    return {}make(2, 3) @ {}make(4, 5)\n"
MAKER = "import torch\ndef make(*sizes):\n    return torch.ones(sizes)\n"


@pytest.mark.parametrize(
    ("statement", "prefix"),
    [
        ("from lib.maker import make", ""),
        ("from lib import (\n    other,  # (first)\n    maker,\n)", "maker."),
        ("from lib import other, \\\n    maker", "maker."),
        ("import os, lib.maker as m", "m."),
        ("from .between import make", ""),
        ("from . import between", "between."),
        ("from .between import *", ""),
        ("import os; from lib.maker import make", ""),
        ("try: from lib.maker import make\nexcept ImportError: raise", ""),
    ],
)
def test_a_file_is_ours_through_any_chain_of_imports(tmp_path, statement, prefix):
    (tmp_path / "lib").mkdir()
    files = {"__init__": "", "other": "", "maker": MAKER, "between": "from .maker import make\n"}
    for name, text in (files | {"main": f"{statement}\n{USE.format(prefix, prefix)}"}).items():
        (tmp_path / "lib" / f"{name}.py").write_text(text)
    found = Workspace(tmp_path).check(tmp_path / "lib" / "main.py").diagnostics
    assert [each.rule for each in found] == ["matmul-mismatch"]


def test_a_package_on_the_way_to_an_import_counts(tmp_path):
    (tmp_path / "lib" / "inner").mkdir(parents=True)
    (tmp_path / "lib" / "inner" / "__init__.py").write_text(MAKER)
    (tmp_path / "lib" / "inner" / "leaf.py").touch()
    (tmp_path / "main.py").write_text("import lib.inner.leaf\n" + USE.format("lib.inner.", "lib.inner."))
    found = Workspace(tmp_path).check(tmp_path / "main.py").diagnostics
    assert [each.rule for each in found] == ["matmul-mismatch"]


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("x.view(2, 3) @ x.view(4, 5)", "matmul-mismatch"),
        ("a, b = x.size(); x.permute(0, 1, 2)", "rank-mismatch"),
    ],
)
def test_tensor_methods_need_no_import(tmp_path, body, rule):
    (tmp_path / "main.py").write_text(f"def f(x):\n    {body}\n")
    assert [each.rule for each in Workspace(tmp_path).check(tmp_path / "main.py").diagnostics] == [rule]


def test_a_file_is_read_only_once_its_import_becomes_ours(tmp_path):
    main, maker = tmp_path / "main.py", tmp_path / "maker.py"
    maker.write_text("def make(*sizes):\n    return sizes\n")
    main.write_text("from maker import make\n" + USE.format("", ""))
    workspace, steps = Workspace(tmp_path, editor=True), []
    workspace.interrupt_when(lambda: steps.append(None))
    assert workspace.check(main).diagnostics == ()
    assert workspace.shapes(main) == []
    assert steps == []
    workspace.set_buffer(maker, MAKER)
    assert [each.rule for each in workspace.check(main).diagnostics] == ["matmul-mismatch"]


def test_syntax_trees_are_dropped_past_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MOST_BYTES", 20_000)
    workspace, trees = Workspace(tmp_path), []
    paths = [tmp_path / f"file{number}.py" for number in range(40)]
    for path in paths:
        path.write_text(MAKER + USE.format("", ""))
    for path in paths:
        assert [each.rule for each in workspace.check(path).diagnostics] == ["matmul-mismatch"]
        trees.append(weakref.ref(workspace._index.module_at(path).file.tree))
    gc.collect()
    assert sum(tree() is not None for tree in trees) <= 10

"""What an edit of a file with passes costs, and that its findings are those of a fresh start."""

import pytest

from kernelsight import Workspace
from kernelsight.checking.explorer import Explorer
from kernelsight.passes.pipelines import PipelineFinder
from kernelsight.source import words
from kernelsight.source.index import Index

PASSES = """\
import torch
from torch.fx.passes.infra.pass_base import PassBase, PassResult

class Counts(PassBase):
    def call(self, module):
        found = [node for node in module.graph.nodes if node.target == torch.ops.aten.relu.default]
        return PassResult(module, bool(found))

class Checks(PassBase):
    def require(self, module): ...
    def call(self, module):
        return PassResult(module, False)

def other(edge):
    return edge.require
"""


@pytest.fixture
def editor(tmp_path):
    (path := tmp_path / "main.py").write_text(PASSES)
    workspace = Workspace(tmp_path, editor=True)
    assert workspace.check(path).diagnostics == ()

    def rules_after(edited):
        workspace.set_buffer(path, PASSES.replace("edge.require", edited))
        return [found.rule for found in workspace.check(path).diagnostics]

    return rules_after


def test_a_pass_that_an_edit_cannot_reach_is_not_read_again(editor, monkeypatch):
    read, explore = [], Explorer.definition
    monkeypatch.setattr(
        Explorer, "definition", lambda self, node, index: (read.append(node.name), explore(self, node, index))
    )
    assert editor("edge.require, 1") == []
    assert read == ["other"]


def test_an_edit_elsewhere_can_make_a_pass_wrong(editor):
    assert editor("edge") == ["misspelt-hook"]
    assert editor("edge.require, edge.transform([Counts()])") == ["dialect-mismatch"]


@pytest.mark.parametrize("most_bytes", [0, words.MOST_BYTES])
def test_the_files_with_a_word_follow_the_disk_and_the_buffers(tmp_path, monkeypatch, most_bytes):
    monkeypatch.setattr(words, "MOST_BYTES", most_bytes)
    index, (one, two, three) = Index(tmp_path), (tmp_path / f"{name}.py" for name in "abc")
    one.write_text("[Fold()]")
    two.write_text("Folded, ReFold")
    assert index.words.files_with(tmp_path, "Fold") == [one]
    for path in (two, three):
        path.write_text("x.Fold")
        index.file_changed(path)
    index.set_buffer(one, "")
    assert index.words.files_with(tmp_path, "Fold") == [two, three]
    two.unlink()
    index.file_changed(two)
    index.close_buffer(one)
    assert index.words.files_with(tmp_path, "Fold") == [one, three]


def test_warming_goes_in_slices_and_leaves_nothing_to_read(tmp_path, monkeypatch):
    for number in range(50):
        (tmp_path / f"m{number}.py").write_text(f"word{number}")
    finder = PipelineFinder(index := Index(tmp_path))
    assert list(finder.warm(index.module_at(tmp_path / "m1.py"))) == []
    (tmp_path / "m0.py").write_text(PASSES)
    steps = list(finder.warm(index.module_at(tmp_path / "m0.py")))
    assert len(steps) > 50 / words.SLICE_FILES
    assert (steps, steps[-1]) == (sorted(steps), (50, 50))
    monkeypatch.delattr(words, "read_source")
    assert index.words.files_with(tmp_path, "word7") == [tmp_path / "m7.py"]

"""After any edit, the editor's findings are those of a fresh start on the command line."""

import random
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from kernelsight import Workspace
from kernelsight.checking.explorer import Explorer
from kernelsight.results import Interrupted

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = """\
import torch
import triton
import triton.language as tl
from helper import width

DEPTH = 4

def rows():
    return 4

def product():
    return torch.ones(2, rows()) @ torch.ones(DEPTH, 5)

def imported():
    return torch.ones(2, width()) @ torch.ones(4, 5)

class Inner(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 8)

    def forward(self, x):
        return self.layer(x)

def outer():
    return Inner()(torch.ones(2, 4))

@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), tl.zeros([4], tl.float32))

@triton.jit
def alone(out):
    tl.store(out + tl.arange(0, 4), 1.0)

def launch():
    fill[(1,)](torch.empty(4), BLOCK=4)
"""
HELPER = "def width():\n    return 4\n"


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "main.py").write_text(SOURCE)
    workspace = Workspace(tmp_path, editor=True)
    assert workspace.check(tmp_path / "main.py").diagnostics == ()
    return workspace


def edited(text, chance):
    lines = text.split("\n")
    at = chance.randrange(len(lines))
    match chance.randrange(6):
        case 0:
            lines.insert(at, "")
        case 1:
            del lines[at]
        case 2:
            lines[at] = lines[at][: len(lines[at]) * 2 // 3]
        case _:
            at = chance.choice([number for number, line in enumerate(lines) if "4" in line])
            lines[at] = lines[at].replace("4", "3", 1)
    return "\n".join(lines)


def test_random_edits_give_the_findings_of_a_fresh_start(editor, tmp_path):
    main, helper = tmp_path / "main.py", tmp_path / "helper.py"
    chance, text, rules = random.Random(0), SOURCE, set()
    for step in range(150):
        text = edited(text, chance) if step % 3 else SOURCE
        main.write_text(text)
        editor.set_buffer(main, text)
        if step % 10 == 9:
            helper.write_text(HELPER.replace("4", chance.choice("34")))
            editor.file_changed(helper)
        found = editor.check(main)
        assert found == Workspace(tmp_path).check(main), text
        assert not found.internal_errors
        rules.update(diagnostic.rule for diagnostic in found.diagnostics)
    assert len(rules) >= 3


def test_only_what_an_edit_reaches_is_read_again(editor, tmp_path, monkeypatch):
    read, explore = [], Explorer.definition
    monkeypatch.setattr(
        Explorer, "definition", lambda self, node, index: (read.append(node.name), explore(self, node, index))
    )
    editor.set_buffer(tmp_path / "main.py", SOURCE.replace("    return 4", "\n    return 3"))
    assert [found.span.line for found in editor.check(tmp_path / "main.py").diagnostics] == [13]
    assert read == ["rows", "product"]


def test_an_import_of_a_definition_that_was_left_out_still_counts(editor, tmp_path):
    editor.set_buffer(tmp_path / "main.py", SOURCE + "\n")
    assert editor.check(tmp_path / "main.py").diagnostics == ()
    editor.set_buffer(tmp_path / "helper.py", HELPER.replace("4", "3"))
    assert [found.span.line for found in editor.check(tmp_path / "main.py").diagnostics] == [15]


@pytest.mark.parametrize("steps", range(4))
def test_an_interrupted_check_can_be_asked_for_again(editor, tmp_path, steps):
    main = tmp_path / "main.py"
    editor.set_buffer(main, SOURCE.replace("Linear(4", "Linear(3"))
    answers = iter([*[False] * steps, True])
    editor.interrupt_when(lambda: next(answers))
    with pytest.raises(Interrupted):
        editor.check(main)
    editor.interrupt_when(None)
    assert [found.span.line for found in editor.check(main).diagnostics] == [23]


def despite_interruptions(workspace, question):
    """Each attempt is let run one step further than the last, so that every point is tried."""
    for allowed in range(10_000):
        steps = count()
        workspace.interrupt_when(lambda steps=steps, allowed=allowed: next(steps) >= allowed)
        with suppress(Interrupted):
            return question(), allowed
    raise AssertionError("it never gets further")


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_interruptions_leave_no_trace(example):
    busy, idle = Workspace(EXAMPLES, editor=True), Workspace(EXAMPLES, editor=True)
    findings, interruptions = despite_interruptions(busy, lambda: busy.check(example))
    assert interruptions > 5
    assert findings == idle.check(example)
    assert despite_interruptions(busy, lambda: busy.shapes(example))[0] == idle.shapes(example)


def test_an_interrupted_statement_of_another_module_is_not_carried_out_twice(tmp_path):
    (tmp_path / "helper.py").write_text("SIZES = [2]\nfor size in (3, 4):\n    SIZES.append(size)\n")
    main = tmp_path / "main.py"
    main.write_text("import torch\nfrom helper import SIZES\n\ndef f():\n    x = torch.ones(SIZES)\n")
    workspace = Workspace(tmp_path, editor=True)
    hints, _ = despite_interruptions(workspace, lambda: workspace.shapes(main))
    assert [hint.label for hint in hints] == ["float32[2, 3, 4]"]

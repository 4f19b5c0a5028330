"""A long file answers about the place that the user is at before the rest of it has been read."""

import pytest

from kernelsight import Workspace
from kernelsight.checking.explorer import Explorer

FUNCTIONS, LINES_EACH = 70, 4
GOOD, BAD = "torch.ones(3, 5)", "torch.ones(4, 5)"


def source(faulty=(), blank_lines=0):
    """Function `n` has its product on line `product_line(n)`."""
    functions = (
        f"def f{n}():\n    x = torch.ones(2, 3) @ {BAD if n in faulty else GOOD}\n    return x\n"
        for n in range(FUNCTIONS)
    )
    return "import torch\n" + "\n" * blank_lines + "\n".join(functions)


def product_line(number):
    return 3 + LINES_EACH * number


@pytest.fixture
def main(tmp_path):
    return tmp_path / "main.py"


@pytest.fixture
def read(monkeypatch):
    names, explore = [], Explorer.definition

    def noting(self, node, index):
        names.append(node.name)
        explore(self, node, index)

    monkeypatch.setattr(Explorer, "definition", noting)
    return names


def stages(workspace, main, text, read):
    """The lines of each early report with the last function read before it, and the lines of the last."""
    early = []
    workspace.set_buffer(main, text)
    read.clear()

    def note(findings):
        early.append((read[-1] if read else None, [found.span.line for found in findings.diagnostics]))

    return early, [found.span.line for found in workspace.check(main, early=note).diagnostics]


def test_findings_are_shown_as_they_are_made(main, read):
    early, last = stages(Workspace(main.parent, editor=True), main, source({3, 50}), read)
    assert last == [product_line(3), product_line(50)]
    assert early == [("f3", last[:1]), ("f50", last)]


def test_the_edited_function_is_read_first_and_other_findings_stay(main, read):
    workspace = Workspace(main.parent, editor=True)
    stages(workspace, main, source({3, 65}), read)
    early, last = stages(workspace, main, source({3, 50, 65}), read)
    assert read[0] == "f50"
    assert last == [product_line(3), product_line(50), product_line(65)]
    assert early == [("f50", last)]
    early, last = stages(workspace, main, source({3, 65}), read)
    assert early == [("f50", [product_line(3), product_line(65)])]


def test_an_edit_that_only_moves_findings_shows_nothing_early(main, read):
    workspace = Workspace(main.parent, editor=True)
    stages(workspace, main, source({3}), read)
    assert stages(workspace, main, source({3}, blank_lines=2), read) == ([], [product_line(3) + 2])


def test_findings_from_before_a_file_was_short_do_not_come_back(main, read):
    workspace = Workspace(main.parent, editor=True)
    stages(workspace, main, source({3}).replace("ones(4, 5)", "ones(N, 5)") + "N = 4\n", read)
    stages(workspace, main, "import torch\n", read)
    early, last = stages(
        workspace, main, source({3, 69}).replace("ones(4, 5)", "ones(N, 5)", 1) + "N = 3\n", read
    )
    assert last == [product_line(69)]
    assert [lines for _, lines in early] == [last]


def test_a_hover_reads_only_its_own_function(main, read):
    workspace = Workspace(main.parent, editor=True)
    workspace.set_buffer(main, source())
    assert "x: float32[2, 5]" in workspace.hover(main, product_line(40), 5).markdown
    assert read == ["f40"]


def test_a_hover_in_a_kernel_reads_its_launches_too(main, read):
    kernel = (
        "import triton\nimport triton.language as tl\n@triton.jit\ndef copy(p):\n"
        "    x = tl.load(p + tl.arange(0, 8))\n"
        "def launch():\n    copy[(1,)](torch.empty(8, dtype=torch.float16))\n"
    )
    workspace = Workspace(main.parent, editor=True)
    workspace.set_buffer(main, kernel + source())
    assert "x: float16[8]" in workspace.hover(main, 5, 5).markdown
    assert read == ["copy", "launch"]

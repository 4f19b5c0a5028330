import pytest

from kernelsight import Workspace
from kernelsight.rules import all_rules, find_rule
from kernelsight.source.fixing import fixed_text


def test_every_fix_of_an_example_clears_its_diagnostic(tmp_path):
    workspace, path = Workspace(tmp_path), tmp_path / "example.py"
    repaired = set()
    for rule in all_rules():
        workspace.set_buffer(path, rule.bad)
        if fixes := [found.fix for found in workspace.check(path).diagnostics if found.fix]:
            workspace.set_buffer(path, fixed_text(rule.bad, fixes)[0])
            assert not workspace.check(path).diagnostics, rule.name
            repaired.add(rule.name)
    assert {"mask-precedence", "constexpr-required", "autotune-side-effect", "block-dtype"} <= repaired


@pytest.mark.parametrize(
    ("head", "newline", "encoding"),
    [("", "\n", "utf-8"), ("", "\r\n", "utf-8-sig"), ("\f\n# coding: latin-1\n# \x85\n", "\r", "latin-1")],
)
def test_fixing_changes_nothing_else(project, kernelsight, head, newline, encoding):
    rule, path = find_rule("mask-precedence"), project / "example.py"
    bad, good = (
        (head + text).replace("    tl.store", "    é = 1; tl.store").replace("\n", newline).encode(encoding)
        for text in (rule.bad, rule.good)
    )
    path.write_bytes(bad)
    assert kernelsight("check", path.name).out.endswith("1 can be fixed with --fix.\n")
    done = kernelsight("check", "--fix", path.name)
    assert (done.status, path.read_bytes()) == (0, good)
    assert "Fixed 1 problem." in done.err


def test_a_guess_is_shown_and_not_applied(project, kernelsight):
    path, text = project / "example.py", find_rule("launch-arguments").bad
    path.write_text(text)
    done = kernelsight("check", "--fix", path.name)
    assert (done.status, path.read_text()) == (1, text)
    assert "= perhaps: " in done.out and "--fix" not in done.out

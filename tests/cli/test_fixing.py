from itertools import count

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
    rule, path = find_rule("argument-specialised"), project / "example.py"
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


def save_during_check(monkeypatch, path, texts):
    """After each analysis of a file, an editor saves the next of the texts."""
    check, pending = Workspace.check, iter(texts)

    def check_then_save(*arguments, **options):
        found = check(*arguments, **options)
        if text := next(pending, None):
            path.write_text(text)
        return found

    monkeypatch.setattr(Workspace, "check", check_then_save)


def test_a_file_saved_during_the_run_is_analysed_again(project, kernelsight, monkeypatch):
    rule, path = find_rule("argument-specialised"), project / "example.py"
    path.write_text(rule.bad)
    save_during_check(monkeypatch, path, ["# One more line.\n" + rule.bad])
    done = kernelsight("check", "--fix", path.name)
    assert (done.status, path.read_text()) == (0, "# One more line.\n" + rule.good)
    assert "example.py changed while it was being checked" in done.err


def test_a_file_that_keeps_changing_is_left_alone(project, kernelsight, monkeypatch):
    rule, path = find_rule("argument-specialised"), project / "example.py"
    path.write_text(rule.bad)
    save_during_check(monkeypatch, path, ("#\n" * lines + rule.bad for lines in count(1)))
    done = kernelsight("check", "--fix", path.name)
    assert (done.status, path.read_text().lstrip("#\n")) == (1, rule.bad.lstrip("\n"))
    assert "Fixed 0 problems." in done.err


def test_two_names_of_one_file_are_fixed_once(project, kernelsight):
    rule, path, link = find_rule("argument-specialised"), project / "example.py", project / "link.py"
    path.write_text(rule.bad)
    link.hardlink_to(path)
    done = kernelsight("check", "--fix", path.name, link.name)
    assert (done.status, done.err) == (0, "Fixed 1 problem.\n")
    assert (link.read_text(), link.samefile(path)) == (rule.good, True)


def test_text_that_would_be_encoded_differently_is_not_fixed(project, kernelsight):
    # cp932 has two codes for U+2252, and writes the other one.
    path, data = project / "example.py", b"# coding: cp932\n# \x87\x90\n"
    path.write_bytes(data := data + find_rule("argument-specialised").bad.encode())
    done = kernelsight("check", "--fix", path.name)
    assert (done.status, path.read_bytes()) == (1, data)
    assert "example.py was not fixed: writing it as cp932" in done.err

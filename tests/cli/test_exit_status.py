"""`check` succeeds only if it checked what it was given, and says what it left out."""

import os

import pytest

from kernelsight import Workspace
from kernelsight.rules import find_rule

MISTAKE = "block-not-power-of-two"


def test_paths_with_no_python_file_are_a_failure(kernelsight, project):
    (project / "empty").mkdir()
    (project / "empty/notes.txt").touch()
    assert kernelsight("check", "empty") == (2, "", "error: no Python file was found in empty\n")
    assert kernelsight("check", "empty", "--format=json")[:2] == (2, "[]\n")
    assert kernelsight("check", "empty", "model.py").status == 0


def test_excluded_files_are_no_failure(kernelsight, project):
    (project / "pyproject.toml").write_text('[tool.kernelsight]\nexclude = ["*.py"]\n')
    (project / "unreadable.py").write_bytes(b"\xff\xfe")
    assert kernelsight("check", ".") == (0, "Found no problems in 0 files.\n", "")


@pytest.mark.parametrize(("name", "data"), [("bad.py", b"x = 1\n\n# caf\xe9\n"), ("bad.ipynb", b"{")])
def test_an_unreadable_file_is_a_failure_whichever_rules_are_selected(kernelsight, project, name, data):
    (project / name).write_bytes(data)
    done = kernelsight("check", ".", "--select", MISTAKE, "--format=json")
    assert (done.status, [found["path"] for found in done.json]) == (2, ["softmax.py"])
    assert done.err.startswith(f"error: {name} was not checked: the file cannot be")
    [invocation] = kernelsight("check", name, "--format=sarif").json["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]


def test_what_a_search_cannot_enter_is_a_failure_unless_it_is_excluded(kernelsight, project, monkeypatch):
    def scan(folder, scandir=os.scandir):  # No mode keeps root out.
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    (project / "locked").mkdir()
    (project / "dangling.py").symlink_to("gone.py")
    monkeypatch.setattr(os, "scandir", scan)
    done = kernelsight("check", ".")
    assert done.status == 2 and MISTAKE in done.out
    assert "locked was not checked" in done.err and "dangling.py was not checked" in done.err
    (project / "pyproject.toml").write_text('[tool.kernelsight]\nexclude = ["locked/", "dangling.py"]\n')
    assert kernelsight("check", ".")[::2] == (1, "")


def test_a_crash_on_one_file_keeps_the_findings_of_the_others(kernelsight, monkeypatch):
    check = Workspace.check
    monkeypatch.setattr(
        Workspace,
        "check",
        lambda self, path, **options: check(self, path, **options) if "soft" in path.name else 1 / 0,
    )
    done = kernelsight("check", "model.py", "softmax.py", "--format=json")
    assert (done.status, [found["rule"] for found in done.json]) == (2, [MISTAKE])
    assert "model.py:1: internal error in <module>: ZeroDivisionError" in done.err


def test_a_crash_of_any_command_exits_2(kernelsight, monkeypatch):
    monkeypatch.setattr(Workspace, "shapes", lambda *_: 1 / 0)
    done = kernelsight("shapes", "model.py")
    assert done.status == 2
    assert "ZeroDivisionError" in done.err and "internal error" in done.err


def test_what_was_cut_short_is_counted_and_can_be_listed(kernelsight, project):
    (project / "huge.py").write_text(find_rule("analysis-limit").bad)
    summary = "Analysis was cut short in 1 place; --select analysis-limit lists them.\n"
    assert kernelsight("check", "huge.py") == (0, f"Found no problems in 1 file.\n{summary}", "")
    listed = kernelsight("check", "huge.py", "--select", "analysis-limit").out
    assert listed.startswith("hint[analysis-limit]") and listed.endswith("Found 1 hint in 1 file.\n")
    assert [found["rule"] for found in kernelsight("check", "huge.py", "--format=json").json] == [
        "analysis-limit"
    ]


@pytest.mark.parametrize(
    ("settings", "flags", "is_counted"),
    [
        ("", ["--select", MISTAKE], True),
        (f'select = ["{MISTAKE}"]', [], True),
        ("", ["--ignore", "analysis-limit"], False),
        (f'select = ["{MISTAKE}"]\nignore = ["analysis-limit"]', [], False),
    ],
)
def test_a_cut_is_counted_unless_it_is_ignored(kernelsight, project, settings, flags, is_counted):
    (project / "pyproject.toml").write_text(f"[tool.kernelsight]\n{settings}\n")
    (project / "huge.py").write_text(find_rule("analysis-limit").bad)
    assert ("cut short in 1 place" in kernelsight("check", "huge.py", *flags).out) == is_counted
    assert kernelsight("check", "huge.py", "--format=json", *flags).json == []

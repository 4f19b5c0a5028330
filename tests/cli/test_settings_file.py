"""Settings are never dropped without a word."""

import pytest

IGNORE = 'ignore = ["block-not-power-of-two"]\n'


@pytest.mark.parametrize(
    "name",
    [
        "tool.Kernelsight",
        "tool.KernelSight",
        "tool.kernel-sight",
        "tool.kernel_sight",
        "tool.kernelsigth",
        "tool.kernalsight",
        "tools.kernelsight",
        "Tool.kernelsight",
        "kernelsight",
        "tool-kernelsight",
        '"tool.kernelsight"',
    ],
)
@pytest.mark.parametrize("beside", ["", "[tool.kernelsight]\n"])
def test_a_near_miss_of_the_table_is_named(kernelsight, project, name, beside):
    (project / "pyproject.toml").write_text(f"{beside}[{name}]\n{IGNORE}")
    done = kernelsight("check", "softmax.py")
    assert (done.status, done.out) == (2, "")
    assert f"pyproject.toml: [{name}] is not read; did you mean [tool.kernelsight]?" in done.err


@pytest.mark.parametrize(
    "text",
    [
        "[tool.kernels]\n",
        "[tool.kernelsight-report]\n",
        '[tool.uv.sources.kernelsight]\npath = "."\n',
        '[dependency-groups]\nkernelsight = ["kernelsight"]\n',
    ],
)
def test_other_tools_tables_are_left_alone(kernelsight, project, text):
    (project / "pyproject.toml").write_text(text)
    assert kernelsight("check", "softmax.py").status == 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text(f"[tool.kernelsight]\n{IGNORE}", "utf-16"), "line 1 is not UTF-8"),
        (lambda path: path.write_text("[project]\nname = 'café'\n", "latin-1"), "line 2 is not UTF-8"),
        (lambda path: path.write_text("[project]\nname =\n"), "not valid TOML: Invalid value (at line 2"),
        (lambda path: path.symlink_to("gone.toml"), "cannot be read: No such file"),
        (lambda path: path.mkdir(), "not a regular file"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(kernelsight, project, make, cause):
    make(project / "pyproject.toml")
    done = kernelsight("check", "softmax.py")
    assert (done.status, done.out) == (2, "")
    assert "pyproject.toml: " in done.err and cause in done.err


def test_a_file_saved_on_windows_is_read(kernelsight, project):
    (project / "pyproject.toml").write_text(f"[tool.kernelsight]\n{IGNORE}", "utf-8-sig", newline="\r\n")
    assert kernelsight("check", "softmax.py").status == 0


def test_a_broken_file_below_the_project_can_be_excluded(kernelsight, project):
    (project / "template").mkdir()
    (project / "template/pyproject.toml").write_text("{% if name %}\n")
    (project / "template/main.py").touch()
    assert kernelsight("check", ".").status == 2
    (project / "pyproject.toml").write_text('[tool.kernelsight]\nexclude = ["template/"]\n')
    assert kernelsight("check", ".").status == 1

"""Checks a file with passes, and gives its `main` to run against the real library."""

import runpy
import tempfile
from pathlib import Path

import pytest

from kernelsight import Workspace
from kernelsight.source.fixing import fixed_text

# One for all tests, so that ExecuTorch's source is parsed once.
_WORKSPACE = Workspace(Path(tempfile.gettempdir(), "no project"))


def diagnose(path, source):
    path.write_text(source, encoding="utf-8")
    _WORKSPACE.file_changed(path)
    findings = _WORKSPACE.check(path)
    assert not findings.internal_errors, findings.internal_errors[0].traceback
    return findings.diagnostics


def rules_and_main(folder, source):
    path = folder / "checked.py"
    return [found.rule for found in diagnose(path, source)], runpy.run_path(str(path))["main"]


def quick_fixed(folder, source):
    """After the quick fix of its only diagnostic."""
    (found,) = diagnose(folder / "unfixed.py", source)
    assert found.fix, found.message
    return fixed_text(source, [found.fix])[0]


def assert_only_the_first_fails(folder, rule, faulty, repaired):
    found, main = rules_and_main(folder, faulty)
    assert found == [rule]
    with pytest.raises(Exception):  # noqa: B017 - managers wrap what a pass raises
        main()
    found, main = rules_and_main(folder, repaired)
    assert found == []
    main()

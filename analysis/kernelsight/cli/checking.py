"""Checks many files, and gathers what was found and what could not be checked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kernelsight.cli.runner import analyse_each
from kernelsight.files import TOO_LARGE, read_source
from kernelsight.results import Diagnostic, Findings, InternalError, Span, UsageError

if TYPE_CHECKING:
    from kernelsight import Workspace


class Report(NamedTuple):
    diagnostics: list[Diagnostic]
    """Sorted by place."""
    internal_errors: list[InternalError]
    unreadable: dict[Path, str]
    """The reason for each file, whichever rules are selected."""


def check_files(
    files: Sequence[Path],
    *,
    select: Sequence[str],
    ignore: Collection[str],
    python: Path | None,
    jobs: int | None,
) -> Report:
    results = analyse_each(partial(_check, select), files, python, jobs)
    # Two files that share a helper can find the same fault in it.
    distinct = dict.fromkeys(d for found, _ in results for d in found.diagnostics if d.rule not in ignore)
    return Report(
        sorted(distinct, key=lambda d: (d.span, d.rule, d.message)),
        [error for found, _ in results for error in found.internal_errors],
        {path: why for path, (_, why) in zip(files, results, strict=True) if why and why != TOO_LARGE},
    )


def _check(select: Sequence[str], workspace: Workspace, path: Path) -> tuple[Findings, str | None]:
    """A file's findings, and why it cannot be read."""
    try:
        return workspace.check(path, select=select), read_source(path)[1]
    except UsageError:
        raise
    except Exception:  # A crash on one file must not cost the findings of the others.
        import traceback

        crash = InternalError(Span(path.absolute(), 1, 1, 1, 1), "<module>", traceback.format_exc())
        return Findings((), (crash,)), None

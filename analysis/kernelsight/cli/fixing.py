"""`check --fix`: rounds of checking and repairing."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from kernelsight.cli.checking import Report
from kernelsight.cli.terminal import shown_path, tell
from kernelsight.files import FileChanged, Snapshot, fix_file, snapshot
from kernelsight.results import Fix, counted

MOST_ROUNDS = 4


def check_and_fix(files: Sequence[Path], check: Callable[[], Report]) -> Report:
    """A repair can uncover the next fault, in its own file or another, so all are checked again."""
    total, refused = 0, set[Path]()
    for _ in range(MOST_ROUNDS):
        # Taken before any file is read for analysis, so that no later save can go unseen.
        before = {Path(os.path.realpath(path)): snapshot(path) for path in files}
        report = check()
        done, is_outdated = set[Snapshot](), False
        for path, fixes in _safe_fixes(report).items():
            analysed = before.get(path)
            if analysed is None or analysed in done or path in refused:
                continue
            done.add(analysed)  # Hard links share one snapshot.
            try:
                total += fix_file(path, fixes, analysed)
                is_outdated = True
            except FileChanged:
                tell(f"{shown_path(path)} changed while it was being checked, so it is checked again.")
                is_outdated = True
            except (OSError, ValueError) as error:
                tell(f"{shown_path(path)} was not fixed: {getattr(error, 'strerror', None) or error}")
                refused.add(path)
        if not is_outdated:
            break
    else:
        report = check()
    tell(f"Fixed {counted(total, 'problem')}.")
    return report


def _safe_fixes(report: Report) -> dict[Path, list[Fix]]:
    """By the file that they edit, which need not be the one whose check found them."""
    by_file = defaultdict[Path, list[Fix]](list)
    for found in report.diagnostics:
        if found.fix and found.fix.safe:
            by_file[Path(os.path.realpath(found.span.path))].append(found.fix)
    return by_file

"""How many of the faults that public projects later fixed would have been reported.

Each fault's file is checked as it stood before its fix. It counts as found when a finding lies on one of its
listed lines, and the fixed file has fewer findings of that rule. The repositories are only read as text.
The lists in `real_faults/` are model-labelled from the diffs.
"""

import argparse
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from kernelsight import Diagnostic, Workspace

LISTS = Path(__file__).with_suffix("")

Fault = dict[str, Any]


def git(clones: Path, repository: str, *words: str) -> bytes:
    owner, name = repository.split("/")
    for place in (repository, f"{owner}+{name}/repo", name):
        if (clones / place).is_dir():
            return subprocess.run(
                ["git", "-C", clones / place, *words], stdout=subprocess.PIPE, check=True
            ).stdout
    raise SystemExit(f"{clones} has no clone of {repository}")


def findings_at(clones: Path, fault: Fault, revision: str) -> list[Diagnostic]:
    """Errors, warnings and audit findings."""
    archive = git(clones, fault["repo"], "archive", revision, "--", *fault["tree"])
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        root, into = Path(scratch), fault.get("into", "")
        files.extractall(root / into, [each for each in files if each.isfile()], filter="data")
        if release := fault.get("triton"):
            (root / "pyproject.toml").write_text(f'[tool.kernelsight]\ntriton-version = "{release}"\n')
        # An installed copy of the same package must not stand in for the old one.
        python = Path(sys.base_prefix) if into else None
        found = Workspace(root, python).check(root / into / fault["path"], audit=True)
    return [each for each in found.diagnostics if each.severity != "hint"]


def outcome(clones: Path, fault: Fault) -> tuple[str, list[str]]:
    """`default`, `audit` or `missed`, and the rules that found it."""
    before = findings_at(clones, fault, f"{fault['commit']}^")
    if any(each.span.line in fault["lines"] for each in before):
        after = findings_at(clones, fault, fault["commit"])
        for level in ("default", "audit"):
            old, new = (
                [d for d in side if level == "audit" or not d.precondition] for side in (before, after)
            )
            gone = Counter(each.rule for each in old) - Counter(each.rule for each in new)
            if rules := {each.rule for each in old if each.span.line in fault["lines"]} & gone.keys():
                return level, sorted(rules)
    return "missed", []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faults", help="kernels, models, passes, or the path of a list in the same form")
    parser.add_argument("clones", type=Path, help="a folder of git clones, each as owner/name or name")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()

    listed = LISTS / f"{args.faults}.json"
    faults = json.loads((listed if listed.is_file() else Path(args.faults)).read_text())
    levels: Counter[str] = Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for fault, (level, rules) in zip(
            faults, pool.map(partial(outcome, args.clones), faults), strict=True
        ):
            levels[level] += 1
            print(f"{level:8}{fault['commit'][:8]} {fault['kind']} {fault['path']}", *rules, flush=True)
    found = levels["default"]
    print(f"{found} of {len(faults)} found by default, and {found + levels['audit']} with --audit")


if __name__ == "__main__":
    main()

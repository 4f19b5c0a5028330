"""Lists the findings on the pinned corpus, or those that came, went or changed between two revisions.

With no revision it lists the checkout's. With one, it compares that with the checkout. Findings are kept by
revision and file, so only what has not been run before takes time.
"""

import argparse
import json
import uuid
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from corpus import WHEELS, add_corpus_option, corpus
from revisions import Revision

BATCH_FILES = 400


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    severity: str
    message: str

    @property
    def place(self) -> tuple[str, int, int, str]:
        return self[:4]

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity}[{self.rule}] {self.message}"


class Results:
    """What one revision finds in each file."""

    def __init__(self, revision: Revision, root: Path, flags: list[str], jobs: int | None) -> None:
        self.revision, self._root = revision, root
        self._flags = [*flags, *(["--jobs", str(jobs)] if jobs else [])]
        self._folder = revision.kept(root, flags)
        self.known: dict[str, list[Finding]] = {}
        for batch in self._folder.glob("*.json"):
            for file, rows in json.loads(batch.read_text()).items():
                self.known[file] = [Finding(*row) for row in rows]

    def of(self, files: list[str]) -> list[Finding]:
        missing = [file for file in files if file not in self.known]
        for start in range(0, len(missing), BATCH_FILES):
            batch: dict[str, list[Finding]] = {file: [] for file in missing[start : start + BATCH_FILES]}
            for found in self.revision.check(self._root, list(batch), self._flags):
                batch.setdefault(found["path"], []).append(Finding(*map(found.get, Finding._fields)))
            written = self._folder / uuid.uuid4().hex
            written.write_text(json.dumps(batch))
            written.rename(written.with_suffix(".json"))
            self.known |= batch
        return [found for file in files for found in self.known[file]]


def differences(old: list[Finding], new: list[Finding], messages: bool) -> list[tuple[str, Finding]]:
    """Each finding that went (`-`) or came (`+`). One whose severity changed does both."""
    fields = slice(None if messages else 5)
    before, after = ({found[fields]: found for found in side} for side in (old, new))
    changes = [("-", found) for key, found in before.items() if key not in after]
    changes += [("+", found) for key, found in after.items() if key not in before]
    return sorted(changes, key=lambda change: change[1].place)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("old", nargs="?", help="a git revision")
    parser.add_argument("new", nargs="?", help="another, in place of the checkout")
    parser.add_argument("--in", dest="folders", nargs="+", default=list(WHEELS), metavar="PATH")
    parser.add_argument(
        "--sample",
        type=int,
        nargs="?",
        const=40,
        metavar="N",
        help="one file in N (default 40), and those where the old revision is known to find something",
    )
    parser.add_argument("--seed", type=int, default=0, help="picks another sample")
    parser.add_argument("--audit", action="store_true", help="check with --audit")
    parser.add_argument("--hints", action="store_true", help="include hints")
    parser.add_argument("--messages", action="store_true", help="count a reworded message as a change")
    parser.add_argument("--jobs", type=int)
    add_corpus_option(parser)
    args = parser.parse_args()

    root = corpus(sorted({Path(folder).parts[0] for folder in args.folders}), args.corpus)
    flags = ["--audit"] if args.audit else []
    old = Results(Revision(args.old), root, flags, args.jobs) if args.old else None
    revision = Revision(args.new)
    new = old if old and old.revision.tree == revision.tree else Results(revision, root, flags, args.jobs)

    def shown(findings: list[Finding]) -> list[Finding]:
        return [found for found in findings if args.hints or found.severity != "hint"]

    def is_sampled(file: str) -> bool:
        is_drawn = zlib.crc32(f"{args.seed}{file}".encode()) % args.sample == 0
        return is_drawn or bool(old and shown(old.known.get(file, [])))

    places = [root / folder for folder in args.folders]
    paths = [path for place in places for path in ([place] if place.is_file() else place.rglob("*.py"))]
    files = sorted(path.relative_to(root).as_posix() for path in paths)
    files = list(filter(is_sampled, files)) if args.sample else files
    lines = sum((root / file).read_bytes().count(b"\n") for file in files)
    extent = f"in {len(files):,} files, {lines:,} lines"
    if old is None:
        findings = shown(new.of(files))
        print(*findings, dict(Counter(found.rule for found in findings).most_common()), sep="\n")
        print(f"{len(findings)} findings {extent}")
        return
    before = shown(old.of(files))
    changes = differences(before, shown(new.of(files)), args.messages)
    for sign, found in changes:
        print(sign, found)
    signs = Counter(sign for sign, _ in changes)
    print(f"{signs['-']} of {len(before)} findings went and {signs['+']} came, {extent}")


if __name__ == "__main__":
    main()

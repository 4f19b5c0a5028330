"""Print source with the inferred shapes beside it."""

from __future__ import annotations

import argparse
from collections import defaultdict
from itertools import count, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsight.cli import arguments
from kernelsight.cli.runner import open_workspace
from kernelsight.cli.terminal import printable, shown_path, styled
from kernelsight.files import python_files
from kernelsight.results import UsageError

if TYPE_CHECKING:
    from kernelsight import Workspace

# Shapes line up in a column, but one long line does not push them all off the screen.
_LAST_ALIGNED_COLUMN = 72


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", type=arguments.target, metavar="TARGET", help="a file, a folder or PATH::NAME"
    )
    arguments.add_python(parser)


def run(args: argparse.Namespace) -> int:
    workspace = open_workspace(args.python)
    path, name = args.target
    for file in python_files([path]):
        workspace.settings(file)
        if not path.is_dir():
            _print_listing(workspace, file, name)
        elif workspace.shapes(file):
            print(styled(printable(f"# {shown_path(file)}"), "bold"))
            _print_listing(workspace, file, None)
            print()
    return 0


def _print_listing(workspace: Workspace, path: Path, name: str | None) -> None:
    from kernelsight.cli.snippets import source_lines

    labels = defaultdict[int, list[str]](list)
    hints = workspace.shapes(path)
    for (number, label), alike in groupby(hints, lambda hint: (hint.span.end_line, hint.label)):
        labels[number].append(f"{', '.join(hint.name for hint in alike)}: {label}")
    lines = source_lines(path)
    numbers = _lines_of(workspace, path, name) if name else range(1, len(lines) + 1)
    labelled_widths = (len(lines[number - 1]) for number in numbers if number in labels)
    column = min(max(labelled_widths, default=0), _LAST_ALIGNED_COLUMN)
    for number in numbers:
        line = printable(lines[number - 1])
        if number in labels:
            line = f"{line:<{column}}  " + styled(printable(f"# {'; '.join(labels[number])}"), "shape")
        print(line)


def _lines_of(workspace: Workspace, path: Path, name: str) -> range:
    """The lines of a definition, with its decorators."""
    by_name = {definition.name: definition for definition in workspace.definitions(path)}
    if name not in by_name:
        from difflib import get_close_matches

        suggestion = "".join(f"; did you mean {close}?" for close in get_close_matches(name, by_name, n=1))
        raise UsageError(f"{shown_path(path)} does not define {name}{suggestion}")

    def is_outside(line: int) -> bool:
        owner = workspace.definition_at(path, line)
        return owner is None or not f"{owner.name}.".startswith(f"{name}.")

    line = by_name[name].span.line
    above, below = (next(filter(is_outside, count(line, step))) for step in (-1, 1))
    return range(above + 1, below)

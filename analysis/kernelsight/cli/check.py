"""Report mistakes in kernels, models and passes."""

import argparse
import os
from collections import Counter
from functools import partial
from pathlib import Path

from kernelsight.cli import arguments
from kernelsight.cli.checking import LIMIT, Report, check_files
from kernelsight.cli.fixing import check_and_fix
from kernelsight.cli.github import annotation
from kernelsight.cli.runner import open_workspace
from kernelsight.cli.terminal import place, print_json, shown_path, tell
from kernelsight.files import in_cell, python_files
from kernelsight.results import Diagnostic, InternalError, counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=arguments.existing_path, metavar="PATH", help="a file or a folder"
    )
    arguments.add_format(parser, "json", "sarif", "github")
    arguments.add_list(parser, "--select", "RULES", "report only these comma-separated rules")
    arguments.add_list(parser, "--ignore", "RULES", "do not report these comma-separated rules")
    parser.add_argument("--audit", action="store_true", help="also report unstated preconditions")
    parser.add_argument(
        "--fix", action="store_true", help="apply the safe quick fixes, and report what is left"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show tracebacks of internal errors")
    arguments.add_python(parser)
    arguments.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from kernelsight.rules import find_rule

    select = [find_rule(name).name for name in args.select]
    ignore = {find_rule(name).name for name in args.ignore}
    workspace = open_workspace(args.python)

    def is_wanted(path: Path) -> bool:
        # Asking for a file's settings also refuses bad ones, before any work is done.
        return not workspace.settings(path).excludes(path / "__init__.py" if os.path.isdir(path) else path)

    unreadable: dict[Path, str] = {}
    found = python_files(args.paths, unreadable.__setitem__)
    files = list(filter(is_wanted, found))
    check = partial(
        check_files, files, select=select, ignore=ignore, audit=args.audit, python=args.python, jobs=args.jobs
    )
    report = check_and_fix(files, check) if args.fix else check()

    failures = [
        f"{shown_path(path)} was not checked: {why}"
        for path, why in (unreadable | report.unreadable).items()
        if is_wanted(path)
    ]
    if not (found or unreadable):
        failures.append(f"no Python file was found in {', '.join(map(str, args.paths))}")
    if args.format == "json":
        print_json([_as_json(diagnostic) for diagnostic in report.diagnostics])
    elif args.format == "sarif":
        from kernelsight.cli.sarif import sarif_log

        print_json(sarif_log(report.diagnostics, report.internal_errors, failures))
    elif args.format == "github":
        for diagnostic in report.diagnostics:
            print(annotation(diagnostic))
    elif found:
        _print_text(report, len(files), lists_limits=LIMIT in select)
    _tell_internal_errors(report.internal_errors, args.verbose)
    for failure in failures:
        tell(f"error: {failure}")
    if failures or report.internal_errors:
        return 2
    return int(any(diagnostic.severity != "hint" for diagnostic in report.diagnostics))


def _as_json(diagnostic: Diagnostic) -> dict[str, object]:
    span = diagnostic.span
    return place(span) | {
        "end_line": in_cell(span)[1].end_line,
        "end_column": span.end_column,
        "rule": diagnostic.rule,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "witness": diagnostic.witness and str(diagnostic.witness),
        "related": [place(related.span) | {"message": related.message} for related in diagnostic.related],
        "fix": diagnostic.fix and {"title": diagnostic.fix.title, "safe": diagnostic.fix.safe},
    }


def _print_text(report: Report, file_count: int, *, lists_limits: bool) -> None:
    from kernelsight.cli.snippets import render

    folded = frozenset() if lists_limits else report.cuts
    diagnostics = [diagnostic for diagnostic in report.diagnostics if diagnostic not in folded]
    for diagnostic in diagnostics:
        print(render(diagnostic), end="\n\n")
    counts = Counter[str](diagnostic.severity for diagnostic in diagnostics)
    parts = [counted(counts[kind], kind) for kind in ("error", "warning", "hint") if counts[kind]]
    print(f"Found {', '.join(parts) or 'no problems'} in {counted(file_count, 'file')}.")
    if folded:
        print(f"Analysis was cut short in {counted(len(folded), 'place')}; --select {LIMIT} lists them.")
    if fixable := sum(1 for diagnostic in diagnostics if diagnostic.fix and diagnostic.fix.safe):
        print(f"{fixable:,} can be fixed with --fix.")


def _tell_internal_errors(errors: list[InternalError], verbose: bool) -> None:
    for error in errors:
        cause = error.traceback.rstrip()
        detail = "\n" + cause if verbose else " " + cause.rpartition("\n")[2]
        tell(f"{shown_path(error.span.path)}:{error.span.line}: internal error in {error.name}:{detail}")
    if errors:
        advice = "" if verbose else " Use --verbose for tracebacks."
        tell(f"{counted(len(errors), 'internal error')}: those functions were not fully checked.{advice}")

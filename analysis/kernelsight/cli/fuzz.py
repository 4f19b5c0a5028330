"""Run a pass on random graphs, and write the smallest failure as a script."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsight.cli import arguments
from kernelsight.cli.runner import open_workspace
from kernelsight.cli.terminal import counted, print_json, printable, progress_bar, styled
from kernelsight.cli.writing import require_writable, write_file

if TYPE_CHECKING:
    from kernelsight.fuzzing import FuzzReport

_USUAL_SECONDS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, arguments.positive_integer
    add(
        "target",
        type=arguments.named_target,
        metavar="TARGET",
        help="PATH::NAME: a pass, pipeline or backend",
    )
    add(
        "--seed", type=_seeds, default=(0, None), metavar="S", help="the first seed, or a range A:B without B"
    )
    add("--seconds", type=positive, metavar="T", help=f"default: {_USUAL_SECONDS}, or all of a range")
    add("--strides", action="store_true", help="outputs must keep their strides")
    add("--dialect", choices=("aten", "edge"), help="default: that of the operators the pass matches")
    add("-j", "--jobs", type=positive, default=1, metavar="N", help="processes to use (default: 1)")
    add("--timeout", type=positive, default=10, metavar="SECONDS", help="longer on one graph is a hang")
    add("-o", "--output", type=Path, metavar="FILE", help="the reproducer (default: a new fuzz_NAME_SEED.py)")
    add("--force", action="store_true", help="replace FILE")
    arguments.add_python(parser, is_run=True)
    arguments.add_format(parser, "json")


def _seeds(text: str) -> tuple[int, int | None]:
    first, colon, stop = text.partition(":")
    if not first.isdecimal() or (colon and not (stop.isdecimal() and int(stop) > int(first))):
        raise argparse.ArgumentTypeError(f"expected a seed or a range such as 0:1000, not {text!r}")
    return int(first), int(stop) if colon else None


def run(args: argparse.Namespace) -> int:
    from kernelsight.fuzzing import FuzzOptions, run_campaign

    (path, name), (seed, stop) = args.target, args.seed
    if args.output:
        require_writable(args.output, source=path, force=args.force)
    seconds = args.seconds or (None if stop else _USUAL_SECONDS)
    options = FuzzOptions(seed, stop, seconds, args.strides, args.jobs, args.dialect, args.timeout)
    plan = open_workspace(args.python).fuzz_plan(path.absolute(), name)
    with progress_bar(f"Fuzzing {plan.name}") as show:
        report = run_campaign(plan, options, lambda now: show(now.fraction, now.message))
    script = None
    try:
        if report.finding:
            output = args.output or _unused_path(f"fuzz_{name}_{report.finding.seed}")
            write_file(output, report.finding.reproducer, force=args.force)
            script = output
    finally:  # A finding took a while to come by, so it is shown even if it cannot be saved.
        if args.format == "json":
            print_json(_as_json(report, script))
        else:
            _print(report, script)
    return 1 if report.finding else 3 if report.untested else 0


def _unused_path(stem: str) -> Path:
    path, number = Path(f"{stem}.py"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}_{number}.py")
    return path


def _print(report: FuzzReport, script: Path | None) -> None:
    print(styled(printable(report.summary), "bold"))
    if finding := report.finding:
        print(f"\n{finding.model.strip()}\n")
        print(f"Shrunk to {counted(finding.operators, 'operator')}, after {counted(report.graphs, 'graph')}.")
        if script:
            print(printable(f"Wrote {script}"))
        return
    if report.never_generated:
        print(printable(f"Matched but never generated: {', '.join(report.never_generated)}"))
    if report.skipped:
        print(f"Skipped {counted(report.skipped, 'graph')} that did not run, or that the pass declined.")
    if report.unconfirmed:
        print(f"Dropped {counted(report.unconfirmed, 'suspicion')} that a real export did not confirm.")


def _as_json(report: FuzzReport, script: Path | None) -> dict[str, object]:
    counts = ("dialect", "graphs", "changed", "skipped", "unconfirmed", "never_generated")
    details = ("kind", "message", "guilty", "seed", "operators", "model")
    return {
        "name": report.plan.name,
        **{name: getattr(report, name) for name in counts},
        "finding": report.finding and {name: getattr(report.finding, name) for name in details},
        "reproducer": script and str(script),
    }

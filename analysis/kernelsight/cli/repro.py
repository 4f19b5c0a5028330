"""Extract a kernel, launch, function, class or diagnostic into a standalone script."""

import argparse
import sys
from pathlib import Path

from kernelsight.cli import arguments
from kernelsight.cli.runner import open_workspace
from kernelsight.cli.terminal import tell
from kernelsight.cli.writing import encoded, require_writable, write_file
from kernelsight.results import ReproducerOptions, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", type=_target, metavar="TARGET", help="PATH::NAME or PATH:LINE")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--force", action="store_true", help="replace FILE if it exists")
    add("--form", choices=("script", "pytest", "benchmark"), default="script", help="default: script")
    arguments.add_sizes(parser)
    add("--keep-decorators", action="store_true", help="keep tuning decorators and wrappers")
    add("--compile-only", action="store_true", help="the script compiles kernels and needs no GPU")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--rule", metavar="NAME", help="which diagnostic on LINE (default: the gravest)")
    choose(
        "--against",
        type=arguments.named_target,
        metavar="TARGET",
        help="PATH::NAME: a reference to compare with",
    )
    arguments.add_python(parser)


def _target(text: str) -> tuple[Path, str | int]:
    path, _, line = text.rpartition(":")
    if "::" not in text and path and line.isdecimal():
        return arguments.target(path).path, int(line)
    found = arguments.target(text)
    if found.name is None:
        raise UsageError(f"{text} names no function or class; write PATH::NAME or PATH:LINE")
    return found.path, found.name


def run(args: argparse.Namespace) -> int:
    path, target = args.target
    against = args.against and (args.against.path.absolute(), args.against.name)
    if args.output:
        for source in (path, *(against or ())[:1]):
            require_writable(args.output, source=source, force=args.force)
    shares_folder = args.output is not None and _could_shadow(args.output.absolute().parent)
    options = ReproducerOptions(
        args.form, dict(args.set), args.keep_decorators, args.compile_only, shares_folder
    )
    reproducer = open_workspace(args.python).reproducer(
        path.absolute(), target, options, rule=args.rule, against=against
    )
    if args.output is None:
        sys.stdout.buffer.write(encoded(reproducer.text))
    else:
        write_file(args.output, reproducer.text, force=args.force)
        tell(f"Wrote {args.output}")
    for gap in reproducer.unresolved:
        tell(f"warning: {gap}")
    return 0


def _could_shadow(folder: Path) -> bool:
    """Whether a script in the folder might import one of its neighbours in place of a library."""
    names = {"__init__", "torch", "triton", "numpy", "executorch", *sys.stdlib_module_names}
    modules = {path.stem for path in folder.glob("*.py")}
    return not names.isdisjoint(modules | {path.parent.name for path in folder.glob("*/__init__.py")})

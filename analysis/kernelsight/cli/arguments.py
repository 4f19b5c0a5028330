"""Arguments that several commands take."""

import argparse
from pathlib import Path
from typing import NamedTuple

from kernelsight.files import read_source
from kernelsight.results import UsageError


class Target(NamedTuple):
    """`PATH` or `PATH::NAME`."""

    path: Path
    name: str | None


def existing_path(text: str) -> Path:
    path = Path(text)
    try:
        path.stat()
    except OSError as error:
        raise UsageError(f"{text}: {error.strerror}") from None
    return path


def target(text: str) -> Target:
    """A file, a folder, or a name in a file."""
    path_text, separator, name = text.partition("::")
    if separator and not (path_text and name):
        raise UsageError(f"{text} is not a target; write PATH::NAME, as in model.py::Block.forward")
    path = existing_path(path_text)
    if name and path.is_dir():
        raise UsageError(f"{path_text} is a folder; a target names a file, as in model.py::{name}")
    if not path.is_dir():
        require_source(path)
    return Target(path, name.replace("::", ".") or None)  # pytest writes `Class::method`.


def require_source(path: Path) -> None:
    """A file that cannot be analysed would otherwise seem to define nothing."""
    if refusal := read_source(path)[1]:
        raise UsageError(f"{path}: {refusal}")


def named_target(text: str) -> Target:
    found = target(text)
    if found.name is None:
        raise UsageError(f"{text} names no function or class; write PATH::NAME")
    return found


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def add_python(parser: argparse.ArgumentParser, *, is_run: bool = False) -> None:
    use = "to run" if is_run else "whose packages imports resolve to; never run"
    parser.add_argument(
        "--python",
        type=Path,
        metavar="PATH",
        help=f"the interpreter {use} (default: the active one, or .venv)",
    )


def add_gpu(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", metavar="NAME", help="such as A100 (default: the project's choice, or H100)")


def add_sizes(parser: argparse.ArgumentParser, *, signed: bool = False) -> None:
    """`--set`, as a list of names and values."""

    def size(item: str) -> tuple[str, int]:
        name, _, value = (part.strip() for part in item.rpartition("="))
        if not name or not (value.removeprefix("-") if signed else value).isdecimal():
            message = f"expected a name and a whole number, as in N=4096, not {item!r}"
            raise argparse.ArgumentTypeError(message)
        return name, int(value)

    def sizes(text: str) -> list[tuple[str, int]]:
        return [size(item) for item in comma_separated(text) or [text]]

    parser.add_argument(
        "--set",
        type=sizes,
        action="extend",
        default=[],
        metavar="NAME=SIZE",
        help="give sizes values, as in M=4096,N=1024; may be repeated",
    )


def add_list(parser: argparse.ArgumentParser, flag: str, metavar: str, help: str) -> None:
    """A flag that takes comma-separated items, and may be repeated."""
    parser.add_argument(flag, type=comma_separated, action="extend", default=[], metavar=metavar, help=help)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=positive_integer, metavar="N", help="processes to use (default: all cores)"
    )


def add_format(parser: argparse.ArgumentParser, *others: str) -> None:
    parser.add_argument("--format", choices=("text", *others), default="text", help="default: text")

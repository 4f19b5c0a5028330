"""Writing for people and for programs."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kernelsight.files import line_keys
from kernelsight.results import Span

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_STYLES = {"error": "1;31", "warning": "1;33", "hint": "1;36", "bold": "1", "frame": "1;34", "shape": "32"}


def printable(text: str) -> str:
    """The user's text with a space for each character that would steer the terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def styled(text: str, style: str) -> str:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def tell(message: str) -> None:
    """Say something that is not a result."""
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Gives a function that takes the fraction done and a message. A log gets the title alone."""
    if not sys.stderr.isatty():
        tell(title)
        yield lambda fraction, message: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(title), total=1)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=escape(message))


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))


def shown_path(path: Path) -> str:
    """Relative to the working directory when below it, otherwise absolute."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def place(span: Span) -> dict[str, object]:
    """Where a span starts, as JSON keys."""
    return {"path": shown_path(span.path), **line_keys(span), "column": span.column}

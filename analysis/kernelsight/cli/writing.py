"""Writing the files that a command was asked for, without losing one of the user's."""

from pathlib import Path

from kernelsight import files
from kernelsight.results import UsageError


def require_writable(path: Path, *, source: Path, force: bool) -> None:
    """Asked before the work, so that its result is not lost."""
    if path.exists() and path.samefile(source):
        raise UsageError(f"{path} is the file that the target is in; choose another name")
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: name a file in a folder that exists")
    if path.exists() and not force:
        raise _exists(path)


def write_file(path: Path, text: str, *, force: bool) -> None:
    try:
        files.write_file(path, encoded(text), replace=force)
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def encoded(text: str) -> bytes:
    """As UTF-8, which is how Python reads a script."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        found = text[error.start : error.end]
        raise UsageError(
            f"nothing was written: line {line} would hold {found!a}, which is not UTF-8"
        ) from None


def _exists(path: Path) -> UsageError:
    return UsageError(f"{path} already exists; use --force to replace it")

"""Writing a user's file so that a failure leaves it whole, and it stays the same file to its owner."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path


def write_file(
    path: Path, data: bytes, *, replace: bool, last_check: Callable[[], None] | None = None
) -> None:
    """Creates a file, or with `replace` gives an existing one new contents. Raises `OSError`.

    `last_check` is called just before old contents go, and keeps them by raising.
    """
    if not (replace and path.exists()):
        _create(path.resolve() if replace else path, data)
    elif not path.is_file():
        path.write_bytes(data)  # A pipe or a device has no contents to lose.
    else:
        target, check = path.resolve(), last_check or (lambda: None)
        target.open("r+b").close()  # Renaming would get round a read-only mode.
        if target.stat().st_nlink > 1 or not _swap(target, data, check):
            check()
            _overwrite(target, data)


def _create(path: Path, data: bytes) -> None:
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except BaseException:
        path.unlink()
        raise


def _swap(path: Path, data: bytes, check: Callable[[], None]) -> bool:
    """Renames a finished copy over the file. False if we may not make one with the same owner beside it."""
    import shutil
    import tempfile

    status = path.stat()
    try:
        with tempfile.TemporaryDirectory(prefix=".kernelsight-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if sys.platform != "win32":
                os.chown(draft, status.st_uid, status.st_gid)
            shutil.copystat(path, draft)
            os.utime(draft)
            check()
            draft.replace(path)
    except PermissionError:
        return False
    return True


def _overwrite(path: Path, data: bytes) -> None:
    """In place. The file grows first, so that a full disk is met before any old byte is gone."""
    with path.open("r+b", buffering=0) as file:
        old = file.readall()
        try:
            _write_at(file, len(old), data[len(old) :])
            _write_at(file, 0, data[: len(old)])
            file.truncate(len(data))
        except BaseException:
            file.truncate(len(old))
            with suppress(OSError):  # It then fails where the new bytes stopped.
                _write_at(file, 0, old)
            raise


def _write_at(file: FileIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    while data:
        data = data[file.write(data) :]

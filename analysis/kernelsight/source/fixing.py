"""Applying quick fixes to a file, leaving every other byte as it was."""

import re
from collections.abc import Callable, Iterable
from itertools import accumulate, product
from pathlib import Path
from typing import Any, NamedTuple

from kernelsight.results import Fix
from kernelsight.source import notebook
from kernelsight.source.decoding import decode
from kernelsight.source.writing import write_file

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_CELL_HEADING = "\0\n"


class FileChanged(Exception):
    """The file is no longer the one that was analysed, so the fixes' positions mean nothing."""


class Snapshot(NamedTuple):
    """One state of a file. The times show a save that was undone again; the digest, one within a tick."""

    device: int
    inode: int
    modified: int
    changed: int
    digest: bytes


def snapshot(path: Path) -> Snapshot | None:
    """None for what cannot be read as a regular file."""
    import hashlib

    try:
        if not path.is_file():
            return None
        status = path.stat()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None
    return Snapshot(status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, digest)


def fix_file(path: Path, fixes: Iterable[Fix], analysed: Snapshot) -> int:
    """Gives the number of fixes made. `analysed` was taken before the check that found them.

    `FileChanged`, `OSError` or `ValueError` says why the file was left as it was.
    """

    def require_unchanged() -> None:
        if snapshot(path) != analysed:
            raise FileChanged

    data = path.read_bytes()
    require_unchanged()
    text, encoding = decode(data)
    if text.encode(encoding) != data:
        raise ValueError(f"writing it as {encoding} would change other characters; save it as UTF-8")
    text, count = (_fixed_notebook if path.suffix == notebook.SUFFIX else fixed_text)(text, fixes)
    write_file(path, text.encode(encoding), replace=True, last_check=require_unchanged)
    return count


def fixed_text(text: str, fixes: Iterable[Fix]) -> tuple[str, int]:
    """The text with every fix that does not touch an earlier one, and how many those are."""
    lines = _LINE.findall(text)
    starts = [0, *accumulate(map(len, lines))]
    newline = next((end for end in ("\r\n", "\r") if lines[0].endswith(end)), "\n")
    taken: list[tuple[int, int, str]] = []
    count = 0
    for fix in dict.fromkeys(fixes):
        edits = [
            (starts[span.line - 1] + span.column - 1, starts[span.end_line - 1] + span.end_column - 1, new)
            for span, new in ((edit.span, edit.text.replace("\n", newline)) for edit in fix.edits)
        ]
        if not any(start <= other[1] and other[0] <= end for start, end, _ in edits for other in taken):
            taken += edits
            count += 1
    for start, end, new in sorted(taken, reverse=True):
        text = text[:start] + new + text[end:]
    return text, count


def _fixed_notebook(text: str, fixes: Iterable[Fix]) -> tuple[str, int]:
    """The cells are laid out as `Notebook` lays them, so that the fixes' lines hold."""
    import json

    document = json.loads(text)
    write = _json_writer(text, document)
    cells = [cell for _, cell in notebook.python_cells(document)]
    joined, count = fixed_text("".join(f"{_CELL_HEADING}{''.join(c['source'])}\n" for c in cells), fixes)
    above, *sources = joined.split(_CELL_HEADING)
    sources[0] = above + sources[0]
    for cell, source in zip(cells, (source.removesuffix("\n") for source in sources), strict=True):
        if source != "".join(cell["source"]):
            cell["source"] = source if isinstance(cell["source"], str) else source.splitlines(keepends=True)
    return write(document), count


def _json_writer(text: str, document: Any) -> Callable[[Any], str]:
    """Writes JSON in the layout that `text` has."""
    import json

    newline, ending = "\r\n" if "\r\n" in text else "\n", text[len(text.rstrip()) :]
    indented = re.match(r"\{\r?\n([ \t]*)", text)

    for is_ascii, separators in product((False, True), (None, (",", ":"))):
        encoder = json.JSONEncoder(
            ensure_ascii=is_ascii, separators=separators, indent=indented[1] if indented else None
        )

        def write(value: Any, encoder: json.JSONEncoder = encoder) -> str:
            return encoder.encode(value).replace("\n", newline) + ending

        if write(document) == text:
            return write
    raise ValueError("writing it would change the layout of its JSON; use the quick fix in an editor")

"""Mutable state that a branch can take back.

Variables, attributes and container contents all live in `Cells`. While a branch is open, writes to
cells that are older than it are logged, so exploring a branch costs only what the branch changes.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Final


class _Unbound:
    def __repr__(self) -> str:
        return "<unbound>"


UNBOUND: Final[Any] = _Unbound()


class Cells(dict[Hashable, Any]):
    __slots__ = ("born", "owner")

    def __init__(self, journal: Journal) -> None:
        self.owner = journal.token
        self.born = journal.clock

    def blank(self) -> Cells:
        """New, empty cells of the same age."""
        cells = Cells.__new__(Cells)
        cells.owner, cells.born = self.owner, self.born
        return cells


Writes = dict[tuple[int, Hashable], tuple[Cells, Any]]
"""The last value written to each cell, by the identity of its `Cells` and its key."""


class Journal:
    __slots__ = ("_log", "_marks", "_opened", "clock", "token")

    def __init__(self) -> None:
        self.token = object()
        """Marks the cells that this run made."""
        self.clock = 0
        self._opened = 0
        self._log: list[tuple[Cells, Hashable, Any]] = []
        self._marks: list[tuple[int, int]] = []

    def write(self, cells: Cells, key: Hashable, value: Any) -> None:
        if cells.born < self._opened or cells.owner is not self.token:
            self._log.append((cells, key, cells.get(key, UNBOUND)))
        if value is UNBOUND:
            cells.pop(key, None)
        else:
            cells[key] = value

    def open(self) -> None:
        self._marks.append((len(self._log), self._opened))
        self.clock += 1
        self._opened = self.clock

    def take_back(self) -> Writes:
        """Close the innermost branch, undo its writes and return them."""
        start, self._opened = self._marks.pop()
        log = self._log
        if len(log) == start:
            return {}
        writes = {(id(cells), key): (cells, cells.get(key, UNBOUND)) for cells, key, _ in log[start:]}
        while len(log) > start:
            cells, key, old = log.pop()
            if old is UNBOUND:
                cells.pop(key, None)
            else:
                cells[key] = old
        return writes

    def undo_all(self) -> None:
        """Leave the cells of other runs as this one found them."""
        self._marks = [(0, 0)]
        self.take_back()

    def others_written(self) -> set[object]:
        """The tokens of the other runs whose cells this one has changed."""
        return {cells.owner for cells, _, _ in self._log} - {self.token}

    def replay(self, writes: Writes) -> None:
        for (_, key), (cells, value) in writes.items():
            self.write(cells, key, value)

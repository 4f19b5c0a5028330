"""What runs note about the operators that code tests for, creates, and reads the arguments of."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from kernelsight.interpreter.core.notes import Note, Notes, Topic
from kernelsight.interpreter.core.values import Site
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.operators.schemas import Argument, Schema
from kernelsight.passes.operators.values import Operator, OperatorDialect
from kernelsight.results import Related

MATCHED: Topic[OperatorUse] = Topic("operator matched")
EMITTED: Topic[OperatorUse] = Topic("operator emitted")
READ: Topic[ArgumentRead] = Topic("operator argument")
APPLIED = Topic[tuple[Class | Function, OperatorDialect, Related]]("pass applied")


class Noted(Protocol):
    """An entry of an analysis."""

    @property
    def notes(self) -> Notes: ...


class OperatorUse(NamedTuple):
    """Where code tests for an operator, or makes a node of it."""

    site: Site
    operator: Operator


class ArgumentRead(NamedTuple):
    site: Site
    """The whole subscript, such as `node.args[2]`."""
    meanings: tuple[tuple[Schema, Argument], ...]
    """One for each operator that the node may be here."""


def notes_of(entries: Iterable[Noted], topic: Topic[Note]) -> list[Note]:
    return [note for entry in entries for note in entry.notes[topic]]


def matched_operators(entries: Iterable[Noted]) -> list[Operator]:
    """Those that a target is compared with, in order of first use."""
    return list(dict.fromkeys(use.operator for use in notes_of(entries, MATCHED)))


def emitted_operators(entries: Iterable[Noted]) -> list[Operator]:
    """Those that new nodes are given, in order of first use."""
    return list(dict.fromkeys(use.operator for use in notes_of(entries, EMITTED)))


def argument_reads(entries: Iterable[Noted]) -> list[ArgumentRead]:
    return notes_of(entries, READ)

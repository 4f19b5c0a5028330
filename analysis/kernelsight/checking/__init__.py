"""Runs the interpreter from every entry point of a file, and keeps what it found."""

from kernelsight.checking.analysis import Analysis, Entry
from kernelsight.checking.driver import Analyser

__all__ = ["Analyser", "Analysis", "Entry"]

"""Runs the interpreter from every entry point of a file, and keeps what it found."""

from kernelsight.checking.analyser import Analyser
from kernelsight.checking.analysis import Analysis, Entry

__all__ = ["Analyser", "Analysis", "Entry"]

"""Compiling a kernel with no GPU: a plan that is made without running anything, and its run in a worker."""

from kernelsight.compiling.outcome import COLUMNS, Compilation, Outcome
from kernelsight.compiling.plan import Plan, make_plan
from kernelsight.compiling.running import compile_plan
from kernelsight.workers import Cancelled

__all__ = ["COLUMNS", "Cancelled", "Compilation", "Outcome", "Plan", "compile_plan", "make_plan"]

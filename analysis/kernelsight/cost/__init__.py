"""Cost reports: sums over the work that the interpreter recorded."""

from kernelsight.cost.breakdown import outline
from kernelsight.cost.report import CostReport
from kernelsight.cost.selection import cost_reports

__all__ = ["CostReport", "cost_reports", "outline"]

"""Graph passes: their contracts, and fx objects as values."""

from kernelsight.passes.contracts.bases import is_pass_class
from kernelsight.passes.contracts.declarations import check_class
from kernelsight.passes.contracts.hooks import graph_arguments, invoke_checked
from kernelsight.passes.prefilter import may_have_passes

__all__ = ["check_class", "graph_arguments", "invoke_checked", "is_pass_class", "may_have_passes"]

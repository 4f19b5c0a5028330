"""Quick fixes for what a launch takes for granted about its caller's tensors."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.repairs import language_name
from kernelsight.kernels.widths import Scaling
from kernelsight.results import Fix


def widened(scaling: Scaling) -> Fix | None:
    """Widens the last product only, as a block pointer may need the index itself in 32 bits."""
    site = scaling.site
    node, language = site.node, language_name(site.module)
    if not isinstance(node, ast.BinOp) or not language:
        return None
    operand = Site(site.module, node.left if scaling.is_left else node.right)
    return operand.fix(
        "Multiply in 64 bits", f"{language}.cast({operand.text}, {language}.int64)", safe=False
    )

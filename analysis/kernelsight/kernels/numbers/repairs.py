"""Quick fixes for faults in numbers. None is safe, since each changes what a kernel computes."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.repairs import language_name
from kernelsight.results import Fix


def _tight(site: Site, node: ast.expr) -> str:
    text = site.module.file.segment(node)
    return text if isinstance(node, ast.Name | ast.Call | ast.Subscript) else f"({text})"


def with_other(load: Site, value: str) -> Fix | None:
    call = load.node
    if not isinstance(call, ast.Call) or any(keyword.arg is None for keyword in call.keywords):
        return None
    last = Site(load.module, max([*call.args, *call.keywords], key=load.module.file.span))
    return last.fix(f"Add other={value}", f"{load.module.file.segment(last.node)}, other={value}", safe=False)


def widened_operand(site: Site) -> Fix | None:
    """For `tl.f(x)` and `x.f()`."""
    call, language = site.node, language_name(site.module)
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or not language:
        return None
    is_method = ast.unparse(call.func.value) not in (language, f"{language}.math")
    operand = call.func.value if is_method else next(iter(call.args), None)
    if operand is None:
        return None
    text = f"{_tight(site, operand)}.to({language}.float32)"
    return Site(site.module, operand).fix("Convert the operand to float32", text, safe=False)


def selected(product: Site, mask_side: int) -> Fix | None:
    """`x * mask` becomes `tl.where(mask, x, 0.0)`."""
    node, language = product.node, language_name(product.module)
    if not isinstance(node, ast.BinOp) or not language:
        return None
    mask, value = (node.right, node.left) if mask_side else (node.left, node.right)
    if isinstance(mask, ast.Call) and isinstance(mask.func, ast.Attribute) and mask.func.attr == "to":
        test = product.module.file.segment(mask.func.value)
    else:
        test = (
            product.module.file.segment(mask)
            if isinstance(mask, ast.Compare)
            else f"{_tight(product, mask)} != 0"
        )
    text = f"{language}.where({test}, {product.module.file.segment(value)}, 0.0)"
    return product.fix(f"Select with {language}.where", text, safe=False)

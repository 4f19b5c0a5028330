"""Masks in which `&` or `|` takes an operand away from a comparison, for want of parentheses."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels import repairs
from kernelsight.kernels.block import Block
from kernelsight.sizes import UNINTENDED, is_dim
from kernelsight.tensors.dtypes import BOOL


def _detail(join: ast.BinOp) -> str:
    sign = "&" if isinstance(join.op, ast.BitAnd) else "|"
    return f"`{sign}` binds tighter than a comparison, so this compares with `{ast.unparse(join)}`"


def check_chain(frame: Frame, node: ast.Compare) -> None:
    """`a < b & c < d`."""
    segment = frame.module.file.segment
    for middle in node.comparators[:-1]:
        before = re.sub("#.*", "", segment(node).partition(segment(middle))[0])
        if repairs.is_join(middle) and not before.rstrip().endswith("("):
            raise Fault("mask-precedence", _detail(middle), fix=repairs.parenthesised(frame, node))


def check_single(frame: Frame, node: ast.Compare) -> None:
    """`mask & a < b` and `a < b & mask`. Tests of bits, such as `flags & 1 == 0`, mean what they say."""
    left, right = node.left, node.comparators[0]
    is_order = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    segment = frame.module.file.segment
    if is_order and repairs.is_join(left) and segment(node).startswith(segment(left)):
        join, mask, operand = left, left.left, left.right
        meant = ast.BinOp(mask, join.op, ast.Compare(operand, node.ops, [right]))
    elif repairs.is_join(right) and segment(node).endswith(segment(right)):
        # `a == 0 | mask` is still `a == 0` wherever the mask is false, and working code has it.
        if not is_order and isinstance(right.op, ast.BitOr):
            return
        join, mask, operand = right, right.right, right.left
        meant = ast.BinOp(ast.Compare(left, node.ops, [operand]), join.op, mask)
    else:
        return
    # Both are evaluated a second time, which must not repeat a load.
    if any(isinstance(part, ast.Call) for part in ast.walk(join)):
        return
    truth, number = (frame.force(frame.value(part)) for part in (mask, operand))
    frame.node = node
    is_index = is_dim(number) or (type(number) is Block and number.index is not None)
    if type(truth) is Block and truth.dtype is BOOL and is_index:
        fix = frame.site.fix("Put the comparison in parentheses", ast.unparse(meant), safe=False)
        raise Fault("mask-precedence", _detail(join), UNINTENDED, fix=fix)

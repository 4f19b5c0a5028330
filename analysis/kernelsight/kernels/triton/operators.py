"""Python's operators on blocks."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.conditions import both, either, negate
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.syntax.arithmetic import COMPARISONS, SIZE_OPERATORS
from kernelsight.kernels.block import Block, Buffer, Dims, argument_block, as_block
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.defaults import none_given
from kernelsight.kernels.execution import Narrow, Reduction, Test, count_arithmetic, execution_of, note_step
from kernelsight.kernels.lanes import LANES, compared
from kernelsight.kernels.padding import after_binary, after_comparison, after_unary
from kernelsight.kernels.shapes import broadcast, shown
from kernelsight.kernels.triton import division
from kernelsight.kernels.triton.versions import failing_where, release_of
from kernelsight.kernels.types import absorbs, promoted, type_name, value_range
from kernelsight.kernels.widths import after_operator
from kernelsight.sizes import Dim, fresh, mod, symbols_of
from kernelsight.sizes.polynomial import terms_of
from kernelsight.tensors.dtypes import BOOL, FLOAT32, INT32, DType

_INTEGER_ONLY = {"and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "floordiv": "//"}
_DIVISIONS = {"floordiv": division.quotient, "mod": division.remainder}
MOST_LATENT_TERMS = 8
_ADDRESS = DType(None)


def by_release(frame: Frame, old: DType, new: DType) -> DType:
    """A result type that was `old` up to Triton 3.6 and is `new` from 3.9 on."""
    release = release_of(frame)
    if old is new or (release and release <= (3, 6)):
        return old
    if release and release >= (3, 9):
        return new
    return DType(None, old.category if old.category == new.category else None)


def common_type(frame: Frame, left: Block, right: Block, divides: bool = False) -> DType:
    one, other = left.dtype.resolved(frame), right.dtype.resolved(frame)
    if left.literal != right.literal:
        own, literal = (other, one) if left.literal else (one, other)
        if absorbs(own, literal):
            one = other = own
        elif own.category is None:
            return DType(None, literal.category if literal.category == "float" else None)
    result = promoted(one, other, divides)
    if result is FLOAT32 and not (one.known and other.known):
        execution_of(frame).presumed_float32 = True
    return result


def apply_operator(frame: Frame, operator: str, left_value: Val, right_value: Val) -> Val:
    if left_value is None or right_value is None:
        if operator in ("eq", "ne"):
            raise Undecided
        raise none_given(frame, "One operand is None")
    left, right = as_block(left_value), as_block(right_value)
    if operator == "matmul" and left.shape and right.shape:
        raise Fault("kernel-unsupported-syntax", "Triton does not compile `@`", advice="Use `tl.dot`.")
    if (left.source and type(right_value) is tuple) or operator == "matmul":
        raise Undecided
    shape = broadcast(frame, left.shape, right.shape)
    if operator in COMPARISONS:
        if left.index is None or right.index is None:
            tested = Block(shape, BOOL)
            one, other = left.integer, right.integer
            if one is not None and other is not None:
                tested.holds = compared(operator, one, other)
            if left.padding:
                tested.padding = after_comparison(operator, left.padding, right_value, False)
            elif right.padding:
                tested.padding = after_comparison(operator, right.padding, left_value, True)
            note_step(frame, Step(operator, (left_value, right_value), result=tested))
            return tested
        holds = compared(operator, left.index, right.index)
        if shape:
            execution_of(frame).tests.append(Test(holds, shape, frame.site))
        return Block(shape, BOOL, holds=holds)
    _check_operands(frame, operator, left, right)
    index = _index(frame, operator, left.index, right.index, shape)
    if operator in ("add", "sub") and (buffer := _buffer(operator, left, right)):
        if index is None:
            index = _index(frame, operator, left.integer, right.integer, shape)
        moved = Block(shape, _ADDRESS if buffer.is_pointer else DType(None), index, buffer=buffer)
        moved.width = after_operator(frame.site, operator, left, right)
        return moved
    dtype = common_type(frame, left, right, operator in ("truediv", "mod"))
    _check_integers(frame, operator, left, right, dtype)
    if operator == "truediv" and dtype.category != "float":
        dtype = FLOAT32 if dtype.known else DType(None, "float")
    elif operator == "mod" and not dtype.known:
        dtype = DType(None, dtype.category)
    if dtype.category == "float":
        index = None
    elif index is None and shape == () and left.index is not None and right.index is not None:
        index = fresh()
    result = Block(shape, dtype, index)
    if index is None and dtype.category != "float" and _is_short(left.integer) and _is_short(right.integer):
        result.latent = _index(frame, operator, left.integer, right.integer, shape)
    if operator in ("and_", "or_") and left.dtype is right.dtype is BOOL:
        result.holds = (both if operator == "and_" else either)(left.mask, right.mask)
    elif operator not in _INTEGER_ONLY:
        count_arithmetic(frame, operator, result)
    if left.padding or right.padding:
        result.padding = after_binary(operator, left, right, left_value, right_value)
        result.is_loaded = operator in ("mul", "truediv") and left.is_loaded and right.shape == ()
        if operator == "add" and left.is_carried:
            note_accumulated(frame, "sum", right)
    if dtype is INT32 and index is not None and operator in ("add", "mul"):
        execution_of(frame).narrow.append(Narrow(index, shape, frame.site))
    if dtype.category != "float":
        result.width = after_operator(frame.site, operator, left, right)
    result.was_constant = left.was_constant or right.was_constant
    note_step(frame, Step(operator, (left_value, right_value), result=result))
    return result


def note_accumulated(frame: Frame, name: str, term: Block) -> None:
    """Padding that only the last iteration has cannot be masked away once it is in the running total."""
    if not term.shape or frame.run.is_silent:
        return
    execution = execution_of(frame)
    counters = {loop.counter for loop in execution.loops[-1:]}
    execution.reductions += [
        Reduction(name, LANES, term.shape, test, value, term.is_loaded, execution.place, frame.site)
        for test, value in term.padding.items()
        if not counters.isdisjoint(symbols_of(test.key[1]))
    ]


def _check_operands(frame: Frame, operator: str, left: Block, right: Block) -> None:
    if operator == "pow" and left.shape is not None and right.shape is not None:
        advice = "Multiply instead, or use `libdevice.pow`."
        raise Fault("kernel-unsupported-syntax", "`**` does not work on run-time values", advice=advice)
    for operand, other in ((left, right), (right, left)):
        is_float = operand.dtype.category == "float"
        if is_float and operator in _INTEGER_ONLY:
            name = type_name(operand.dtype) if operand.dtype.known else "a float"
            detail = f"`{_INTEGER_ONLY[operator]}` needs integers, but one operand is {name}"
            raise Fault("block-dtype", detail, related=execution_of(frame).sources(operand.dtype))
        if is_float and other.is_pointer:
            advice = "Offsets are integers: divide with `//`, or convert with `.to(tl.int64)`."
            raise Fault("block-dtype", "A pointer is offset by a floating-point value", advice=advice)
    if (left.is_pointer and right.is_pointer) or (
        right.is_pointer and operator == "sub" and left.dtype.known
    ):
        advice = "Work on the offsets, and add them to one pointer at the end."
        raise Fault(
            "block-dtype", "Only an integer can be added to a pointer or taken from it", advice=advice
        )
    if (left.is_pointer or right.is_pointer) and operator not in ("add", "sub"):
        advice = "Load through it first, or take its address with `.to(tl.int64)`."
        raise Fault("block-dtype", "A pointer takes only `+` and `-`", advice=advice)


def _check_integers(frame: Frame, operator: str, left: Block, right: Block, common: DType) -> None:
    if not common.known or common.category == "float":
        return
    sources = execution_of(frame).sources
    for number, other in ((left, right), (right, left)):
        adapts = number.literal and not other.literal and type(number.index) is int
        # Before 3.2 a number kept its own type.
        if adapts and number.index not in value_range(common) and (release_of(frame) or (0, 0)) >= (3, 2):
            detail = f"{number.index} does not fit {type_name(common)}, the type of the other operand"
            raise Fault("block-dtype", detail, advice="Widen that operand first.", related=sources(common))
    one, other_type = left.dtype.resolved(frame), right.dtype.resolved(frame)
    mixed = (one.category == "int") != (other_type.category == "int")
    if mixed and operator in ("truediv", "floordiv", "mod") and not (left.literal or right.literal):
        detail = f"Triton does not divide {type_name(one)} by {type_name(other_type)}, as only one is signed"
        raise Fault("block-dtype", detail, advice="Convert one of them.", related=sources(one, other_type))


def _is_short(size: Dim | None) -> bool:
    """Arithmetic on data of unknown type soon outgrows any index, and following it would be wasted."""
    return size is not None and len(terms_of(size)) <= MOST_LATENT_TERMS


def _index(
    frame: Frame, operator: str, left: Dim | None, right: Dim | None, shape: Dims | None
) -> Dim | None:
    if operator == "and_" and left is not None and type(right) is int and right > 0 and not right & right + 1:
        return mod(left, right + 1)
    if left is None or right is None or operator not in SIZE_OPERATORS:
        return None
    if operator in _DIVISIONS:
        return _DIVISIONS[operator](frame, left, right, shape)
    return SIZE_OPERATORS[operator](left, right)


def _buffer(operator: str, left: Block, right: Block) -> Buffer | None:
    """What a sum points into. Of two arguments that may each be the pointer, the first usually is."""
    if "float" in (left.dtype.category, right.dtype.category):
        return None
    if operator == "sub":
        return None if right.is_pointer else left.buffer
    return right.buffer if right.is_pointer or left.buffer is None else left.buffer


def apply_unary(frame: Frame, operator: str, block: Block) -> Block:
    if operator == "pos":
        return block
    if operator == "neg":
        negated = Block(block.shape, block.dtype, None if block.index is None else -block.index)
        negated.padding = after_unary("neg", block.padding)
        note_step(frame, Step("neg", (block,), result=negated))
        return negated
    if operator == "not":
        return Block(block.shape, BOOL, holds=negate(block.mask) if block.dtype is BOOL else None)
    if block.dtype.category == "float":
        raise Fault("block-dtype", "`~` needs integers, but its operand is a float")
    return Block(block.shape, block.dtype, holds=negate(block.mask) if block.dtype is BOOL else None)


def apply_subscript(frame: Frame, block: Block, index: Val) -> Val:
    parts = index if type(index) is tuple else (index,)
    if block.source and type(index) is not tuple and index is not None:
        item = block.source.subscript(frame, index)
        return argument_block(item.name, item) if isinstance(item, Opaque) else item
    if block.shape is None:
        return block.having(None)
    for part in parts:
        if isinstance(part, Opaque):
            return block.having(None)
        if part is not None and part != slice(None):
            written = ast.unparse(frame.node.slice) if isinstance(frame.node, ast.Subscript) else "this"
            detail = f"A block of shape {shown(frame, block.shape)} takes only `None` and `:`"
            subject = detail if block.shape else "A scalar takes only `None`"
            raise Fault("block-indexing", f"{subject} as an index, not `{written.strip('()')}`")
    kept = sum(part is not None for part in parts)
    too_many = kept > len(block.shape) and not block.source
    if too_many and (assumes := failing_where(frame, lambda release: release >= (3, 9))) is not None:
        detail = (
            f"This has more `:` than {shown(frame, block.shape)} has axes, which only Triton up to 3.8 allows"
        )
        frame.report(
            Fault(
                "api-not-in-version",
                detail,
                assumes,
                advice="Write `:` once for each axis, and `None` to add one.",
            )
        )
    axes: list[int | None] = list(range(len(block.shape)))
    for position, part in enumerate(parts):
        if part is None:
            axes.insert(position, None)
    return block.rearranged(axes)

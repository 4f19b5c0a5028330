"""Gives a kernel's Python, in the interpreter, the meaning that the compiler gives it."""

import ast
import dataclasses
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from types import FunctionType, SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime import interpreter

from kernelsight.sanitizer.numerics import handle_of, libdevice_function, mend_arithmetic
from kernelsight.sanitizer.watching import KERNEL_CODE, REACHED, REPLACED, STATEMENTS, Patches

_LOOP_ENDS = 4


class _AsCompiled(interpreter.ASTTransformer):
    def __init__(self, is_traced: bool) -> None:
        self.is_traced = is_traced
        self.marks: list[ast.stmt] = []

    def visit(self, node: ast.AST) -> Any:
        """Puts a call before each statement, which notes that its line was reached."""
        result = super().visit(node)
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not self.is_traced or is_text or not isinstance(node, ast.stmt):
            return result
        if isinstance(node, ast.FunctionDef):
            return result
        mark = ast.Expr(ast.Call(ast.Name("_kernel_reached", ast.Load()), [], []))
        mark.lineno = mark.end_lineno = node.lineno
        mark.col_offset = mark.end_col_offset = node.col_offset
        self.marks.append(mark)
        return [mark, result]

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func).split(".")[-1] == "range":
            node.iter.func = ast.Name("_kernel_range", ast.Load())
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        thunks = [ast.Lambda(ast.arguments([], [], None, [], [], None, []), value) for value in node.values]
        is_or = ast.Constant(isinstance(node.op, ast.Or))
        return ast.copy_location(ast.Call(ast.Name("_kernel_logic", ast.Load()), [is_or, *thunks], []), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in ("min", "max"):
            node.func, node.args = ast.Name("_kernel_extreme", ast.Load()), [node.func, *node.args]
        return node


def _note_reached() -> None:
    frame = sys._getframe(1)
    REACHED.add((frame.f_code.co_filename, frame.f_lineno))


def _counters(shortened: bool, *bounds: Any, step: object = None, **_: object) -> Iterator[tl.tensor]:
    bounds = bounds if step is None else (*bounds, step)
    types = (interpreter.interpreter_semantic.to_tensor(bound).dtype for bound in bounds)
    dtype = tl.int64 if any(each.primitive_bitwidth == 64 for each in types) else tl.int32
    numbers: range | list[int] = range(*bounds)
    if shortened and len(numbers) > 2 * _LOOP_ENDS:
        REPLACED["long loops, by their first and last rounds"] = None
        numbers = [*numbers[:_LOOP_ENDS], *numbers[-_LOOP_ENDS:]]
    return (tl.tensor(handle_of([number], dtype), dtype) for number in numbers)


def _logic(is_or: bool, *operands: Callable[[], Any]) -> object:
    blocks = []
    for operand in operands:
        if isinstance(value := operand(), tl.tensor):
            blocks.append(value)
        elif bool(value) == is_or:
            return value
    return reduce(tl.tensor.logical_or if is_or else tl.tensor.logical_and, blocks) if blocks else value


def _extreme(builtin: Callable[..., object], *values: object, **named: object) -> object:
    # The name may be bound to something else, as `max` is to the reduction in Triton's own library.
    is_pythons = builtin is min or builtin is max
    if not is_pythons or not any(isinstance(value, tl.tensor) for value in values):
        return builtin(*values, **named)
    return reduce(partial(tl.minimum if builtin is min else tl.maximum, **named), values)


@cache
def _rewritten(function: Callable[..., object]) -> Callable[..., object]:
    rewriter = interpreter.FunctionRewriter(function)
    transformer = rewriter.ast_transformer = _AsCompiled(not function.__module__.startswith("triton."))
    result: Callable[..., object] = rewriter.rewrite_ast()
    if transformer.is_traced:
        KERNEL_CODE.add(result.__code__)
        STATEMENTS.update((result.__code__.co_filename, mark.lineno) for mark in transformer.marks)
    return result


def interpret_language(patches: Patches, shortened: bool) -> None:
    """Until the patches are undone, a jitted function runs when it is called."""
    builder, semantic = interpreter.interpreter_builder, interpreter.interpreter_semantic
    helpers = {"_kernel_range": partial(_counters, shortened), "_kernel_logic": _logic}
    prepared: set[str] = set()

    def prepare(module: object) -> None:
        # An alias, such as `gather = tl.gather`, was bound before the interpreter patched `tl`.
        for name, value in list(vars(module).items()):
            if isinstance(value, FunctionType) and value.__module__.endswith("libdevice"):
                patches.set(module, name, libdevice_function(value.__name__))
            elif isinstance(value, FunctionType) and tl.core.is_builtin(value):
                patches.set(module, name, partial(value, _semantic=semantic))

    def call(jitted: triton.JITFunction, *args: object, **kwargs: object) -> object:
        if (home := jitted.fn.__module__) not in prepared:
            prepared.add(home)
            jitted.fn.__globals__.update(helpers, _kernel_extreme=_extreme, _kernel_reached=_note_reached)
            if home in sys.modules:
                prepare(sys.modules[home])
        return _rewritten(jitted.fn)(*args, **kwargs)

    patches.callback(
        interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core})).restore
    )
    patches.set(builder, "options", dataclasses.replace(builder.options, sanitize_overflow=False))
    patches.set(triton.JITFunction, "__call__", call)
    for name, method in list(vars(tl.tensor).items()):
        if isinstance(method, triton.JITFunction):
            patches.set(tl.tensor, name, lambda *args, method=method, **kwargs: method(*args, **kwargs))
    prepare(libdevice)
    prepare(tl.extra.cuda.libdevice)
    mend_arithmetic(patches)

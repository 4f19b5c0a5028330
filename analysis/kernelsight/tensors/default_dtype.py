"""The type of new floating-point tensors, which `torch.set_default_dtype` changes for a whole process."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY, External
from kernelsight.interpreter.core.notes import Topic
from kernelsight.interpreter.core.values import Val
from kernelsight.source.module import Module, per_module
from kernelsight.tensors.dtypes import FLOAT32, TYPED_CLASSES, DType

_SETTER = re.compile(r"set_default_(dtype|tensor_type)")
_SET: Topic[DType] = Topic("default dtypes")
"""Those that any path of this entry has set. The facts have the one that this path is sure of."""


class _Setters(NamedTuple):
    plain: tuple[tuple[int, str], ...] = ()
    """The top-level statements that are nothing but such a call: the index, and the argument as written."""
    nested: tuple[int, ...] = ()
    """The other top-level statements that have one somewhere."""


def _is_setter(node: ast.AST) -> bool:
    name = getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""
    return _SETTER.fullmatch(name) is not None


@per_module
def _setters(module: Module) -> _Setters:
    if not _SETTER.search(module.text):
        return _Setters()
    plain, nested = [], []
    for index, statement in enumerate(module.file.tree.body):
        match statement:
            case ast.Expr(ast.Call(args=[argument]) as call) if _is_setter(call):
                plain.append((index, ast.unparse(argument)))
            case _ if any(map(_is_setter, ast.walk(statement))):
                nested.append(index)
    return _Setters(tuple(plain), tuple(nested))


def _as_dtype(value: Val) -> DType:
    name = value.name if isinstance(value, External) else value
    dtype = TYPED_CLASSES.get(name) if type(name) is str else value
    return dtype if isinstance(dtype, DType) else DType(None, "float")


def _left_by_module(top: Frame) -> DType:
    """What the file's top level has set by now. A call whose time is not known leaves the type unknown."""
    plain, nested = _setters(top.module)
    if top.before is None:
        if nested or len({argument for _, argument in plain}) > 1:
            return DType(None, "float")
    elif top.run.module is top.module:
        return FLOAT32  # The script is followed statement by statement, and has set nothing yet.
    elif nested and nested[0] < top.before:
        return DType(None, "float")
    earlier = [each for each in plain if top.before is None or each[0] < top.before]
    if not earlier:
        return FLOAT32
    there = top.run.program.top_frame(top.run, top.module)
    there.before, written = earlier[-1]
    argument = ast.parse(written, mode="eval").body
    return _as_dtype(top.run.program.quietly(there, lambda quiet: quiet.value(argument)))


@LIBRARY.function("torch.get_default_dtype")
def default_dtype(frame: Frame) -> DType:
    dtype: DType | None = frame.facts.known.get(_SET)
    if dtype:
        return dtype
    if frame.run.notes[_SET]:
        return DType(None, "float")
    *_, top = frame.stack()
    return _left_by_module(top)


def _set_default(frame: Frame, d: Val = None, t: Val = None) -> None:
    dtype = _as_dtype(t if d is None else d)
    frame.run.notes.add(_SET, dtype)
    frame.run.facts = frame.facts.knowing(_SET, dtype)


LIBRARY.function("torch.set_default_dtype", "torch.set_default_tensor_type")(_set_default)

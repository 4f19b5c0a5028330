"""`torch.vmap`, over the first dim of every argument."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY, unknown_call
from kernelsight.interpreter.core.operations import call, subscript
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.trace import repeated
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Native, Val
from kernelsight.sizes import Dim
from kernelsight.tensors.axes import ranked
from kernelsight.tensors.tensor import Tensor


def _stacked(frame: Frame, result: Val, count: Dim) -> Val:
    result = frame.force(result)
    if type(result) is tuple:
        return tuple(_stacked(frame, item, count) for item in result)
    return (
        Tensor((count, *result.shape), result.dtype, contiguous=None)
        if isinstance(result, Tensor)
        else Opaque()
    )


@LIBRARY.function("torch.vmap", "torch.func.vmap")
def vectorised(frame: Frame, func: Val, in_dims: Val = 0, out_dims: Val = 0) -> Native:
    """Each of `in_dims` is 0, or None for an argument that all share."""
    if out_dims != 0 or not all(
        dim in (0, None) for dim in (in_dims if type(in_dims) is tuple else (in_dims,))
    ):
        raise Undecided

    def mapped(frame: Frame, arguments: Arguments) -> Val:
        given = [frame.force(value) for value in arguments.positional]
        dims = in_dims if type(in_dims) is tuple else (in_dims,) * len(given)
        pairs = list(zip(given, dims, strict=False))
        shapes = [
            ranked(frame.facts.shape(value.shape)) if isinstance(value, Tensor) else None
            for value, dim in pairs
            if dim == 0
        ]
        if len(dims) != len(given) or not shapes or not shapes[0] or not all(shapes):
            return unknown_call(frame, "torch.vmap", "torch", arguments)
        rows = [subscript(frame, value, 0) if dim == 0 else value for value, dim in pairs]
        start, count = len(frame.run.trace), shapes[0][0]
        result = call(frame, func, Arguments(rows, arguments.keywords, arguments.open))
        frame.run.trace[start:] = repeated(frame.run.trace[start:], count)
        return _stacked(frame, result, count)

    return Native(mapped)

"""Looking rows up in a table."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, fresh
from kernelsight.tensors.axes import ranked
from kernelsight.tensors.calls import Call, bytes_of
from kernelsight.tensors.nn.functional.windows import flag
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel


def _operands(call: Call, input: Val, weight: Val) -> tuple[Tensor, Tensor, Dim]:
    table, indices = call.tensor(weight), call.tensor(input)
    dtype = indices.dtype.resolved(call.frame)
    if dtype.known and dtype.name not in ("int32", "int64"):
        detail = f"{call.name} needs int64 or int32 indices, but gets {dtype.name}"
        raise Fault("dtype-mismatch", detail, advice="Convert the indices with `.long()`.")
    return indices, table, call.exactly(table, 2)[1]


@operation("F.embedding")
def embedding(call: Call, input: Val, weight: Val, *options: Val, **named: Val) -> Tensor:
    indices, table, width = _operands(call, input, weight)
    shape = (*call.shape(indices), width)
    # Only the rows that are looked up are read.
    moved = bytes_of(indices) + 2 * numel(shape) * table.dtype.itemsize
    return call.result(shape, table.dtype, indices, table, moved=moved)


@operation("F.embedding_bag")
def embedding_bag(
    call: Call,
    input: Val,
    weight: Val,
    offsets: Val = None,
    *options: Val,
    include_last_offset: Val = False,
    **named: Val,
) -> Tensor:
    indices, table, width = _operands(call, input, weight)
    dims, has_end = ranked(call.shape(indices)), flag(call, include_last_offset)
    bags: Dim = fresh(low=1)
    if offsets is None or (dims and len(dims) == 2):
        bags = call.exactly(indices, 2)[0]
    elif isinstance(offsets, Tensor) and has_end is not None:
        bags = numel(call.shape(offsets)) - int(has_end)
    read = numel(call.shape(indices)) * width
    moved = bytes_of(indices) + (read + bags * width) * table.dtype.itemsize
    return call.result((bags, width), table.dtype, indices, table, flops=read, moved=moved)

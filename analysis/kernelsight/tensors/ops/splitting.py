"""Cutting one dim into pieces, each a view."""

from __future__ import annotations

from collections.abc import Sequence

from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Repeat, Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import (
    Dim,
    Rest,
    Shape,
    at_defaults,
    cdiv,
    exact_quotient,
    fresh,
    is_dim,
    mod,
)
from kernelsight.tensors.agreement import agree, switched_off
from kernelsight.tensors.axes import UnknownShape, ranked, size_at
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.layout import view_of
from kernelsight.tensors.ops.indexing import narrowed
from kernelsight.tensors.ops.reshaping import divided
from kernelsight.tensors.registration import operation
from kernelsight.tensors.slices import slice_length
from kernelsight.tensors.tensor import Tensor

MOST_PIECES = 64
Pieces = tuple[Tensor | Repeat, ...]


class Cut:
    """A dim that is about to be cut. If it cannot be found, the pieces still have a count."""

    def __init__(self, call: Call, input: Val, dim: Val) -> None:
        self.call = call
        self.tensor = call.tensor(input)
        self.shape: Shape | None
        try:
            self.shape, self.index = call.axis(self.tensor, dim)
            self.size = size_at(self.shape, self.index)
        except UnknownShape:
            self.shape, self.size = None, fresh(low=1)

    def piece(self, size: Dim) -> Tensor:
        if self.shape is None:
            return view_of(self.tensor, (Rest(),), None)
        return narrowed(self.call, self.tensor, self.shape, self.index, size)

    def pieces(self, sizes: Sequence[Dim]) -> Pieces:
        return tuple(map(self.piece, sizes))

    def any_pieces(self, count: Dim | None = None) -> Pieces:
        return (Repeat(self.piece(fresh(low=0)), fresh(low=0) if count is None else count),)

    def every(self, step: Dim) -> Pieces:
        """Pieces of `step` elements. The last may be shorter."""
        if step == 0:
            return self.pieces([0]) if self.size == 0 else self.any_pieces()
        count = cdiv(self.size, step) if self.size != 0 else 1
        if isinstance(count, int) and 0 < count <= MOST_PIECES:
            return self.pieces([*[step] * (count - 1), self.size - step * (count - 1)])
        if exact_quotient(self.size, step) is not None:
            return (Repeat(self.piece(step), count),)
        return self.any_pieces(count)


@operation("split split_with_sizes unsafe_split")
def split(
    call: Call,
    tensor: Val,
    split_size_or_sections: Val = None,
    dim: Val = 0,
    *,
    split_size: Val = None,
    split_sizes: Val = None,
) -> Pieces:
    given = next((each for each in (split_size, split_sizes) if each is not None), split_size_or_sections)
    cut = Cut(call, tensor, dim)
    if is_dim(given) or (isinstance(given, Opaque) and (given.scalar or given.used_as_size)):
        return cut.every(call.size(given))
    sizes = ranked(call.sizes(given)) if is_sequence(given) else None
    if sizes is None:
        return cut.any_pieces()
    detail = f"the pieces must add up to dim {dim} of {call.show(cut.tensor)}"
    agree(call.frame, sum(sizes), cut.size, "split-mismatch", detail)
    return cut.pieces([call.frame.facts.dim(size) for size in sizes])


@operation("chunk unsafe_chunk")
def chunk(call: Call, input: Val, chunks: Val, dim: Val = 0) -> Pieces:
    cut, count = Cut(call, input, dim), call.size(chunks)
    if isinstance(count, int) and count <= 0:
        if switched_off(call.frame, count):
            raise Undecided
        raise Fault("split-mismatch", f"chunk needs a positive number of pieces, but gets {count}")
    if isinstance(count, int) and isinstance(cut.size, int) and cut.size:
        return cut.every(cdiv(cut.size, count))
    # A size that is not known is taken to divide evenly, unless its default does not.
    default = at_defaults(mod(cut.size, count))
    if isinstance(default, int) and default:
        return cut.any_pieces()
    size = divided(call.frame, cut.size, count, "split-mismatch", "chunk")
    if isinstance(count, int) and count <= MOST_PIECES:
        return cut.pieces([size] * count)
    return (Repeat(cut.piece(size), count),)


@operation("tensor_split")
def tensor_split(call: Call, input: Val, indices_or_sections: Val, dim: Val = 0) -> Pieces:
    cut = Cut(call, input, dim)
    if type(indices_or_sections) is int and 0 < indices_or_sections <= MOST_PIECES:
        count = indices_or_sections
        return cut.pieces([cdiv(cut.size - index, count) for index in range(count)])
    if not is_sequence(indices_or_sections) or has_gap(limits := call.items(indices_or_sections)):
        return cut.any_pieces()
    parts = map(slice, (None, *limits), (*limits, None))
    return cut.pieces([slice_length(call.frame.facts, cut.size, part) for part in parts])


@operation("hsplit vsplit dsplit")
def split_along(call: Call, input: Val, indices_or_sections: Val) -> Pieces:
    if has_gap(shape := call.shape(call.tensor(input))):
        raise Undecided
    is_vector = call.name == "hsplit" and len(shape) == 1
    return tensor_split(call, input, indices_or_sections, 0 if is_vector else "vhd".index(call.name[0]))

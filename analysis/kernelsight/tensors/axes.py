"""Finding the dimension that a `dim` argument means, in a shape whose rank may be unknown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import MOST_EXPOSED, expose, has_gap
from kernelsight.sizes import Dim, Kind, Rest, Shape, as_symbol, default_of, show_shape
from kernelsight.sizes.shapes import RankSymbol
from kernelsight.tensors.batches import WrongRank, confirm_batch

Dims = tuple[Dim, ...]


class UnknownShape(Undecided):
    """The result is a tensor of the first operand's type, but its shape cannot be worked out."""


def ranked(shape: Shape) -> Dims | None:
    """The shape if its rank is known."""
    return None if has_gap(shape) else cast(Dims, shape)


def may_overlap(shape: Shape) -> bool:
    """Whether dims that were counted from the front and from the back may in truth be the same ones."""
    return len(shape) > 3 and has_gap(shape[1:-1]) and not has_gap((shape[0], shape[-1]))


def all_dims(frame: Frame, shape: Shape) -> Dims:
    dims = ranked(frame.facts.shape(shape))
    if dims is None:
        raise UnknownShape
    return dims


def with_rank(frame: Frame, shape: Shape, rank: int, what: str, rule: str = "rank-mismatch") -> Dims:
    """The dims of a shape that must have exactly `rank` of them, which an unknown rank then learns."""
    shape = frame.facts.shape(shape)
    rests = [part for part in shape if isinstance(part, Rest)]
    missing = rank - len(shape) + len(rests)
    if missing < 0 and rests:
        # The dims known at its two ends may be the same ones.
        raise UnknownShape
    if missing and not rests:
        raise WrongRank(rule, f"{what} needs a {rank}-D tensor, but gets {show_shape(shape)}")
    if len(rests) == 1:
        frame.run.facts = frame.facts.with_rank(rests[0], missing)
    confirm_batch(frame, shape)
    return all_dims(frame, shape)


def split_last(
    frame: Frame, shape: Shape, count: int, what: str, rule: str = "rank-mismatch"
) -> tuple[Shape, Dims]:
    """What comes before the last `count` dims, and those dims. The shape must have that many."""
    shape = frame.facts.shape(expose(frame, shape, back=count))
    if len(shape) < count:
        raise Fault(rule, f"{what} needs at least {count} dims, but gets {show_shape(shape)}")
    return shape[: len(shape) - count], all_dims(frame, shape[len(shape) - count :])


def _as_axis(frame: Frame, shape: Shape, dim: Val, extra: int) -> int:
    dim = frame.facts.dim(dim) if type(dim) is not int and hasattr(dim, "terms") else dim
    if type(dim) is int:
        return dim
    if hasattr(dim, "terms"):
        # `x.dim() - 1` counts from the end, and a constructor's `dim=-1` is taken as its author has it.
        rank: Dim = sum(part.count if isinstance(part, Rest) else 1 for part in shape)
        if any(isinstance(symbol, RankSymbol) for symbol in dim.symbols):
            from_end = frame.facts.dim(dim - rank - extra)
            if isinstance(from_end, int) and from_end < 0:
                return from_end
        elif (
            (symbol := as_symbol(dim))
            and symbol.default is not None
            and frame.run.subject is not None
            and frame.presume(default_of(symbol.name or "dim", str(symbol.default)))
        ):
            frame.run.facts = frame.facts.with_equal(dim, symbol.default)
            return symbol.default
    raise UnknownShape


def locate(
    frame: Frame, shape: Shape, dims: Sequence[Val], what: str, extra: int = 0
) -> tuple[Shape, list[int]]:
    """The shape with those dims written out, and the index of each in it.

    `extra` is 1 for a place between dims, as in `unsqueeze`. A 0-D tensor accepts 0 and -1, as in torch.
    """
    shape = frame.facts.shape(shape)
    axes = [_as_axis(frame, shape, dim, extra) for dim in dims]
    if has_gap(shape):
        shape = _exposed(frame, shape, axes, extra)
    rank = max(len(shape) + extra, 1)
    for axis in axes:
        if not -rank <= axis < rank:
            detail = f"{what} got dim {axis}, but {show_shape(shape)} allows only {-rank} to {rank - 1}"
            raise Fault("dim-out-of-range", detail)
    if rank - 1 in axes or -rank in axes:
        confirm_batch(frame, shape)
    return shape, [axis % rank for axis in axes]


def _exposed(frame: Frame, shape: Shape, axes: list[int], extra: int) -> Shape:
    front = max([0, *(axis + 1 - extra for axis in axes if axis >= 0)])
    back = max([0, *(-axis - extra for axis in axes if axis < 0)])
    gaps = [index for index, part in enumerate(shape) if isinstance(part, Rest)]
    before, after = gaps[0], len(shape) - 1 - gaps[-1]
    # Counted from one end, a dim may as well be one of those known at the other end. All that we presume is
    # that the first dim is not the last.
    reaches_front = front > before and (after or back) and (front > 1 or max(after, back) > 1)
    reaches_back = back > after and before and (back > 1 or before > 1)
    # That is safe for a model's input, but what came out of an unknown call may well be a vector.
    may_be_vector = front and not before and after and cast(Rest, shape[0]).kind is Kind.UNKNOWN
    if reaches_front or reaches_back or may_be_vector or max(front, back) > MOST_EXPOSED:
        raise UnknownShape
    if not back and after and 1 < front <= before and shape[front - 1] in shape[gaps[-1] :]:
        return (*shape[:before], Rest())  # The dim that is asked for is most likely the last one too.
    return frame.facts.shape(expose(frame, shape, front, back))


def size_at(shape: Shape, index: int) -> Dim:
    """The size at an index that `locate` gave."""
    return cast(Dim, shape[index]) if shape else 1


def replaced(shape: Shape, index: int, *sizes: Dim | Rest) -> Shape:
    return (*shape[:index], *sizes, *shape[index + 1 :])

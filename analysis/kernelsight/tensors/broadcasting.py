"""Broadcasting. It teaches nothing about sizes, since any of them may be 1."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.objects.sequences import expose
from kernelsight.sizes import (
    Assumed,
    Assumption,
    Dim,
    Kind,
    Rest,
    Shape,
    Size,
    at_defaults,
    bounds,
    fresh,
    pretty,
    show_shape,
)
from kernelsight.tensors.agreement import Conflict, better, conflict, kinds_in
from kernelsight.tensors.axes import ranked
from kernelsight.tensors.misplacement import misaligned_batch, misaligned_width

RULE = "broadcast-mismatch"
ACTIVATION_RANK = 3
_ADDS_NO_DIMS = Assumption(Assumed.RANK, "that an operand of unknown rank adds no dims")


def _may_be_one(size: Dim) -> bool:
    return bounds(size, positive=True)[0] <= 1


def _is_piece_of_input(frame: Frame, size: Dim) -> bool:
    """`chunk(3)` of coordinates gives pieces of 1, which are meant to broadcast."""
    atom = size.atom if isinstance(size, Size) else None
    return ("divides", atom) in frame.facts.known and kinds_in(size) == {Kind.INPUT}


def stretch_conflict(frame: Frame, size: Dim, target: Dim) -> Conflict | None:
    """Why `size` is neither 1 nor `target`."""
    if size == 1 or (found := conflict(frame, size, target)) is None:
        return None
    if not _may_be_one(size):
        return found
    if _is_piece_of_input(frame, size):
        return None
    default = at_defaults(size)
    is_free = not isinstance(default, int) and not isinstance(at_defaults(size - target), int)
    if default == 1 or (is_free and not kinds_in(size) <= kinds_in(target)):
        return None
    not_one = Assumption(Assumed.DISTINCT, f"that {pretty(size)} is not 1")
    return found._replace(assumes=(*found.assumes, not_one))


def _may_be_equal_vectors(left: Shape, right: Shape) -> bool:
    """`[a, ..., b]` may have one dim in all, and what was added at one end then cancels at the other."""
    match left, right:
        case (first, Rest() as rest, last), (other_first, other_rest, other_last) if rest is other_rest:
            ends = ranked((first, last, other_first, other_last))
            return ends is not None and ends[0] + ends[1] == ends[2] + ends[3]
    return False


def broadcast(frame: Frame, *shapes: Shape, what: str = "") -> Shape:
    result = frame.facts.shape(shapes[0])
    for shape in shapes[1:]:
        result = _pair(frame, frame.facts.shape(result), frame.facts.shape(shape), what)
    return result


def _pair(frame: Frame, left: Shape, right: Shape, what: str) -> Shape:
    if left == right or not right:
        return left
    if _may_be_equal_vectors(left, right):
        return (Rest(),)
    one, other = left, right
    tail: Shape = ()
    while one and other and one != other:
        a, b = one[-1], other[-1]
        if isinstance(a, Rest) or isinstance(b, Rest):
            return _with_unknown_rank(frame, one, other, len(tail)) + tail
        if a != b and (first := stretch_conflict(frame, a, b)) and (second := stretch_conflict(frame, b, a)):
            found = first._replace(assumes=(*first.assumes, *second.assumes))
            shapes = f"{show_shape(left)} and {show_shape(right)}"
            raise found.fault(RULE, f"{what or 'this'} cannot broadcast {shapes} at dim {-len(tail) - 1}")
        tail = (b if a == 1 else a if b == 1 else _larger(a, b), *tail)
        one, other = one[:-1], other[:-1]
    if misaligned := misaligned_batch(left, right) or misaligned_width(left, right):
        shapes = f"{show_shape(left)} and {show_shape(right)}"
        raise misaligned.fault(RULE, f"{what or 'this'} lines up {shapes} from their last dims")
    return (one or other) + tail


def _larger(left: Dim, right: Dim) -> Dim:
    if (at_defaults(left) == 1) != (at_defaults(right) == 1):
        return right if at_defaults(left) == 1 else left
    return better(left, right)


def _with_unknown_rank(frame: Frame, left: Shape, right: Shape, aligned: int) -> Shape:
    """The leading dims, where at least one side has come to a stretch of unknown rank."""
    if isinstance(left[-1], Rest) and isinstance(right[-1], Rest):
        return left if left[-1].kind is Kind.INPUT and len(left) >= len(right) else (Rest(),)
    unknown, known = (left, right) if isinstance(left[-1], Rest) else (right, left)
    rest, dims = unknown[-1], ranked(known)
    assert isinstance(rest, Rest)
    if dims is None:
        # Where the sides start alike, as after `x.mean(-1, keepdim=True)`, one of them has been split.
        trailing = known[max(i for i, part in enumerate(known) if isinstance(part, Rest)) + 1 :]
        return known if len(unknown) == 1 and 1 not in trailing else (Rest(), *_stretched(trailing))
    # A mask or a table adds no dimension to a whole batch of activations.
    is_batch = len(dims) + aligned >= ACTIVATION_RANK and kinds_in(dims[0]) - {Kind.PARAMETER}
    if len(unknown) <= len(dims) and is_batch and 1 not in dims and frame.presume(_ADDS_NO_DIMS, dims):
        return dims
    if len(dims) == 1 and rest.kind is Kind.INPUT and not aligned:
        return unknown if dims == (1,) else (*expose(frame, unknown, back=1)[:-1], dims[0])
    if aligned and set(dims) == {1} and len(dims) < ACTIVATION_RANK and rest.kind is Kind.INPUT:
        return unknown
    return (Rest(), *_stretched(dims))


def _stretched(dims: Shape) -> Shape:
    return tuple(fresh(low=1) if dim == 1 else dim for dim in dims)


def broadcast_into(frame: Frame, shape: Shape, target: Shape, what: str) -> None:
    """Check that `shape` can be stretched to `target`, which itself stays as it is."""
    shape, target = frame.facts.shape(shape), frame.facts.shape(target)
    if shape == target or _may_be_equal_vectors(shape, target):
        return
    for size, wanted in zip(reversed(shape), reversed(target), strict=False):
        if isinstance(size, Rest) or isinstance(wanted, Rest):
            return
        if found := stretch_conflict(frame, size, wanted):
            raise found.fault(RULE, f"{what} cannot broadcast {show_shape(shape)} to {show_shape(target)}")
    if len(shape) > len(target) and ranked(shape) is not None:
        detail = f"{what} cannot broadcast {show_shape(shape)} to {show_shape(target)}, which has fewer dims"
        raise Fault(RULE, detail)

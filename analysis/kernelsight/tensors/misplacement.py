"""A size on the wrong axis. Such code runs only for an input whose length happens to equal a width."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.sizes import Dim, Kind, Rest, Shape, at_defaults, pretty
from kernelsight.tensors.agreement import NO_COINCIDENCE, Conflict, agree, conflict, is_vague, kinds_in
from kernelsight.tensors.axes import may_overlap, ranked

# Smaller numbers count heads, coordinates and the like, and often turn up twice in one shape.
LEAST_WIDTH = 8


def is_free(size: Dim | Rest) -> bool:
    """Whether the input decides it, and nothing has tied it to a size of the model."""
    return not isinstance(size, Rest) and Kind.INPUT in kinds_in(size) and not is_vague(size)


def _is_width(size: Dim) -> bool:
    usual = at_defaults(size)
    return kinds_in(size) <= {Kind.PARAMETER} and (not isinstance(usual, int) or usual >= LEAST_WIDTH)


def is_misplaced(shape: Shape, given: Dim, wanted: Dim) -> bool:
    """Whether the size `given` of `shape` is free, while another axis has the wanted width."""
    return shape[1:].count(wanted) == 1 and is_free(given) and _is_width(wanted) and not may_overlap(shape)


def require_placed(frame: Frame, shape: Shape, given: Dim, wanted: Dim, rule: str, detail: str) -> None:
    """Reports a fault if the size `given` of `shape` could be the wanted one, but other dims have that."""
    shape, given, wanted = frame.facts.shape(shape), frame.facts.dim(given), frame.facts.dim(wanted)
    if given == wanted or conflict(frame, given, wanted):
        return
    if is_misplaced(shape, given, wanted) or (given == 1 and wanted in shape[1:] and _is_width(wanted)):
        advice = f"Another dim has the size {pretty(wanted)}: move it here."
    elif _is_unmerged(frame, shape, given, wanted):
        advice = "Merge the last two dims."
    else:
        return
    fault = Conflict(given, wanted, (NO_COINCIDENCE,)).fault(rule, detail)
    fault.advice = advice
    frame.report(fault)


def _is_unmerged(frame: Frame, shape: Shape, given: Dim, wanted: Dim) -> bool:
    """As `[..., heads, dim // heads]` is, where `dim` is wanted."""
    if len(shape) < 3 or shape[-1] != given or isinstance(heads := shape[-2], Rest) or may_overlap(shape):
        return False
    return (
        kinds_in(heads) == {Kind.PARAMETER}
        and at_defaults(heads) != 1
        and frame.facts.dim(heads * given) == wanted
    )


def agree_on_axis(frame: Frame, shape: Shape, given: Dim, wanted: Dim, rule: str, detail: str) -> Dim:
    require_placed(frame, shape, given, wanted, rule, detail)
    return agree(frame, given, wanted, rule, detail)


def misaligned_batch(left: Shape, right: Shape) -> Conflict | None:
    """Both start with the batch, but one has fewer dims, so broadcasting sets it against another size."""
    if len(left) == len(right) or not left or not right or left[0] != right[0] or not is_free(left[0]):
        return None
    short, long = ranked(min(left, right, key=len)), ranked(max(left, right, key=len))
    if short is None or long is None:
        return None
    batch, met = short[0], long[-len(short)]
    if at_defaults(met) == 1 or is_vague(met) or met == batch:
        return None
    if len(long) == 2 and is_free(met):
        return None  # A matrix of the input may well be square.
    if len(long) - len(short) > 1 and short != long[: len(short)] and isinstance(met, int):
        return None  # Shapes so far apart more likely come from a list that was taken for one tensor.
    return Conflict(batch, met, (NO_COINCIDENCE,))


def misaligned_width(left: Shape, right: Shape) -> Conflict | None:
    """A vector of channels, which broadcasting sets against the last dim and not against the channels."""
    for vector, shape in ((left, right), (right, left)):
        if (
            len(vector) == 1
            and len(shape) > 2
            and (dims := ranked((*vector, shape[-1])))
            and is_misplaced(shape, dims[1], dims[0])
        ):
            return Conflict(dims[0], dims[1], (NO_COINCIDENCE,))
    return None


def unexpanded(size: Dim | Rest, other: Dim | Rest) -> Conflict | None:
    """A 1 that is joined to a free size, as if joining could broadcast."""
    if isinstance(size, Rest) or isinstance(other, Rest) or 1 not in (size, other):
        return None
    return Conflict(size, other, (NO_COINCIDENCE,)) if is_free(size * other) else None

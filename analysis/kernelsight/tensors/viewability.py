"""Whether memory with given strides can be shown under another shape with no copy."""

from __future__ import annotations

from itertools import accumulate, pairwise
from operator import mul

from kernelsight.interpreter.core.frame import Frame
from kernelsight.sizes import Dim, exact_quotient
from kernelsight.tensors.axes import Dims
from kernelsight.tensors.layout import are_known
from kernelsight.tensors.tensor import numel


class NeedsCopy(Exception):
    pass


def view_strides(frame: Frame, old: Dims, strides: Dims, new: Dims) -> Dims | None:
    """Strides that show the same memory as `new`, or None if that cannot be told.

    The old dims fall into runs that are dense among themselves, and no new dim may span two runs.
    """
    runs: list[tuple[Dim, Dim]] = []
    certain = are_known(strides)
    if not certain and _merges_parted_dims(frame, old, strides, new):
        raise NeedsCopy
    for size, stride in zip(reversed(old), reversed(strides), strict=True):
        if size == 1:
            continue
        dense = frame.facts.dim(runs[-1][0] * runs[-1][1]) if runs else None
        if dense == stride:
            runs[-1] = (runs[-1][0] * size, runs[-1][1])
            continue
        if (
            dense is not None
            and exact_quotient(dense, stride) is None
            and exact_quotient(stride, dense) is None
        ):
            certain = certain and (_differ(dense, stride) or _is_permuted(frame, old, strides))
        runs.append((size, stride))
    result: list[Dim] = []
    pending = list(new)
    for position, (count, step) in enumerate(runs):
        spans = [frame.facts.dim(each) for each in accumulate((run[0] for run in runs[position:]), mul)][1:]
        covered: Dim = 1
        while pending and (frame.facts.dim(covered - count) != 0 or pending[-1] == 1):
            result.append(step * covered)
            covered = covered * pending.pop()
            if _exceeds(covered, count) or frame.facts.dim(covered) in spans:
                if certain:
                    raise NeedsCopy
                return None
            certain = certain and _is_within(frame.facts.dim(covered), frame.facts.dim(count))
        if frame.facts.dim(covered - count) != 0:
            return None
    return (*[1] * len(pending), *reversed(result))


def _merges_parted_dims(frame: Frame, old: Dims, strides: Dims, new: Dims) -> bool:
    """Whether a new dim is two old ones that were swapped or expanded, whatever the layout was before."""
    ends = {frame.facts.dim(size) for size in accumulate(reversed(new), mul, initial=1)}
    dims = [(size, stride) for size, stride in zip(old, strides, strict=True) if size != 1]
    inside: Dim = 1
    for (size, stride), (outer, outer_stride) in pairwise(reversed(dims)):
        is_swapped = stride != 0 and frame.facts.dim(outer * outer_stride) == stride
        if is_swapped or (stride == 0) != (outer_stride == 0):
            spans = [frame.facts.dim(each) in ends for each in (inside, inside * size, inside * size * outer)]
            if spans == [True, False, True]:
                return True
        inside = inside * size
    return False


def _differ(dense: Dim, stride: Dim) -> bool:
    """Whether a fixed number of rows lies between the two, as after `x[:, :-1]`."""
    gap = stride - dense
    return isinstance(gap, int) or (
        len(gap.terms) == 1
        and exact_quotient(stride, gap) is not None
        and exact_quotient(dense, gap) is not None
    )


def _exceeds(size: Dim, other: Dim) -> bool:
    if isinstance(size, int) and isinstance(other, int):
        return size > other
    return exact_quotient(size, other) not in (None, 1)


def _is_within(size: Dim, run: Dim) -> bool:
    """If not, the size may be the whole run under another name, and the next dim starts a new one."""
    return (isinstance(size, int) and isinstance(run, int)) or exact_quotient(run, size) is not None


def _is_permuted(frame: Frame, dims: Dims, strides: Dims) -> bool:
    """Whether the strides are products of the dims alone, so that no slice can turn out to be whole."""
    wholes = numel(dims), frame.facts.dim(numel(dims))
    return all(
        step == 0 or any(exact_quotient(whole, step) is not None for whole in wholes) for step in strides
    )

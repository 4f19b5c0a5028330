"""Strides that do not match the tensor which they are used on."""

from __future__ import annotations

from itertools import combinations, permutations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.survey import Survey, name_of, tensor_of
from kernelsight.kernels.execution import Access
from kernelsight.sizes import UNINTENDED, Dim, Kind, pretty, product
from kernelsight.sizes.polynomial import terms_of
from kernelsight.tensors.agreement import kinds_in
from kernelsight.tensors.layout import are_known, dense_strides


def check(survey: Survey) -> bool:
    for access in survey.accesses:
        axes = survey.axes(access)
        for test in (_swapped, _taken_for_dense, _overlapping) if axes else ():
            if fault := test(survey, access, axes):
                survey.report(fault, access.site)
                return True
    return False


def _steps(survey: Survey, access: Access) -> list[tuple[Dim, Dim]]:
    walks = survey.walks(access)
    return [(walk.extent, walk.stride) for walk in walks if walk.extent is not None and walk.extent != 1]


def _listed(sizes: tuple[Dim, ...]) -> str:
    return f"({', '.join(map(pretty, sizes))})"


def _swapped(survey: Survey, access: Access, axes: list[tuple[Dim, Dim]]) -> Fault | None:
    steps = _steps(survey, access)
    for (length, stride), (other_length, other_stride) in combinations(axes, 2):
        crossed = (length, other_stride), (other_length, stride)
        if length != other_length and stride != other_stride and all(step in steps for step in crossed):
            return Fault(
                "wrong-stride",
                f"{name_of(access)} has an axis of {pretty(length)} with stride {pretty(stride)} and one of "
                f"{pretty(other_length)} with stride {pretty(other_stride)}, but each gets the other's",
                UNINTENDED,
                advice="Swap the two strides.",
                related=survey.execution.sources_of_index(stride, other_stride),
            )
    return None


def _taken_for_dense(survey: Survey, access: Access, axes: list[tuple[Dim, Dim]]) -> Fault | None:
    tensor = tensor_of(access)
    lengths, strides = (tuple(part) for part in zip(*axes, strict=True))
    if tensor is None or tensor.contiguous is not False or not are_known(strides):
        return None
    steps, count = _steps(survey, access), product(lengths)
    if (count, 1) in steps and (count, 1) not in axes:
        is_wrong = survey.facts.dim(tensor.storage.elements) != count or _meets_other_layout(
            survey, access, axes
        )
    else:
        dense = zip(lengths, dense_strides(lengths), strict=True)
        is_wrong = any(step in steps and step not in axes for step in dense)
    if not is_wrong:
        return None
    return Fault(
        "wrong-stride",
        f"{name_of(access)} has strides {_listed(strides)}, but it is walked as if they were "
        f"{_listed(dense_strides(lengths))}",
        UNINTENDED,
        related=survey.execution.passed(access.buffer),
    )


def _meets_other_layout(survey: Survey, access: Access, axes: list[tuple[Dim, Dim]]) -> bool:
    """Walking memory in order is right for elementwise work, as long as every tensor has the same order."""
    for other in survey.accesses:
        own = survey.axes(other) if other.offset == access.offset else []
        is_alike = [length for length, _ in own] == [length for length, _ in axes]
        if is_alike and own != axes and are_known(tuple(stride for _, stride in own)):
            return True
    return False


def _overlapping(survey: Survey, access: Access, axes: list[tuple[Dim, Dim]]) -> Fault | None:
    """As many positions as the tensor has elements, but one axis has a stride that makes some coincide."""
    if not access.is_reached or not all(type(size) is int for axis in axes for size in axis):
        return None
    steps = _steps(survey, access)
    numbers = [(n, stride) for n, stride in steps if isinstance(n, int) and isinstance(stride, int)]
    unwalked = [axis for axis in axes if axis[0] != 1 and axis not in steps]
    if len(unwalked) != 1 or len(numbers) < len(steps) or not any(axis in steps for axis in axes):
        return None
    if product([n for n, _ in steps]) != product([length for length, _ in axes]):
        return None
    ((length, own),) = unwalked
    assert access.offset is not None
    along = [term for term, step in terms_of(access.offset).items() if step == own]
    if any(Kind.UNKNOWN in kinds_in(atom.size) for term in along for atom in term):
        return None  # The data picks the place along it, as a router picks an expert.
    for pair in permutations(numbers, 2):
        (count, small), (_, large) = pair
        wrong = [stride for n, stride in reversed(pair) if (n, stride) not in axes]
        if wrong and own != 0 and 0 < small <= large < small * count and large % small == 0:
            return Fault(
                "wrong-stride",
                f"{name_of(access)} has an axis of {pretty(length)} with stride {pretty(own)}, but a step of "
                f"{wrong[0]} along it visits some elements twice and others never",
                UNINTENDED,
                advice="Step along that axis by its own stride.",
                related=survey.execution.passed(access.buffer),
            )
    return None

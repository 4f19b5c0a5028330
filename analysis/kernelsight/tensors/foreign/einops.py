"""The einops package: `rearrange`, `repeat`, `reduce` and `einsum`."""

from __future__ import annotations

import re
from string import ascii_letters

from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, Shape, product
from kernelsight.tensors.agreement import agree
from kernelsight.tensors.axes import UnknownShape
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.ops.einsum import RULE, einsum, labelled_dims
from kernelsight.tensors.ops.joining import stack
from kernelsight.tensors.ops.reshaping import divided, reshaped
from kernelsight.tensors.ops.views import permuted
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

LIBRARY.packages |= {"einops"}
LIBRARY.alias(r"einops\.einops\b", "einops")

DOTS = "..."
Group = tuple[str, ...]
"""The axes that make up one dim. A bare ellipsis is `(DOTS, DOTS)`, since `(...)` merges its dims."""
BARE_DOTS = (DOTS, DOTS)


def _groups(side: str) -> list[Group]:
    groups = []
    for inner, single in re.findall(r"\(([^()]*)\)|(\.\.\.|\w+)", side):
        names = re.findall(r"\.\.\.|\w+", inner or single)
        groups.append(BARE_DOTS if single == DOTS else tuple(name for name in names if name != "1"))
    return groups


def _axis_sizes(
    call: Call, tensor: Tensor, groups: list[Group], pattern: str, given: dict[str, Dim]
) -> dict[str, Shape]:
    """The dims that each name on the left stands for."""
    what = f"the pattern {pattern!r}"
    before = groups.index(BARE_DOTS) if BARE_DOTS in groups else len(groups)
    after = len(groups) - before - 1 if BARE_DOTS in groups else None
    first, middle, last = labelled_dims(call, tensor, before, after, what)
    sizes: dict[str, Shape] = {DOTS: middle}
    for group, size in zip([each for each in groups if each != BARE_DOTS], first + last, strict=True):
        known = {
            name: int(name) if name.isdecimal() else given[name]
            for name in group
            if name.isdecimal() or name in given
        }
        unknown = [name for name in group if name not in known]
        part = product(known[name] for name in group if name in known)
        detail = f"{what} cannot take ({' '.join(group) or 1}) from {call.show(tensor)}"
        if len(unknown) > 1:
            raise UnknownShape
        if unknown:
            known[unknown[0]] = divided(call.frame, size, part, RULE, detail)
        else:
            agree(call.frame, size, part, RULE, detail)
        sizes |= {name: (dim,) for name, dim in known.items()}
    return sizes


@operation("einops.rearrange einops.repeat", free=True)
def rearrange(call: Call, /, tensor: Val, pattern: Val, **axes_lengths: Val) -> Tensor:
    source = stack(call, tensor) if is_sequence(tensor) else call.tensor(tensor)
    if type(pattern) is not str or pattern.count("->") != 1:
        raise UnknownShape
    left, right = map(_groups, pattern.split("->"))
    given = {name: call.size(value) for name, value in axes_lengths.items()}
    sizes = {name: (dim,) for name, dim in given.items()} | _axis_sizes(call, source, left, pattern, given)
    old, new = ([name for group in side for name in dict.fromkeys(group)] for side in (left, right))
    if any(name not in sizes and not name.isdecimal() for name in new):
        raise UnknownShape

    def dims_of(group: Group) -> Shape:
        return tuple(dim for name in group for dim in ((int(name),) if name.isdecimal() else sizes[name]))

    merged = [sizes[DOTS] if group == BARE_DOTS else (numel(dims_of(group)),) for group in right]
    shape = call.frame.facts.shape(tuple(dim for part in merged for dim in part))
    if call.name != "rearrange":
        result = Tensor(shape, source.dtype, contiguous=None)
        call.record((source,), (result,), flops=numel(source.shape) if call.name == "reduce" else 0)
        return result
    if sorted(old) != sorted(new):
        raise Fault(RULE, f"rearrange needs the same axes on both sides of {pattern!r}")
    apart = reshaped(call, source, dims_of(tuple(old)))
    places = [(name, index) for name in old for index in range(len(dims_of((name,))))]
    order = [places.index(place) for name in new for place in places if place[0] == name]
    return reshaped(call, permuted(call, apart, apart.shape, order), shape)


@operation("einops.reduce")
def reduce(call: Call, tensor: Val, pattern: Val, reduction: Val, **axes_lengths: Val) -> Tensor:
    result = rearrange(call, tensor, pattern, **axes_lengths)
    if reduction not in ("mean", "max", "min") and result.dtype.category != "float":
        result.dtype = DType(None)
    return result


@operation("einops.einsum")
def named_einsum(call: Call, *given: Val) -> Tensor:
    if not given or type(given[-1]) is not str:
        raise Undecided
    names = list(dict.fromkeys(re.findall(r"\w+", given[-1])))
    if len(names) > len(ascii_letters):
        raise Undecided
    equation = re.sub(r"\w+", lambda found: ascii_letters[names.index(found[0])], given[-1])
    return einsum(call, equation, given[:-1])

"""Offsets whose parts disagree on a tensor's layout, with one another or with those of another access."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TypeAlias

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.kernels.checks.survey import Survey, name_of, tensor_of
from kernelsight.kernels.checks.tiling import Tiling, factors, lane_strides, rounded_up, stride_of, tilings
from kernelsight.kernels.checks.walks import includes, limits_in
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import LANE_SET, compared
from kernelsight.sizes import (
    TRIAL,
    Apply,
    Atom,
    Dim,
    Size,
    Symbol,
    exact_quotient,
    floordiv,
    pretty,
    symbols_of,
)
from kernelsight.sizes.polynomial import terms_of
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.trials.inputs import Change
from kernelsight.witness import Symptom, Witness

Found: TypeAlias = Iterator[tuple[Fault, Site]]


def check(survey: Survey) -> bool:
    accesses = [access for access in survey.accesses if access.is_reached and access.buffer]
    tiles = [tile for tile in tilings(survey) if tile.start != 0]
    for access in accesses:
        for found in (
            _unscaled_index(survey, access),
            _unscaled_start(survey, access),
            _other_stride(survey, access, tiles),
            _borrowed_stride(survey, access),
            _wrong_split(survey, access),
        ):
            if first := next(found, None):
                survey.report(*first)
                return True
    return False


def _stride_symbol(size: Dim) -> StrideSymbol | None:
    atom = size.atom if isinstance(size, Size) else None
    return atom if isinstance(atom, StrideSymbol) else None


def _witness(survey: Survey, access: Access, left: Dim, right: Dim) -> Witness | None:
    """A call in which two sizes differ, or in which the tensor is a view if either is its stride."""
    assert access.buffer
    name = access.buffer.name or ""
    if _stride_symbol(left) or _stride_symbol(right):
        sample = next(iter(survey.samples()), None)
        return survey.witness(
            Symptom("layout", parameter=name), sample, {access.buffer: Change(strided=True)}
        )
    return survey.witness(Symptom("stray access", parameter=name), survey.sample(compared("gt", left, right)))


def _unscaled_index(survey: Survey, access: Access) -> Found:
    """`pid + arange(0, BLOCK)`, where `pid` counts blocks."""
    steps, ranges = factors(access.offset or 0), survey.ranges(access.shape, access.place.loops)
    for index, step in steps.items():
        length, block = rounded_up(ranges.get(index, 1)) or (1, 1)
        along = [lane for lane, stride in lane_strides(access).items() if stride == step]
        if block != 1 and [ranges.get(lane) for lane in along] == [block]:
            if survey.stated(compared("gt", length, block), compared("gt", block, 1)):
                continue
            counter = "program id" if index in survey.execution.program_ids else "loop counter"
            detail = (
                f"The {counter} counts blocks of {pretty(block)}, but it moves along {name_of(access)} by "
                f"one element, so the blocks overlap and stop short of {pretty(length)}"
            )
            advice = "Multiply it by the block's length."
            witness = _witness(survey, access, length, block)
            yield Fault("wrong-stride", detail, TRIAL, advice=advice, witness=witness), access.site


def _unscaled_start(survey: Survey, access: Access) -> Found:
    """The mask shows that a start and a lane are one index, and the offset gives them different strides."""
    strides, offset = lane_strides(access), access.offset or 0
    limits = [limit for limit in limits_in(access.mask) if limit.lane in strides and limit.start != 0]
    for limit in limits:
        own, used = strides[limit.lane], stride_of(limit.start, offset)
        if used is None or isinstance(own, int) or includes(offset, limit.start * own):
            continue
        is_other_axis = _stride_symbol(own) and _stride_symbol(used)
        # The same start may place another lane, as it does the rows of a block on the diagonal.
        is_shared = used in strides.values() and not any(
            strides[other.lane] == used and other.start != limit.start for other in limits
        )
        if (used == 1 or is_other_axis) and not is_shared and not survey.stated(compared("ne", own, used)):
            detail = (
                f"The lanes of a block are {pretty(own)} apart in {name_of(access)}, but the block's start "
                f"is multiplied by {pretty(used)}, which is right only if the two are equal"
            )
            advice = "Multiply the start by the same stride as the lanes."
            witness = _witness(survey, access, own, used)
            yield Fault("wrong-stride", detail, TRIAL, advice=advice, witness=witness), access.site


def _other_stride(survey: Survey, access: Access, tiles: list[Tiling]) -> Found:
    """Two accesses to one tensor have the same base, and step along one axis by different strides."""
    offset = access.offset or 0
    for tile in tiles:
        used = stride_of(tile.start, offset)
        if used is None or any(limit.start == tile.start for limit in limits_in(access.mask)):
            continue
        for other in survey.accesses:
            if other.buffer is not access.buffer or not other.is_reached:
                continue
            own, lanes = stride_of(tile.start, other.offset or 0), lane_strides(other).values()
            if own is None or own not in lanes or used in lanes or _base(other, tile) != _base(access, tile):
                continue
            lost = exact_quotient(own, used)
            if isinstance(lost, Size) and isinstance(lost.atom, Symbol) and lost != tile.block:
                if survey.stated(compared("gt", lost, 1)):
                    continue
                detail = (
                    f"This steps along an axis of {name_of(access)} by {pretty(used)}, but another access "
                    f"does so by {pretty(own)}, which agree only if {pretty(lost)} is 1"
                )
                fault = Fault(
                    "wrong-stride",
                    detail,
                    TRIAL,
                    advice="Step along that axis by one stride everywhere.",
                    related=[other.site.note(f"it steps by {pretty(own)} here")],
                    witness=_witness(survey, access, own, used),
                )
                yield fault, access.site


def _base(access: Access, tile: Tiling) -> dict[Atom, Dim]:
    """The strides of the indices that pick a slice: all but the lanes and those of the tile's start."""
    moving = symbols_of(tile.start) & factors(tile.start).keys() | LANE_SET
    steps = factors(access.offset or 0)
    return {index: step for index, step in steps.items() if index.symbols.isdisjoint(moving)}


def _borrowed_stride(survey: Survey, access: Access) -> Found:
    """A tensor is walked with the stride of another, while its own is passed and never used."""
    tensor = tensor_of(access)
    strides = [each for each in symbols_of(access.offset or 0) if isinstance(each, StrideSymbol)]
    if tensor is None or not tensor.stride_symbols:
        return
    for borrowed in sorted(strides, key=lambda symbol: symbol.serial):
        own = tensor.stride_symbols.get(borrowed.axis)
        if own is None or borrowed.tensor.storage is tensor.storage or survey.size(own) != own:
            continue
        passed = survey.execution.sources_of_index(own)
        everything = survey.execution.accesses
        is_unused = all(
            each.offset is not None and symbols_of(own).isdisjoint(symbols_of(survey.size(each.offset)))
            for each in everything
            if each.buffer is access.buffer
        )
        if passed and is_unused and not survey.stated(compared("ne", own, borrowed.size)):
            detail = (
                f"{name_of(access)} is walked with {pretty(borrowed.size)}, the stride of another tensor, "
                f"though the kernel is given {pretty(own)}"
            )
            witness = _witness(survey, access, own, borrowed.size)
            advice = "Use its own stride."
            yield (
                Fault("wrong-stride", detail, TRIAL, advice=advice, related=passed, witness=witness),
                access.site,
            )


def _wrong_split(survey: Survey, access: Access) -> Found:
    """The grid and the strides have `B * HQ` programs and heads, and the program id is split by `H`."""
    steps = factors(access.offset or 0)
    counts: dict[Dim, Dim] = {
        pid.size: count for pid, count in zip(survey.execution.program_ids, survey.grid, strict=True)
    }
    for index, inner in steps.items():
        if not isinstance(index, Apply) or index.function != "mod" or index.arguments[0] not in counts:
            continue
        pid, divisor = index.arguments
        quotient, count = floordiv(pid, divisor), counts[pid]
        outer = steps.get(quotient.atom) if isinstance(quotient, Size) and quotient.atom else None
        span = None if outer is None else exact_quotient(outer, inner)
        if span is None or not isinstance(divisor, Size) or not isinstance(divisor.atom, Symbol):
            continue
        terms = list(terms_of(count))
        if len(terms) != 1 or len(terms[0]) < 2 or divisor.atom in symbols_of(count) | symbols_of(span):
            continue
        meant = [atom.size for atom in terms[0] if exact_quotient(span, atom.size) is not None]
        if len(meant) == 1 and not survey.stated(compared("ne", meant[0], divisor)):
            detail = (
                f"A program id over {pretty(count)} is split by {pretty(divisor)}, but the axis of "
                f"{name_of(access)} that the remainder walks has {pretty(meant[0])} entries"
            )
            advice, witness = f"Split it by {pretty(meant[0])}.", _witness(survey, access, meant[0], divisor)
            fault = Fault("wrong-stride", detail, TRIAL, advice=advice, witness=witness)
            yield fault, _remainder_by(survey, divisor) or access.site


def _remainder_by(survey: Survey, divisor: Dim) -> Site | None:
    """Where the kernel takes a remainder by the parameter that holds `divisor`, if it does so once."""
    function = survey.launch.kernel.function
    values = {
        name: getattr(each.value, "index", each.value) for name, each in survey.execution.origins.items()
    }
    names = {
        name for name, value in values.items() if isinstance(value, Size) and survey.size(value) == divisor
    }
    nodes = [
        node
        for node in ast.walk(function.node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and ast.unparse(node.right) in names
    ]
    return Site(function.module, nodes[0]) if len(nodes) == 1 else None

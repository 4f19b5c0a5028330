"""The same elements in the same order, under another shape."""

from __future__ import annotations

from math import gcd

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import (
    Apply,
    Assumed,
    Assumption,
    Dim,
    Kind,
    Rest,
    Shape,
    Size,
    at_defaults,
    bounds,
    exact_quotient,
    floordiv,
    fresh,
    mod,
    pretty,
    product,
    show_shape,
    without_padding,
)
from kernelsight.sizes.polynomial import terms_of
from kernelsight.tensors.agreement import (
    NO_COINCIDENCE,
    at_defaults_here,
    conflict,
    is_vague,
    kinds_in,
    learn_equal,
    with_defaults,
)
from kernelsight.tensors.axes import Dims, UnknownShape, all_dims, ranked, replaced, size_at
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.conventions import is_dtype_name
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.layout import are_known, strides_of, view_of
from kernelsight.tensors.ops.conversion import become, contiguous, forgetting_on_failure
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel
from kernelsight.tensors.viewability import NeedsCopy, view_strides

RULE = "reshape-mismatch"
_NONE_IS_ONE = Assumption(Assumed.DISTINCT, "that none of those sizes is 1")


def _cancelled(left: Dim, right: Dim) -> tuple[Dim, Dim]:
    """Both without the symbols that divide both."""
    for atom in next(iter(terms_of(right)), ()):
        one, other = exact_quotient(left, atom.size), exact_quotient(right, atom.size)
        if one is not None and other is not None:
            left, right = one, other
    return left, right


def divided(frame: Frame, total: Dim, part: Dim, rule: str, detail: str) -> Dim:
    """`total / part`, which must leave no remainder."""
    if (quotient := exact_quotient(total, part)) is not None:
        return quotient
    if part == 0:
        return fresh(low=0)
    total, part = _cancelled(total, part)
    remainder = frame.facts.dim(mod(total, part))
    if not is_vague(total, part) and isinstance(left := at_defaults(remainder), int) and left:
        problem = f"{detail}: {pretty(total)} is not a multiple of {pretty(part)}"
        if isinstance(remainder, int):
            raise Fault(rule, problem, about=(total, part))
        if at_defaults_here(frame):
            raise Fault(rule, problem, with_defaults(remainder), about=(total, part))
    elif isinstance(remainder, Size) and isinstance(remainder.atom, Apply):
        frame.run.facts = frame.facts.with_equal(remainder, 0)
    return frame.facts.dim(floordiv(total, part))


def completed(frame: Frame, old: Shape, new: Shape, detail: str) -> Shape:
    """`new` with its -1 worked out, checked to hold as many elements as `old`."""
    if new.count(-1) > 1:
        raise Fault(RULE, f"{detail}: only one size may be -1")
    before, after = list(old), []
    for part in new:
        if part in before and part != 0:
            before.remove(part)
        elif part != -1:
            after.append(part)
    total, wanted = frame.facts.dim(numel(tuple(before))), frame.facts.dim(numel(tuple(after)))
    if -1 in new:
        # Beside a -1, `heads * (dim // heads)` is meant to be `dim`, unless the defaults say otherwise.
        whole = without_padding(wanted)
        lost = at_defaults(whole - wanted)
        if (
            whole != wanted
            and exact_quotient(total, whole) is not None
            and not (isinstance(lost, int) and lost)
        ):
            _learn_exact_divisions(frame, wanted)
            wanted = whole
        if new[0] == -1 and _cuts_across_samples(old, new):
            sample = pretty(numel(old[1:]))
            raise Fault(RULE, f"{detail}: samples of {sample} elements fill no whole rows", NO_COINCIDENCE)
        return replaced(new, new.index(-1), divided(frame, total, wanted, RULE, detail))
    if (wanted == 0 and kinds_in(total)) or any(_may_be_negative(part) for part in after):
        return new
    total, wanted = _cancelled(total, wanted)
    if found := conflict(frame, total, wanted):
        raise found.fault(RULE, f"{detail}, as the element counts differ")
    if without_padding(total) == without_padding(wanted):
        _learn_exact_divisions(frame, total - wanted)
    elif not any(isinstance(part, Rest) for part in (*before, *after)):
        common = gcd(*terms_of(total).values(), *terms_of(wanted).values()) or 1
        learn_equal(frame, floordiv(total, common), floordiv(wanted, common))
    return frame.facts.shape(new)


def _cuts_across_samples(old: Shape, new: Shape) -> bool:
    """Whether rows of `new` neither split a sample of `old` evenly nor hold whole ones."""
    if len(old) < 2 or is_vague(batch := numel(old[:1])) or kinds_in(batch) != {Kind.INPUT}:
        return False
    sample, row = numel(old[1:]), numel(new[1:])
    return isinstance(sample, int) and isinstance(row, int) and gcd(sample, row) not in (sample, row)


def _may_be_negative(size: Dim | Rest) -> bool:
    return isinstance(size, Size) and at_defaults(size) == -1


def _learn_exact_divisions(frame: Frame, size: Dim) -> None:
    for atom in {atom for term in terms_of(size) for atom in term}:
        if isinstance(atom, Apply) and atom.function == "floordiv":
            frame.run.facts = frame.facts.with_equal(mod(*atom.arguments), 0)


def _report_copy(frame: Frame, old: Dims, strides: Dims, new: Dims) -> None:
    # Sizes that are equal only by a fact that we lack make every view look impossible.
    is_matched = frame.facts.dim(product(old) - product(new)) == 0
    if not is_matched or is_vague(*old) or 1 in [at_defaults(size) for size in old if size != 1]:
        return
    detail = f"view cannot show {show_shape(old)} with strides {show_shape(strides)} as {show_shape(new)}"
    if kinds_in(*old):
        frame.report(Fault("view-not-contiguous", detail, _NONE_IS_ONE))
    else:
        frame.report(Fault("view-not-contiguous", detail))


def reshaped(call: Call, tensor: Tensor, shape: Shape) -> Tensor:
    """A view if the layout allows one, else a copy, which `view` refuses to make."""
    old, new = ranked(call.shape(tensor)), ranked(shape)
    if tensor.contiguous or (old is not None and 0 in old):
        return view_of(tensor, shape, None, True)
    strides = strides_of(tensor, call.frame.facts)
    if old is None or new is None or strides is None:
        return view_of(tensor, shape, None)
    try:
        viewed = view_strides(call.frame, old, strides, new)
    except NeedsCopy:
        if not call.name.startswith("view"):
            return call.result(shape, tensor.dtype, tensor)
        _report_copy(call.frame, old, strides, new)
        viewed = None
    # With strides that we know nothing of, `reshape` may have copied.
    is_view = viewed is not None and (
        are_known(strides) or call.name.startswith("view") or "squeeze" in call.name
    )
    return view_of(tensor, shape, viewed if is_view else None)


def _reshape_to(call: Call, tensor: Tensor, wanted: Shape) -> Tensor:
    detail = f"{call.name} cannot turn {call.show(tensor)} into {show_shape(wanted)}"
    return reshaped(call, tensor, completed(call.frame, call.shape(tensor), wanted, detail))


@operation("reshape Tensor.view", free=True)
def reshape(
    call: Call, input: Val, *sizes: Val, shape: Val = None, size: Val = None, dtype: Val = None
) -> Tensor:
    tensor = call.tensor(input)
    given = sizes or tuple(value for value in (shape, size, dtype) if value is not None)
    if len(given) == 1 and call.name == "view":
        only = given[0]
        if isinstance(only, DType) or (isinstance(only, Opaque) and is_dtype_name(only.name)):
            return _reinterpreted(call, tensor, call.dtype(only, tensor.dtype))
        if isinstance(only, External) or (isinstance(only, Opaque) and not only.name):
            return Tensor((Rest(),), DType(None), contiguous=None, storage=tensor.storage)
    return _reshape_to(call, tensor, call.sizes(*given))


def _reinterpreted(call: Call, tensor: Tensor, dtype: DType) -> Tensor:
    shape, own = call.shape(tensor), tensor.dtype.resolved(call.frame)
    if shape and own.itemsize != dtype.itemsize:
        batch, (last,) = call.last(tensor, 1)
        known = own.known and dtype.known
        shape = (*batch, floordiv(last * own.itemsize, dtype.itemsize) if known else fresh(low=1))
    return Tensor(shape, dtype, contiguous=tensor.contiguous or None, storage=tensor.storage)


@operation("Tensor.view_as Tensor.reshape_as", free=True)
def reshape_as(call: Call, input: Val, other: Val) -> Tensor:
    return _reshape_to(call, call.tensor(input), call.shape(call.tensor(other)))


@operation("flatten ravel", free=True)
def flatten(call: Call, input: Val, start_dim: Val = 0, end_dim: Val = -1) -> Tensor:
    tensor = call.tensor(input)
    shape = call.shape(tensor)
    if call.name == "ravel":
        return reshaped(call, contiguous(call, tensor), (numel(shape),))
    if type(start_dim) is int and type(end_dim) is int and ranked(shape) is None and start_dim >= 0 > end_dim:
        # The dims in between need not be told apart.
        shape = call.axes(tensor, range(start_dim))[0] if start_dim else shape
        shape = call.axes(tensor, range(end_dim + 1, 0))[0] if end_dim < -1 else shape
        first, last = start_dim, len(shape) + end_dim
    else:
        shape, (first, last) = call.axes(tensor, (start_dim, end_dim))
        if first > last:
            detail = (
                f"flatten starts at dim {start_dim} of {call.show(tensor)}, after its end at dim {end_dim}"
            )
            raise Fault("dim-out-of-range", detail)
    return reshaped(call, tensor, (*shape[:first], numel(shape[first : last + 1]), *shape[last + 1 :]))


@operation("unflatten", free=True)
def unflatten(call: Call, input: Val, dim: Val, sizes: Val) -> Tensor:
    tensor = call.tensor(input)
    shape, index = call.axis(tensor, dim)
    parts = call.sizes(sizes)
    detail = f"unflatten cannot split dim {dim} of {call.show(tensor)} into {show_shape(parts)}"
    parts = completed(call.frame, (size_at(shape, index),), parts, detail)
    return reshaped(call, tensor, replaced(shape, index, *parts))


def _with_strides(call: Call, tensor: Tensor, shape: Shape, strides: Dims | None) -> Tensor:
    view = view_of(tensor, shape, strides, tensor.contiguous or None)
    return become(call, tensor, view) if call.target else view


def _own_strides(call: Call, tensor: Tensor) -> Dims | None:
    return None if tensor.contiguous else strides_of(tensor, call.frame.facts)


@operation("unsqueeze", in_place=True, free=True)
def unsqueeze(call: Call, input: Val, dim: Val) -> Tensor:
    tensor = call.tensor(input)
    with forgetting_on_failure(call):
        shape, index = call.axis(tensor, dim, extra=1)
    if (strides := _own_strides(call, tensor)) is not None:
        added = strides[index] * size_at(shape, index) if index < len(shape) else 1
        strides = (*strides[:index], added, *strides[index:])
    return _with_strides(call, tensor, (*shape[:index], 1, *shape[index:]), strides)


@operation("squeeze", in_place=True, free=True)
def squeeze(call: Call, input: Val, *dims: Val, dim: Val = None) -> Tensor:
    tensor = call.tensor(input)
    given = [each for value in (*dims, dim) if value is not None for each in call.items(value)]
    with forgetting_on_failure(call):
        everywhere = not dims and dim is None
        shape, indices = call.axes(tensor, given)
        chosen = range(len(shape)) if everywhere else indices if shape else ()
        # Whether a size that is not known goes or stays decides the rank.
        if any(_may_be_one(shape[index]) for index in chosen):
            raise UnknownShape
    kept = [index for index, size in enumerate(shape) if size != 1 or index not in chosen]
    strides = _own_strides(call, tensor)
    return _with_strides(
        call, tensor, tuple(shape[i] for i in kept), strides and tuple(strides[i] for i in kept)
    )


def _may_be_one(size: Dim | Rest) -> bool:
    return isinstance(size, Rest) or (
        isinstance(size, Size) and bounds(size, positive=not is_vague(size))[0] <= 1
    )


@operation("torch.atleast_1d torch.atleast_2d torch.atleast_3d", free=True)
def at_least(call: Call, input: Val) -> Tensor:
    if is_sequence(input):
        raise Undecided
    tensor = call.tensor(input)
    return at_least_rank(call, tensor, int(call.name[-2]))


def at_least_rank(call: Call, tensor: Tensor, rank: int) -> Tensor:
    shape = call.shape(tensor)
    if sum(not isinstance(part, Rest) for part in shape) >= rank:
        return tensor
    dims = all_dims(call.frame, shape)
    padded = (*[1] * (min(rank, 2) - len(dims)), *dims)
    return reshaped(call, tensor, (*padded, 1) if rank == 3 else padded)

"""Losses and distances."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import UNINTENDED, Dim, Rest, Shape, default_of, show_shape
from kernelsight.tensors.agreement import NO_COINCIDENCE, agree, agree_shapes, is_vague
from kernelsight.tensors.axes import locate, ranked, replaced
from kernelsight.tensors.broadcasting import broadcast
from kernelsight.tensors.calls import Call
from kernelsight.tensors.dtypes import DType
from kernelsight.tensors.misplacement import is_free, unexpanded
from kernelsight.tensors.nn.functional.windows import flag
from kernelsight.tensors.promotion import is_integral, promote, require_alike
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

RULE = "target-mismatch"
POINTWISE_FLOPS = 3
# For each logit: the maximum, a subtract, an exponential, an add and a subtract.
LOG_SOFTMAX_FLOPS = 5


def _reduced(
    call: Call, each: Shape, dtype: DType, flops: Dim, reduction: Val, options: dict[str, Val], *reads: Tensor
) -> Tensor:
    """`each` is the shape with `reduction="none"`. `options` may hold the old `reduce` flag."""
    if options.get("reduce") is not None:
        reduction = {True: "mean", False: "none", None: None}[flag(call, options["reduce"])]
    if (
        isinstance(reduction, Opaque)
        and type(reduction.default) is str
        and call.frame.presume(default_of(reduction.name or "reduction", repr(reduction.default)))
    ):
        reduction = reduction.default
    shape = each if reduction == "none" else () if type(reduction) is str else (Rest(),)
    return call.result(shape, dtype, *reads, flops=flops)


def _paired(call: Call, predicted: Tensor, expected: Tensor) -> Shape:
    """The broadcast shape. One that is larger than either side compares every sample with every target."""
    sides = call.shape(predicted), call.shape(expected)
    if ranked(sides[0]) is None or ranked(sides[1]) is None:
        return sides[0] if ranked(sides[1]) is None else sides[1]
    shape = broadcast(call.frame, *sides, what=call.name)
    long, short = sorted(sides, key=len, reverse=True)
    if short and long == (*short, 1) and numel(short) != 1 and not is_vague(numel(short)):
        shapes = f"{show_shape(sides[0])} and {show_shape(sides[1])}"
        detail = (
            f"{call.name} broadcasts {shapes} to {show_shape(shape)}, so it compares every pair of samples"
        )
        advice = "Drop the last dim with `squeeze(-1)`, or add it to the other side."
        call.frame.report(Fault(RULE, detail, UNINTENDED, advice=advice))
    elif shape in (sides[0], sides[1]) and _is_square_of(shape, sides[1] if shape == sides[0] else sides[0]):
        shapes = f"{show_shape(sides[0])} and {show_shape(sides[1])}"
        advice = "Look for a column that met a vector where the square was made."
        call.frame.report(Fault(RULE, f"{call.name} broadcasts {shapes}", UNINTENDED, advice=advice))
    return shape


def _is_square_of(shape: Shape, samples: Shape) -> bool:
    count = numel(samples)
    return shape == (count, count) and count != 1 and not is_vague(count)


@operation(
    "F.mse_loss F.l1_loss F.smooth_l1_loss F.huber_loss F.kl_div F.soft_margin_loss F.hinge_embedding_loss"
)
@operation("F.poisson_nll_loss F.gaussian_nll_loss")
def pointwise_loss(
    call: Call, input: Val, target: Val, *others: Val, reduction: Val = "mean", **options: Val
) -> Tensor:
    predicted, expected = call.tensor(input), call.tensor(target)
    shape = _paired(call, predicted, expected)
    dtype = predicted.dtype if not expected.dtype.known else promote(predicted.dtype, expected.dtype)
    reduction = _positional_reduction(others, reduction)
    return _reduced(
        call, shape, dtype, POINTWISE_FLOPS * numel(shape), reduction, options, predicted, expected
    )


def _positional_reduction(others: tuple[Val, ...], reduction: Val) -> Val:
    """Its position differs from loss to loss, but it is the only option that is a string."""
    named = [other for other in others if type(other) is str]
    unclear = any(other is False or isinstance(other, Opaque) for other in others)
    return named[0] if named else None if unclear and reduction == "mean" else reduction


@operation("F.binary_cross_entropy F.binary_cross_entropy_with_logits")
def binary_cross_entropy(
    call: Call,
    input: Val,
    target: Val,
    weight: Val = None,
    *others: Val,
    reduction: Val = "mean",
    **options: Val,
) -> Tensor:
    predicted, expected = call.tensor(input), call.tensor(target)
    detail = f"{call.name} needs an input and a target of one shape, but gets"
    one, other = call.shape(predicted), call.shape(expected)
    if (
        len(one) > 1
        and len(other) == 1
        and one[-1] == 1
        and (found := unexpanded(1, other[0]))
        and ranked(one) is None
    ):
        raise found.fault(RULE, f"{detail} {show_shape(one)} and {show_shape(other)}")
    shape = agree_shapes(call.frame, predicted.shape, expected.shape, RULE, detail)
    if expected.dtype.known and is_integral(expected.dtype):
        detail = f"{call.name} needs a floating-point target, but gets {expected.dtype.name}"
        raise Fault("dtype-mismatch", detail, advice="Convert the target with `.float()`.")
    if call.name == "binary_cross_entropy":
        require_alike(call.frame, call.name, predicted, expected, doubles_only=True)
    for factor in (weight, options.get("pos_weight")):
        if isinstance(factor, Tensor):
            broadcast(call.frame, shape, factor.shape, what=call.name)
    flops, reduction = 2 * POINTWISE_FLOPS * numel(shape), _positional_reduction(others, reduction)
    return _reduced(call, shape, predicted.dtype, flops, reduction, options, predicted, expected)


@operation("F.cross_entropy F.nll_loss")
def class_loss(
    call: Call,
    input: Val,
    target: Val,
    weight: Val = None,
    *others: Val,
    reduction: Val = "mean",
    **options: Val,
) -> Tensor:
    scores, labels = call.tensor(input), call.tensor(target)
    dims, given = ranked(call.shape(scores)), ranked(call.shape(labels))
    each: Shape = (Rest(),)
    if dims:
        each = replaced(dims, min(1, len(dims) - 1))
        if isinstance(weight, Tensor) and len(weights := ranked(call.shape(weight)) or ()) == 1:
            detail = f"{call.name} needs a weight for each class of {show_shape(dims)}"
            agree(call.frame, weights[0], dims[min(1, len(dims) - 1)], RULE, detail)
        if given is not None:
            _require_labels(call, dims, each, labels, len(given) == len(dims))
    flops = numel(call.shape(scores)) * LOG_SOFTMAX_FLOPS if call.name == "cross_entropy" else numel(each)
    reduction = _positional_reduction(others, reduction)
    return _reduced(call, each, scores.dtype, flops, reduction, options, scores, labels)


def _require_labels(call: Call, scores: Shape, each: Shape, labels: Tensor, same_rank: bool) -> None:
    dtype = labels.dtype.resolved(call.frame)
    are_indices = call.name == "nll_loss" or (dtype.known and is_integral(dtype)) or not same_rank
    if len(scores) == 1 and call.shape(labels) == (1,):
        return
    wanted, kind = (each, "class indices") if are_indices else (scores, "probabilities")
    detail = f"the {kind} given to {call.name} do not fit scores of {show_shape(scores)}; compare"
    given = call.shape(labels)
    if given == scores[:-1] != each and any(map(is_free, scores[1:])) and not is_vague(numel(scores)):
        detail = f"{call.name} takes dim 1 of {show_shape(scores)} for the classes, but the labels are"
        advice = "Move the classes to dim 1, or flatten the scores and the labels."
        raise Fault(RULE, f"{detail} {show_shape(given)}", NO_COINCIDENCE, advice=advice)
    if are_indices or dtype.known:
        agree_shapes(call.frame, labels.shape, wanted, RULE, detail)
    if are_indices and dtype.known and dtype.name not in ("int64", "uint8"):
        detail = f"{call.name} needs int64 class indices, but gets {dtype.name}"
        raise Fault("dtype-mismatch", detail, advice="Convert the target with `.long()`.")


@operation("F.margin_ranking_loss")
def margin_ranking_loss(
    call: Call, input1: Val, input2: Val, target: Val, *others: Val, reduction: Val = "mean", **options: Val
) -> Tensor:
    tensors = [call.tensor(each) for each in (input1, input2, target)]
    shape = broadcast(call.frame, *(tensor.shape for tensor in tensors), what=call.name)
    flops, reduction = POINTWISE_FLOPS * numel(shape), _positional_reduction(others, reduction)
    return _reduced(call, shape, tensors[0].dtype, flops, reduction, options, *tensors)


def _over_vectors(
    call: Call, vectors: list[Tensor], others: tuple[Val, ...], reduction: Val, options: dict[str, Val]
) -> Tensor:
    whole = broadcast(call.frame, *(tensor.shape for tensor in vectors), what=call.name)
    each = whole[:-1] if whole and not isinstance(whole[-1], Rest) else (Rest(),)
    flops, reduction = 2 * POINTWISE_FLOPS * numel(whole), _positional_reduction(others, reduction)
    return _reduced(call, each, vectors[0].dtype, flops, reduction, options, *vectors)


@operation("F.triplet_margin_loss")
def triplet_margin_loss(
    call: Call,
    anchor: Val,
    positive: Val,
    negative: Val,
    *others: Val,
    reduction: Val = "mean",
    **options: Val,
) -> Tensor:
    return _over_vectors(
        call, list(map(call.tensor, (anchor, positive, negative))), others, reduction, options
    )


@operation("F.cosine_embedding_loss")
def cosine_embedding_loss(
    call: Call, input1: Val, input2: Val, target: Val, *others: Val, reduction: Val = "mean", **options: Val
) -> Tensor:
    if isinstance(target, Tensor) and len(ranked(call.shape(target)) or ()) > 1:
        raise Fault(RULE, f"{call.name} needs one target for each pair, but gets {call.show(target)}")
    return _over_vectors(call, [call.tensor(input1), call.tensor(input2)], others, reduction, options)


@operation("F.multi_margin_loss F.multilabel_margin_loss F.multilabel_soft_margin_loss")
def over_classes(
    call: Call, input: Val, target: Val, *others: Val, reduction: Val = "mean", **options: Val
) -> Tensor:
    scores, labels = call.tensor(input), call.tensor(target)
    dims = ranked(call.shape(scores))
    each: Shape = dims[:-1] if dims and len(dims) > 1 else (Rest(),)
    flops, reduction = POINTWISE_FLOPS * numel(scores.shape), _positional_reduction(others, reduction)
    return _reduced(call, each, scores.dtype, flops, reduction, options, scores, labels)


def _distance(call: Call, x1: Val, x2: Val, dim: Val, kept: bool | None, flops: int) -> Tensor:
    left, right = call.tensor(x1), call.tensor(x2)
    whole = broadcast(call.frame, left.shape, right.shape, what=call.name)
    whole, (axis,) = locate(call.frame, whole, (dim,), call.name)
    shape = (Rest(),) if kept is None else replaced(whole, axis, *[1] * (kept and bool(whole)))
    return call.result(shape, promote(left.dtype, right.dtype), left, right, flops=flops * numel(whole))


@operation("F.cosine_similarity torch.cosine_similarity")
def cosine_similarity(call: Call, x1: Val, x2: Val, dim: Val = 1, eps: Val = None) -> Tensor:
    return _distance(call, x1, x2, dim, False, 2 * POINTWISE_FLOPS)


@operation("F.pairwise_distance torch.pairwise_distance")
def pairwise_distance(
    call: Call, x1: Val, x2: Val, p: Val = 2, eps: Val = None, keepdim: Val = False
) -> Tensor:
    return _distance(call, x1, x2, -1, flag(call, keepdim), POINTWISE_FLOPS)

"""Normalisation over a batch, a layer, a group or an instance."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Rest, show_shape
from kernelsight.tensors.agreement import agree
from kernelsight.tensors.axes import Dims, UnknownShape, ranked, size_at, with_rank
from kernelsight.tensors.calls import Call
from kernelsight.tensors.misplacement import agree_on_axis
from kernelsight.tensors.nn.functional.convolution import RULE, require_divisible
from kernelsight.tensors.nn.functional.windows import images, in_layout_of
from kernelsight.tensors.promotion import require_alike
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

# For each element: an add for the mean; a subtract, a multiply and an add for the variance; then the scaling.
STANDARDISE_FLOPS = 5
# A multiply and an add for the mean square, then the scaling.
RESCALE_FLOPS = 3


def _normalised(call: Call, source: Tensor, flops: Dim, weight: Val, bias: Val, *statistics: Val) -> Tensor:
    affine = [tensor for tensor in map(call.optional, (weight, bias)) if tensor]
    if call.name in ("batch_norm", "layer_norm", "group_norm"):
        require_alike(call.frame, call.name, source, weight, doubles_only=True)
    result = in_layout_of(source, call.shape(source))
    reads = (source, *affine, *map(call.optional, statistics))
    call.record(reads, (result,), flops=numel(result.shape) * (flops + len(affine)))
    return result


def _channels(call: Call, source: Tensor) -> Dim | None:
    shape = call.shape(source)
    if len(shape) < 2 and not has_gap(shape):
        if shape == (0,):
            return None  # torch lets an empty input through.
        raise Fault("rank-mismatch", f"{call.name} needs a batch and channels, but gets {call.show(source)}")
    try:
        return size_at(*call.axis(source, 1))
    except UnknownShape:
        return None


def _require_channels(call: Call, source: Tensor, channels: Dim | None, *vectors: Val) -> None:
    for vector in vectors:
        if channels is not None and isinstance(vector, Tensor) and (dims := ranked(call.shape(vector))):
            detail = f"{call.name} gets {call.show(source)}, with other channels than it was made for"
            agree_on_axis(call.frame, source.shape, channels, numel(dims), RULE, detail)
            return


@operation("torch._kernelsight.with_rank")
def with_one_of_ranks(call: Call, input: Val, layer: str, ranks: tuple[int, ...]) -> Tensor:
    source = call.tensor(input)
    if len(ranks) == 1:
        with_rank(call.frame, source.shape, ranks[0], layer)
    elif ranks and (dims := ranked(call.shape(source))) is not None and len(dims) not in ranks:
        wanted = " or ".join(f"{rank}-D" for rank in ranks)
        raise Fault("rank-mismatch", f"{layer} needs a {wanted} tensor, but gets {call.show(source)}")
    return source


@operation("F.batch_norm")
def batch_norm(
    call: Call,
    input: Val,
    running_mean: Val,
    running_var: Val,
    weight: Val = None,
    bias: Val = None,
    training: Val = False,
    momentum: Val = 0.1,
    eps: Val = None,
) -> Tensor:
    source = call.tensor(input)
    _require_channels(call, source, _channels(call, source), running_mean, weight, bias)
    return _normalised(call, source, STANDARDISE_FLOPS, weight, bias, running_mean, running_var)


@operation("F.instance_norm")
def instance_norm(
    call: Call,
    input: Val,
    running_mean: Val = None,
    running_var: Val = None,
    weight: Val = None,
    bias: Val = None,
    use_input_stats: Val = True,
    momentum: Val = 0.1,
    eps: Val = None,
) -> Tensor:
    return batch_norm(call, input, running_mean, running_var, weight, bias)


@operation("torch._kernelsight.instance_norm")
def instance_norm_layer(call: Call, input: Val, axes: int, running: Val, weight: Val, bias: Val) -> Tensor:
    """Unlike the function, the layer also takes a single sample."""
    source = call.tensor(input)
    _require_channels(call, source, images(call, source, axes).channels, running, weight, bias)
    return _normalised(call, source, STANDARDISE_FLOPS, weight, bias, running)


@operation("F.group_norm torch.group_norm")
def group_norm(
    call: Call, input: Val, num_groups: Val, weight: Val = None, bias: Val = None, eps: Val = None
) -> Tensor:
    source = call.tensor(input)
    channels = _channels(call, source)
    _require_channels(call, source, channels, weight, bias)
    if isinstance(channels, int):
        require_divisible(call.frame, channels, num_groups, "{} channels do not divide into {} groups")
    return _normalised(call, source, STANDARDISE_FLOPS, weight, bias)


def _require_trailing(call: Call, source: Tensor, normalized_shape: Val) -> None:
    if isinstance(normalized_shape, Opaque):
        return
    sizes = call.sizes(*call.items(normalized_shape), 1)[:-1]
    if any(isinstance(size, Rest) for size in sizes):
        return
    wanted: Dims = ranked(sizes) or ()
    try:
        _, given = call.last(source, len(wanted))
    except UnknownShape:
        return
    detail = f"{call.name} gets {call.show(source)}, but normalises over {show_shape(wanted)}"
    for size, expected in zip(given, wanted, strict=True):
        if len(wanted) == 1:
            agree_on_axis(call.frame, source.shape, size, expected, RULE, detail)
        else:
            agree(call.frame, size, expected, RULE, detail)


@operation("F.layer_norm torch.layer_norm")
def layer_norm(
    call: Call, input: Val, normalized_shape: Val, weight: Val = None, bias: Val = None, eps: Val = None
) -> Tensor:
    source = call.tensor(input)
    _require_trailing(call, source, normalized_shape)
    result = _normalised(call, source, STANDARDISE_FLOPS, weight, bias)
    result.contiguous = True
    return result


@operation("F.rms_norm torch.rms_norm")
def rms_norm(call: Call, input: Val, normalized_shape: Val, weight: Val = None, eps: Val = None) -> Tensor:
    source = call.tensor(input)
    _require_trailing(call, source, normalized_shape)
    return _normalised(call, source, RESCALE_FLOPS, weight, None)


@operation("F.local_response_norm")
def local_response_norm(
    call: Call, input: Val, size: Val, alpha: Val = None, beta: Val = None, k: Val = None
) -> Tensor:
    return _normalised(call, call.tensor(input), call.size(size) + STANDARDISE_FLOPS, None, None)

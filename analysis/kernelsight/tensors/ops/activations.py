"""Activations that are more than a function of each element, and dropout."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import floordiv, fresh
from kernelsight.tensors.agreement import agree
from kernelsight.tensors.axes import ranked, replaced, size_at
from kernelsight.tensors.calls import Call
from kernelsight.tensors.dtypes import INT64
from kernelsight.tensors.ops.elementwise import pointwise
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel


@operation(
    "F.dropout F.dropout1d F.dropout2d F.dropout3d F.alpha_dropout F.feature_alpha_dropout torch.dropout"
)
def dropout(
    call: Call, input: Val, p: Val = 0.5, training: Val = True, inplace: Val = False, train: Val = True
) -> Tensor:
    tensor = call.tensor(input)
    if training is False or train is False or (type(p) in (int, float) and p == 0):
        return tensor
    call.target = tensor if inplace is True else None
    result = pointwise(call, (tensor,), lambda dtype: dtype)
    if result is not tensor and not tensor.contiguous:
        # Outside training the tensor passes through, with any gaps that it has.
        result.contiguous = result.strides = None
    return result


@operation("F.normalize")
def normalize(call: Call, input: Val, p: Val = 2, dim: Val = 1, eps: Val = 0) -> Tensor:
    tensor = call.tensor(input)
    call.check_axes(tensor, *call.items(dim))
    return pointwise(call, (tensor,), lambda dtype: dtype, 3)


@operation("F.one_hot")
def one_hot(call: Call, tensor: Val, num_classes: Val = -1) -> Tensor:
    labels = call.tensor(tensor)
    classes = fresh(low=1) if num_classes == -1 else call.size(num_classes)
    return call.result((*labels.shape, classes), INT64, labels)


@operation("F.prelu prelu")
def prelu(call: Call, input: Val, weight: Val) -> Tensor:
    tensor = call.tensor(input)
    dims, slopes = (
        ranked(call.shape(tensor)),
        ranked(call.shape(weight)) if isinstance(weight, Tensor) else None,
    )
    if dims and len(dims) > 1 and slopes and isinstance(slopes[0], int) and slopes[0] > 1:
        detail = f"prelu gets {call.show(tensor)}, with other channels than it has slopes"
        agree(call.frame, dims[1], slopes[0], "channel-mismatch", detail)
    return pointwise(call, (tensor,), lambda dtype: dtype, 2)


@operation("F.glu")
def gated(call: Call, input: Val, dim: Val = -1) -> Tensor:
    tensor = call.tensor(input)
    shape, index = call.axis(tensor, dim)
    size = size_at(shape, index)
    if isinstance(size, int) and size % 2:
        raise Fault("split-mismatch", f"glu halves dim {dim} of {call.show(tensor)}, but {size} is odd")
    return call.result(replaced(shape, index, floordiv(size, 2)), tensor.dtype, tensor, flops=numel(shape))

"""An out-of-place tensor operation that stands as a statement, as if it worked in place."""

from __future__ import annotations

import ast

from kernelsight.checking.tensor_evidence import is_declared_tensor, is_used_with_dims
from kernelsight.checking.variables import variables_of
from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import Method
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Arguments, Site, Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.sizes import UNINTENDED, Rest
from kernelsight.tensors.attributes import PresumedMethod
from kernelsight.tensors.tensor import Tensor

_ONLY_OF_TENSORS = frozenset(
    "clamp clamp_max clamp_min contiguous index_add index_copy index_fill index_put masked_fill "  # noqa: SIM905
    "masked_scatter nan_to_num permute scatter_add squeeze tril triu type_as unsqueeze".split()
)
# Modules, sets and plots have methods of these names that do work in place.
_SHARED = frozenset(
    "add bfloat16 bool clip cuda detach div double expand flatten float half long mul repeat reshape "  # noqa: SIM905
    "scatter sigmoid softmax sub to transpose view".split()
)
_OUT_OF_PLACE = _ONLY_OF_TENSORS | _SHARED


class DroppedResults(Domain):
    def on_call(self, frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
        method, function = node.func, frame.function
        if type(method) is not ast.Attribute or method.attr not in _OUT_OF_PLACE:
            return
        if function is None or frame.module is not frame.run.module:
            return
        variables, receiver = variables_of(function.node), method.value
        if not isinstance(variables.parents.get(node), ast.Expr) or not _is_of_tensor(
            function, method, callee
        ):
            return
        match receiver:
            case ast.Name(name) if any(
                read.lineno > (node.end_lineno or 0) for read in variables.reads[name]
            ):
                pass
            case ast.Attribute(ast.Name()):
                name = Site(frame.module, receiver).text
            case _:
                return  # Nothing goes on with the old value, so the call is only timed or tried.
        detail = f"the result of `{method.attr}` is dropped, and `{name}` stays as it was"
        fix = frame.site.fix(f"Assign it to `{name}`", f"{name} = {frame.site.text}", safe=False)
        frame.report(Fault("discarded-result", detail, UNINTENDED, fix=fix), node)


def _is_of_tensor(function: Function, method: ast.Attribute, callee: Val) -> bool:
    tensor = callee.receiver if isinstance(callee, Method) else None
    if not (isinstance(tensor, Tensor) or isinstance(callee, PresumedMethod)):
        return False
    if method.attr in _ONLY_OF_TENSORS:
        return True
    # `model.to(device)` on an unknown is read as a tensor's too, but leaves it with no dims.
    if isinstance(tensor, Tensor) and not all(isinstance(part, Rest) for part in tensor.shape):
        return True
    name = getattr(method.value, "id", "")
    return is_declared_tensor(function, name) or (
        method.attr in ("to", "cuda", "float", "half") and is_used_with_dims(function, name)
    )

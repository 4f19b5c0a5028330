"""A tuple of results that is used as if it were the one tensor in it."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.tensors.tensor import PROPERTIES, Tensor

# Named tuples of torch have fields of these names.
_FIELDS = frozenset({"values", "indices", "min", "max", "sign", "data", "count", "index", "T", "H"})


def check_use(frame: Frame, items: tuple[Val, ...], use: Val) -> None:
    """`use` is the name of an attribute that the tuple lacks, or an index."""
    if not items or not isinstance(items[0], Tensor):
        return
    if type(use) is tuple:
        what = "cannot be indexed along several dims"
    elif (
        type(use) is str
        and use not in _FIELDS
        and (use in PROPERTIES or f"torch.Tensor.{use}" in LIBRARY.rules)
    ):
        what = f"has no `{use}`"
    else:
        return
    frame.report(Fault("tuple-as-tensor", f"this is a tuple that holds tensors, and a tuple {what}"))

"""Subclasses that are input to a code generator, which copies each base and renames what it refers to.

`BLayer(ALayer)` inherits a constructor that builds `AAttention`. If its own file defines `BAttention`, the
generated class builds that instead, so neither can be taken for what the constructor makes.
"""

from __future__ import annotations

from os.path import commonprefix

from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class


class Templates(Domain):
    def construct(self, frame: Frame, cls: Class) -> Val:
        return Opaque() if _may_be_renamed(frame, cls) else NotImplemented


def _may_be_renamed(frame: Frame, built: Class) -> bool:
    """Whether the class `built`, which `frame` is about to call, has a twin beside the receiver's class."""
    base, derived = frame.owner, getattr(frame.receiver, "cls", None)
    module = frame.run.module
    if base is None or derived is None or module is None or frame.run.policy.counts_cost:
        return False
    if derived.module is not module or module in (base.module, built.module):
        return False
    family = commonprefix([base.node.name, built.node.name])  # noqa: RUF071
    role = base.node.name.removeprefix(family)
    twin = derived.node.name.removesuffix(role) + built.node.name.removeprefix(family)
    return bool(family) and derived.node.name.endswith(role) and module.defines(twin)

"""What all the objects that passes work on have in common, as values of the interpreter."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from kernelsight.interpreter.core.choices import Merger
from kernelsight.interpreter.core.conditions import Truth, decide, unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.classes import Class
from kernelsight.passes.assumptions import Assumptions
from kernelsight.passes.repairs import operand, rewritten
from kernelsight.results import Fix, Related

if TYPE_CHECKING:
    from kernelsight.passes.operators.values import OperatorDialect

KINDS: dict[str, type[FxValue]] = {}
"""Each subclass, by the name of the class that it stands for."""
LEVEL_MEMBERS: set[str] = set()
_ROUTES = {
    ("Graph", "GraphModule"): "owning_module",
    ("GraphModule", "Graph"): "graph",
    ("ExportedProgram", "Graph"): "graph",
    ("ExportedProgram", "GraphModule"): "graph_module",
    ("EdgeProgramManager", "ExportedProgram"): "exported_program()",
}


class FxValue(Opaque):
    """A node, graph, module, program or manager. Two of them may be one object, as two unknowns may."""

    __slots__ = ("dialect", "given_by", "is_new")

    label: ClassVar[str]
    members: ClassVar[frozenset[str]] = frozenset()
    """Of the attributes that tell the levels apart, those that this one has."""
    mismatch_assumes: ClassVar[Assumptions] = ()
    """What has to be granted for a member of another level to be absent from this one."""

    def __init_subclass__(cls) -> None:
        if "label" in vars(cls):
            KINDS[cls.label] = cls
            LEVEL_MEMBERS.update(cls.members)

    def __init__(self, given_by: Related | None = None, is_new: bool = False) -> None:
        super().__init__()
        self.is_new = is_new
        """Made by this code, so that changing it does not yet change the graph that a pass was given."""
        self.dialect: OperatorDialect | None = None
        """That of its operators, if we saw the call that traced or lowered it."""
        self.given_by = given_by
        """The contract that proves its class. Without one we have only an annotation's word for it."""

    def attribute(self, frame: Frame, name: str) -> Val:
        if (assigned := frame.run.assigned.get((self, name), UNBOUND)) is not UNBOUND:
            return assigned
        if self.given_by and name in LEVEL_MEMBERS and name not in self.members and self.members:
            self._reject(frame, name, self.given_by)
        value = self.member(frame, name)
        return self.part(name, f".{name}") if value is NotImplemented else value

    def _reject(self, frame: Frame, name: str, given_by: Related) -> None:
        is_probe = not isinstance(frame.node, ast.Attribute)
        if not is_probe and not decide(unknown_truth("hasattr", self, name), frame.facts):
            owner = next(level for level in KINDS.values() if name in level.members)
            detail = (
                f"`{name}` is an attribute of {with_article(owner.label)}, "
                f"but this pass is given {with_article(self.label)}"
            )
            raise Fault(
                "pass-level-mismatch",
                detail,
                self.mismatch_assumes,
                related=[given_by],
                fix=self._detour(frame, name),
            )

    def _detour(self, frame: Frame, name: str) -> Fix | None:
        assert isinstance(frame.node, ast.Attribute)
        owner = Site(frame.module, frame.node.value)
        is_safe = not self.mismatch_assumes
        if (self.label, name) in (("Graph", "graph"), ("GraphModule", "graph_module")):
            title = f"Use the {'graph' if name == 'graph' else 'module'} itself"
            return rewritten(frame.site, title, operand(owner), safe=is_safe)
        for (start, end), route in _ROUTES.items():
            if start == self.label and name in KINDS[end].members:
                # A graph may have no module, and a manager several programs.
                is_safe = is_safe and start == "ExportedProgram"
                return rewritten(owner, f"Go through `{route}`", f"{operand(owner)}.{route}", safe=is_safe)
        return None

    def member(self, frame: Frame, name: str) -> Val:
        return NotImplemented

    def inner(self, name: str, make: Callable[[], FxValue]) -> Val:
        if name not in self.parts:
            self.parts[name] = made = make()
            made.dialect = self.dialect
        return self.parts[name]

    def in_dialect(self, dialect: OperatorDialect | None) -> FxValue:
        self.dialect = dialect
        return self

    def truth(self, frame: Frame) -> Truth:
        return True

    def is_instance(self, frame: Frame, cls: Val) -> Truth | None:
        kind = kind_of_class(cls)
        return isinstance(self, kind) if kind and self.given_by else None

    def merge(self, other: Val, merger: Merger) -> Val:
        if type(other) is not type(self):
            return NotImplemented
        merged = type(self)(is_new=self.is_new or other.is_new)
        return merged.in_dialect(self.dialect if self.dialect == other.dialect else None)

    def duplicate(self) -> Val:
        return type(self)(self.given_by, is_new=True).in_dialect(self.dialect)


def kind_of_class(cls: Val) -> type[FxValue] | None:
    """The kind of value that the instances of a class are. `Node` and `Graph` are common names elsewhere."""
    if isinstance(cls, External):
        is_ours = cls.name.startswith(("torch.fx.", "torch.export.", "executorch.", "_pass_stubs."))
        return KINDS.get(cls.name.rpartition(".")[2]) if is_ours else None
    return KINDS[cls.name] if isinstance(cls, Class) and cls.name == "EdgeProgramManager" else None


def with_article(name: str) -> str:
    return f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"

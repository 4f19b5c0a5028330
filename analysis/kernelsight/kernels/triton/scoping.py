"""Names in a kernel: which globals it may see, and what assignment does to a constant."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.choices import Choice, Merger
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val, Value
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.syntax.names import local_value, outer_value
from kernelsight.kernels.block import Block, literal_block
from kernelsight.kernels.constants import map_options, unwrapped
from kernelsight.kernels.defaults import if_defaults_stay
from kernelsight.kernels.triton.splitting import split_if_shapes_differ
from kernelsight.kernels.triton.versions import is_since
from kernelsight.sizes import Assumed
from kernelsight.source.names import bound_names


class Undefined(Value):
    """A name that a run-time branch or loop set, and that Triton forgot when it ended."""

    __slots__ = ("reason", "site")

    def __init__(self, reason: str, site: Site) -> None:
        self.reason = reason
        self.site = site

    def merge(self, other: Val, merger: Merger) -> Val:
        return self if isinstance(other, Undefined) else NotImplemented


def load_name(frame: Frame, node: ast.Name) -> Val:
    name = node.id
    local = local_value(frame, name)
    kind = type(local)
    if kind is Block:
        return local
    if kind is Choice:
        split_if_shapes_differ(frame, local)
        return map_options(local, lambda side: UNBOUND if type(side) is Undefined else unwrapped(side))
    if local is not UNBOUND and kind is not Undefined:
        return unwrapped(local)
    value = outer_value(frame, name)
    if value is UNBOUND:
        _check_defined(frame, name, local)
        return Opaque()
    if _is_plain(value) and name != "__name__":
        _check_global(frame, node, value)
    return unwrapped(value)


def _is_plain(value: Val) -> bool:
    if type(value) is Instance:
        # A base or a decorator may be what makes it acceptable to Triton.
        return not (value.cls.open or value.cls.node.bases)
    return type(value) in (int, float, bool, str, tuple, List, Dict)


def _check_defined(frame: Frame, name: str, local: Val) -> None:
    if isinstance(local, Undefined):
        detail = f"`{name}` is not defined here: it is set only {local.reason}"
        raise Fault("kernel-undefined-name", detail, related=[local.site.note("its scope ends with this")])
    function = frame.function.node if frame.function else None
    if not isinstance(function, ast.FunctionDef) or name not in bound_names(function.body):
        return
    # With no launch, the flags that skip the assignment may be a combination that nobody uses.
    if frame.guards or frame.module.star_imports:
        return
    stores = (n for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    related = [Site(frame.module, n).note("this assignment was not reached") for n in stores if n.id == name]
    detail = f"`{name}` is not defined here: no assignment to it is compiled with these constexpr values"
    frame.write(frame.scope, name, Opaque())
    # An argument with a default may be one that every caller gives.
    raise Fault(
        "kernel-undefined-name", detail, if_defaults_stay(frame, Assumed.FRAGILE), related=related[:2]
    )


def _check_global(frame: Frame, node: ast.Name, value: Val) -> None:
    name = node.id
    statements = [frame.module.statement(index) for index in frame.module.binders(name)]
    last = statements[-1] if statements else None
    # Releases up to 3.2 accept `NAME: tl.constexpr = 2`, and an import may hide such a line.
    if not isinstance(last, ast.Assign) and not is_since(frame, (3, 4)):
        return
    shown = repr(value) if type(value) in (int, float, bool, str) else "..."
    fault = Fault(
        "kernel-plain-global",
        f"A kernel cannot read the plain global `{name}`",
        advice=f"Define it as `{name} = tl.constexpr({shown})`, or pass it as an argument.",
        related=[Site(frame.module, last).note(f"{name} is defined here")] if last else [],
    )
    frame.report(fault, node)


def at_run_time(frame: Frame, value: Val) -> Val:
    """What a plain assignment stores: a number becomes a run-time scalar."""
    if type(value) is Block:
        return value
    if type(value) is Choice:
        return map_options(value, lambda side: at_run_time(frame, side))
    # An unknown constant may be a type or a string, and those stay what they are.
    if isinstance(value, Opaque) and not (value.is_number or value.ratio):
        return value
    block = literal_block(value)
    if block is None:
        return value
    block.literal, block.was_constant = False, frame.site
    return block


def items_at_run_time(frame: Frame, value: Val) -> Val:
    """What a plain assignment stores of a tuple or a list. Older releases leave the items constant."""
    items = value.items(frame) if type(value) is List else value
    if type(items) is not tuple or not is_since(frame, (3, 9)):
        return value
    stored = tuple([at_run_time(frame, item) for item in items])
    return List(frame, stored) if type(value) is List else stored

"""What a manager takes, and the check of the passes that it is given."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Repeat, Site, Val
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.descriptors import function_of
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.assumptions import ANNOTATED, Assumptions
from kernelsight.passes.code import callee_of, last_name
from kernelsight.passes.graph.fx_value import with_article
from kernelsight.passes.graph.history import note_at
from kernelsight.passes.graph.values import EdgeProgramManager, ExportedProgram, GraphModule
from kernelsight.passes.pipelines.levels import Level, class_of, derives, level_of, name_of
from kernelsight.passes.pipelines.syntax import syntax_of
from kernelsight.passes.repairs import rewritten
from kernelsight.results import Fix

_MOST_NESTING = 4


@dataclass(frozen=True)
class Demand:
    """What a manager or a call takes: passes of which levels, and in which form."""

    taker: str
    levels: tuple[Level, ...] = (GraphModule,)
    classes: bool = False
    instances: bool = True
    lone: bool = False
    """Whether a pass may stand outside any list."""
    by_base: bool = False
    """Whether only ExecuTorch's own base classes lift a pass above the GraphModule level."""
    assumes: Assumptions = ()
    """What has to be granted for the taker to refuse anything else."""


def passes_in(frame: Frame, value: Val, depth: int = 0) -> Iterator[Val]:
    """The leaves of lists, tuples and per-method dicts."""
    value = frame.force(value.element if isinstance(value, Repeat) else value)
    if isinstance(value, Dict):
        value = tuple(entry for _, entry in value.entries(frame.facts))
    elif isinstance(value, List) and value.kind != "iterator":
        value = value.items(frame)
    if type(value) is not tuple:
        yield value
    elif depth < _MOST_NESTING:
        for item in value:
            yield from passes_in(frame, item, depth + 1)


def check_passes(frame: Frame, demand: Demand, given: Val, written: ast.expr | None) -> None:
    """Check what a manager is given. `written` is the argument that gave it, if the call shows it."""
    given = frame.force(given)
    if isinstance(given, Dict):
        per_method = replace(demand, levels=tuple(x for x in demand.levels if x is not EdgeProgramManager))
        keys = zip(written.keys, written.values, strict=True) if isinstance(written, ast.Dict) else ()
        nodes = {key.value: node for key, node in keys if isinstance(key, ast.Constant)}
        for method, entry in given.entries(frame.facts):
            if not isinstance(frame.force(entry), Dict):
                taker = per_method if demand.by_base else demand
                check_passes(frame, taker, entry, nodes.get(method) if type(method) is str else None)
    elif not demand.lone and level_of(given) and not _is_iterable(given):
        # The proposed top level may stand alone.
        if not (level_of(given) is EdgeProgramManager and _takes_level(demand, given)):
            detail = f"{demand.taker} takes a list of passes, but is given `{name_of(given)}` alone"
            site = Site(frame.module, written or frame.node)
            fix = site.fix("Put it in a list", f"[{site.text}]", safe=not demand.assumes) if written else None
            frame.report(Fault("pass-not-in-list", detail, demand.assumes, fix=fix), written)
    else:
        for each in passes_in(frame, given):
            check_pass(frame, demand, each, written)


def _is_iterable(value: Val) -> bool:
    return isinstance(value, Instance) and (
        value.cls.open or value.has("__iter__") or value.has("__getitem__")
    )


def _takes_level(demand: Demand, each: Val) -> bool:
    level = level_of(each)
    if demand.by_base and level is ExportedProgram and not derives(each, "ExportedProgramPassBase"):
        return False
    if demand.by_base and level is EdgeProgramManager:
        bases = cls.classes() if (cls := class_of(each)) else ()
        if not any(
            base.node.name == "EdgeProgramManagerPassBase"
            and (base.module.name.startswith("executorch.") or LIBRARY.is_stub(base.module))
            for base in bases
        ):
            return False
    return level in demand.levels


def check_pass(frame: Frame, demand: Demand, each: Val, written: ast.expr | None = None) -> bool:
    """Gives whether a fault was found."""
    level = level_of(each)
    if level is None:
        return False
    name, assumes = name_of(each), demand.assumes
    if isinstance(each, Class) and not demand.classes:
        rule, detail = "pass-class-or-instance", f"{demand.taker} takes instances, but `{name}` is a class"
        advice = f"Write `{name}({'...' * _needs_arguments(each)})`."
    elif isinstance(each, Instance) and not demand.instances:
        rule, advice = "pass-class-or-instance", f"Write `{name}`, without the call."
        detail = f"{demand.taker} takes classes and builds each itself, but this `{name}` is an instance"
    elif not _takes_level(demand, each):
        rule, advice = "pass-level-mismatch", "Wrap the pass, or run it in a manager of its own level."
        levels = [x for x in demand.levels if not demand.by_base or x is GraphModule]
        given = " or ".join(with_article(x.label) for x in levels)
        detail = f"`{name}` takes {with_article(level.label)}, but {demand.taker} gives it {given}"
        assumes += (ANNOTATED,) if isinstance(each, Function) else ()
    else:
        return False
    related = note_at((class_of(each) or each).site, "the pass is defined here")
    reporter, node = _entry_of(frame, each, written)
    # A list that is written elsewhere may also go to a manager that takes the other form.
    is_own = not assumes and written is not None and any(part is node for part in ast.walk(written))
    fix = _other_form(reporter, each, node, is_own) if rule == "pass-class-or-instance" and node else None
    if node:
        related += note_at(frame.site, "it is handed over here")
    reporter.report(Fault(rule, detail, assumes, advice=advice, related=related, fix=fix), node)
    return True


def _entry_of(frame: Frame, each: Val, written: ast.expr | None) -> tuple[Frame, ast.expr | None]:
    """Where the checked file lists a pass, and a frame of that file to report from."""
    own = next((outer for outer in frame.stack() if outer.module is frame.run.module), None)
    if own is None:
        return frame, None
    inside = set(ast.walk(written)) if written and own is frame else set()
    entries = [
        entry
        for listing in syntax_of(own.module).listings
        for entry in listing.entries
        if (each.site.node is entry if isinstance(each, Instance) else _names(entry, each))
    ]
    if written and own is frame and (_names(written, each) or written is each.site.node):
        return own, written
    entries = [entry for entry in entries if entry in inside] or entries * (len(entries) == 1)
    return (own, entries[0]) if entries else (frame, None)


def _names(node: ast.expr, each: Val) -> bool:
    return not isinstance(each, Instance) and last_name(node) == name_of(each)


def _needs_arguments(cls: Class) -> bool:
    constructor = function_of(cls.lookup("__init__"))
    names = list(constructor.signature.parameters)[1:] if constructor else []
    return constructor is not None and any(name not in constructor.signature.defaults for name in names)


def _other_form(frame: Frame, each: Val, node: ast.expr, is_safe: bool) -> Fix | None:
    site = Site(frame.module, node)
    if isinstance(each, Class):
        return (
            None if _needs_arguments(each) else site.fix("Make an instance", f"{site.text}()", safe=is_safe)
        )
    if not isinstance(node, ast.Call) or not _names(callee_of(node), each.cls):
        return None
    is_safe = is_safe and not node.args and not node.keywords
    return rewritten(site, "Give the class", frame.module.file.segment(node.func), safe=is_safe)

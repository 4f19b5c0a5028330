"""The settings through which Inductor is given passes. It calls each with a Graph, not a GraphModule."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.containers import Dict
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.graph.graph import Graph
from kernelsight.passes.pipelines.demands import Demand, check_pass

CONFIG = "torch._inductor.config"
SETTINGS = (
    "pre_grad_custom_pass",
    "joint_custom_pre_pass",
    "joint_custom_post_pass",
    "post_grad_custom_pre_pass",
    "post_grad_custom_post_pass",
)


class Config(External):
    """`torch._inductor.config`, which checks each pass that it is assigned."""

    __slots__ = ()

    def set_attribute(self, frame: Frame, name: str, value: Val) -> None:
        _check_setting(frame, name, value)


def _check_setting(frame: Frame, name: Val, value: Val) -> None:
    if type(name) is not str or name not in SETTINGS or not frame.run.policy.checks_passes:
        return
    each, node = frame.force(value), frame.node
    if not check_pass(frame, Demand(f"`{name}`", (Graph,)), each) and isinstance(each, Function):
        call_with(frame, each, Graph(frame.site.note(f"`{name}` passes a Graph")))
        frame.node = node


def patch(frame: Frame, arguments: Arguments) -> Opaque:
    settings: list[tuple[Val, Val]] = [*arguments.keywords.items()]
    match [frame.force(each) for each in arguments.positional]:
        case [Dict() as table]:
            settings += table.entries(frame.facts)
        case [name, value]:
            settings.append((name, value))
    for name, value in settings:
        _check_setting(frame, name, value)
    return Opaque()

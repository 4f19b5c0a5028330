"""What the fuzzer says of passes whose fault, or soundness, is known by construction."""

import os

import pytest
import torch
from torch.fx.passes.infra.pass_base import PassResult

from kernelsight.fuzz.worker.checks import Rules, examine_exported
from kernelsight.fuzz.worker.search import Search

aten = torch.ops.aten
RULES = Rules("aten", strides=False, timeout=30)


class Difference(torch.nn.Module):
    def forward(self, x, y):
        return torch.sub(x, y, alpha=3)


def sub_of(module):
    return module.graph.find_nodes(op="call_function", target=aten.sub.Tensor)


def drops_alpha(module):
    for node in sub_of(module):
        node.kwargs = {}


def hides_its_change(module):
    for node in sub_of(module):
        node.target, node.kwargs = aten.add.Tensor, {"alpha": -3}
    return PassResult(module, False)


def leaves_stale_meta(graph):
    list(graph.nodes)[-2].meta["val"] = torch.empty(7)


def misorders(module):
    next(iter(module.graph.nodes)).prepend(sub_of(module)[0])


def raises(module):
    raise KeyError("val")


class TakesProgram:
    def __init__(self, exported_program):
        self.program = exported_program

    def __call__(self, module):
        drops_alpha(self.program.graph_module)


def negating_backend(module, example_inputs):
    return lambda *inputs: [-each for each in module(*inputs)]


def judge(subject, rules=RULES, **options):
    return examine_exported(subject, Difference(), (torch.ones(3), torch.arange(3.0)), rules, **options)


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        (drops_alpha, "value"),
        (hides_its_change, "modified-flag"),
        (leaves_stale_meta, "stale-meta"),
        (misorders, "lint"),
        (raises, "crash"),
        (TakesProgram, "value"),
        (negating_backend, "value"),
        (lambda module, example_inputs: module, ""),
        (lambda module: None, ""),
    ],
)
def test_each_fault_has_its_kind(subject, kind):
    verdict = judge(subject)
    assert (verdict.kind, verdict.skipped) == (kind, "")


def test_a_hang_and_a_dead_process_are_findings():
    def spins(module):
        while True:
            pass

    assert judge(spins, RULES._replace(timeout=0.2), isolate=True).kind == "hang"
    assert "exit status 7" in judge(lambda module: os._exit(7), isolate=True).message


def test_rounding_that_crosses_a_step_is_not_a_fault():
    class Steps(torch.nn.Module):
        def forward(self, x):
            return torch.floor(x / 41.0)

    def by_reciprocal(module):
        for node in module.graph.find_nodes(op="call_function", target=aten.div.Tensor):
            node.target, node.args = aten.mul.Tensor, (node.args[0], 1 / 41)

    x = torch.arange(1.0, 50) * 41
    assert not torch.equal(torch.floor(x / 41.0), torch.floor(x * (1 / 41)))
    verdict = examine_exported(by_reciprocal, Steps(), (x,), RULES)
    assert (verdict.kind, verdict.changed) == ("", True)


def test_a_pipeline_names_its_guilty_stage():
    job = {"dialect": "aten", "strides": False, "timeout": 30, "matched": ["aten.sub.Tensor"]}
    job |= {"seed": 0, "stop": 100, "step": 1, "seconds": None, "isolate": False}
    messages = []
    Search([lambda module: None, drops_alpha, lambda module: None], job, messages.append).run()
    assert messages[-1]["finding"]["guilty"] == "drops_alpha"
    assert messages[-1]["finding"]["operators"] == 1


def test_a_pass_is_not_blamed_for_strides_that_export_gets_wrong():
    class Rolled(torch.nn.Module):
        def forward(self, x):
            return x.roll(3, -1).clone(memory_format=torch.contiguous_format)

    def drop_clones(module):
        for node in module.graph.find_nodes(op="call_function", target=aten.clone.default):
            if node.args[0].meta["val"].stride() == node.meta["val"].stride():
                node.replace_all_uses_with(node.args[0])

    x = torch.arange(4.0).as_strided([1, 2, 1, 2], [4, 1, 4, 2])
    assert not x.roll(3, -1).is_contiguous()
    verdict = examine_exported(drop_clones, Rolled(), (x,), RULES._replace(strides=True))
    assert (verdict.kind, verdict.changed) == ("", True)

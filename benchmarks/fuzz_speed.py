"""Graphs per second of the fuzzer's direct route, beside exporting the same graphs through `to_edge`.

Each route builds a graph, runs it, applies a pass, runs it again and compares. Time is CPU time.
"""

import argparse
import logging
import time
import warnings
from collections.abc import Callable

import torch
from executorch.exir.dialects._ops import ops
from torch.fx.passes.infra.pass_base import PassResult

from kernelsight.fuzz import Graph
from kernelsight.fuzz.worker.aiming import Aim
from kernelsight.fuzz.worker.checks import Rules, Verdict, examine, examine_exported
from kernelsight.fuzz.worker.direct import direct_program

RULES = Rules("edge", strides=False, timeout=60)
LEAST_RATIO = 10


def swap_factors(graph_module: torch.fx.GraphModule) -> PassResult:
    products = graph_module.graph.find_nodes(op="call_function", target=ops.edge.aten.mul.Tensor)
    for node in products:
        node.args = node.args[::-1]
    graph_module.recompile()
    return PassResult(graph_module, bool(products))


def direct(graph: Graph) -> Verdict:
    try:
        program = direct_program(graph.to_fx(), "edge")
    except AssertionError as error:  # ExecuTorch refuses to clone a tensor of some layouts.
        return Verdict(skipped=str(error))
    return examine(swap_factors, program, graph.inputs(), RULES)


def exported(graph: Graph) -> Verdict:
    return examine_exported(swap_factors, graph.module(), graph.inputs(), RULES)


def rate(route: Callable[[Graph], Verdict], count: int) -> float:
    aim = Aim(["aten.mul.Tensor"], "edge")
    for seed in range(count, count + 3):
        route(aim.graph(seed))
    start = time.process_time()
    judged = sum(not route(aim.graph(seed)).skipped for seed in range(count))
    per_second = count / (time.process_time() - start)
    print(f"{route.__name__}: {per_second:.1f} graphs/s, {judged} of {count} judged")
    return per_second


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=35)
    graphs = parser.parse_args().graphs
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    torch.set_num_threads(1)
    ratio = rate(direct, graphs) / rate(exported, graphs)
    print(f"{ratio:.1f} times as many")
    raise SystemExit(ratio < LEAST_RATIO)

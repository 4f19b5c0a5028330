"""What a pass manager asks of the passes that it runs."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.descriptors import function_of
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.assumptions import PATH_IS_TAKEN
from kernelsight.passes.code import mentions, nodes_in
from kernelsight.passes.contracts.results import class_name, may_be_exhaustive, options_of
from kernelsight.passes.graph.history import note_at
from kernelsight.passes.graph.values import GraphModule
from kernelsight.passes.pipelines.demands import Demand, check_pass


def run_in_fx_manager(frame: Frame, each: Val, module: Val) -> None:
    """Run a pass as fx's manager does, which takes neither None nor a bare module for a result."""
    each = frame.force(each)
    if check_pass(frame, Demand("`PassManager`"), each):
        return
    if _is_checked_elsewhere(frame, each):
        return
    if type(module) is Opaque or isinstance(module, GraphModule):
        module = GraphModule(frame.user_site().note("this manager passes a GraphModule"))
    node = frame.node
    results = options_of(call_with(frame, each, module))
    frame.node = node
    source = each.cls if isinstance(each, Instance) else function_of(each)
    if source is None or (isinstance(source, Function) and source.hidden):
        return
    if all(class_name(result) and not _has_graph_module(result) for result in results):
        detail = f"fx's PassManager needs a PassResult, but `{source.name}` returns {class_name(results[0])}"
        advice = "Return `PassResult(graph_module, modified)`, or wrap the pass in `pass_result_wrapper`."
        related = note_at(source.site, "the pass is defined here")
        raise Fault("wrong-result-type", detail, advice=advice, related=related)
    if isinstance(source, Function) and any(result is None for result in results):
        _check_silent_path(frame, source)


def _check_silent_path(frame: Frame, function: Function) -> None:
    """A function that builds a result on some paths gives None on another."""
    own = next((each for each in frame.stack() if each.module is function.module), None)
    if (
        own is None
        or not isinstance(function.node, ast.FunctionDef)
        or len(nodes_in(function, ast.FunctionDef)) > 1
    ):
        return
    returns = nodes_in(function, ast.Return)
    silent: list[ast.AST] = [
        each for each in returns if each.value is None or ast.unparse(each.value) == "None"
    ]
    if not may_be_exhaustive(function.node.body):
        silent.append(function.node)
    for node in silent:
        detail = f"a path of `{function.name}` gives None, but fx's PassManager needs a PassResult"
        related = note_at(frame.user_site(), "the manager runs it here")
        own.report(Fault("missing-return", detail, PATH_IS_TAKEN, related=related), node)


def _is_checked_elsewhere(frame: Frame, each: Val) -> bool:
    """A pass of another file that builds a result. Following it again would only repeat that file's check."""
    hook = function_of(each.cls.lookup("call")) if isinstance(each, Instance) else function_of(each)
    defined = each.cls if isinstance(each, Instance) else hook
    if hook is None or defined is None or defined.module is frame.run.module:
        return False
    return mentions(hook, "PassResult", "call", "call_submodule")


def _has_graph_module(result: Val) -> bool:
    return isinstance(result, Instance) and result.has("graph_module")

"""How torch's pass classes behave. This file is interpreted in their place, and never imported."""

# ruff: noqa: B027

from abc import ABC, abstractmethod
from typing import NamedTuple

from _pass_stubs import NodeValue, absent_from_result, execute, run_in_fx_manager, unknown
from torch.fx import Graph, GraphModule, Node


class PassResult(NamedTuple):
    graph_module: GraphModule
    modified: bool

    def __getattr__(self, name):
        return absent_from_result(name)


class PassBase(ABC):
    def __call__(self, graph_module: GraphModule) -> PassResult | None:
        self.requires(graph_module)
        result = self.call(graph_module)
        self.ensures(graph_module)
        return result

    @abstractmethod
    def call(self, graph_module: GraphModule) -> PassResult | None: ...
    def requires(self, graph_module: GraphModule) -> None: ...
    def ensures(self, graph_module: GraphModule) -> None: ...


class PassManager:
    def __init__(
        self,
        passes=None,
        constraints=None,
        steps=None,
        run_checks_after_each_pass=False,
        suppress_check_failures=False,
    ):
        self.passes = passes or []
        self.constraints = constraints or []
        self.steps = steps or 1
        self.run_checks_after_each_pass = run_checks_after_each_pass
        self.suppress_check_failures = suppress_check_failures

    def add_pass(self, _pass):
        self.passes.append(_pass)

    def add_constraint(self, constraint): ...
    def add_checks(self, check): ...
    def validate_constraints(self): ...
    def solve_constraints(self): ...
    def check(self, module): ...
    def __call__(self, module):
        for each in self.passes:
            run_in_fx_manager(each, module)
        return PassResult(unknown(), unknown())


class Interpreter:
    def __init__(self, module, garbage_collect_values=True, graph=None):
        self.module = module
        self.graph = module.graph if graph is None else graph
        self.garbage_collect_values = garbage_collect_values
        self.submodules = unknown()
        self.env = unknown()
        self.name = unknown()
        self.extra_traceback = unknown()
        self.user_to_last_uses = unknown()

    def run(self, *args, initial_env=None, enable_io_processing=True):
        self.env = unknown()
        for node in self.graph.nodes:
            self.run_node(node)
        return execute(*args, self.garbage_collect_values)

    def boxed_run(self, args_list):
        return self.run(*args_list)

    def run_node(self, n: Node) -> NodeValue:
        args, kwargs = self.fetch_args_kwargs_from_env(n)
        if n.op == "call_function":
            return self.call_function(n.target, args, kwargs)
        if n.op == "call_method":
            return self.call_method(n.target, args, kwargs)
        if n.op == "call_module":
            return self.call_module(n.target, args, kwargs)
        if n.op == "placeholder":
            return self.placeholder(n.target, args, kwargs)
        if n.op == "get_attr":
            return self.get_attr(n.target, args, kwargs)
        return self.output(n.target, args, kwargs)

    def placeholder(self, target, args, kwargs) -> NodeValue:
        return unknown()

    def get_attr(self, target, args, kwargs) -> NodeValue:
        return self.fetch_attr(target)

    def call_function(self, target, args, kwargs) -> NodeValue:
        return unknown()

    def call_method(self, target, args, kwargs) -> NodeValue:
        return unknown()

    def call_module(self, target, args, kwargs) -> NodeValue:
        return unknown()

    def output(self, target, args, kwargs):
        return unknown()

    def fetch_attr(self, target):
        return unknown(self.module)

    def fetch_args_kwargs_from_env(self, n: Node):
        return self.map_nodes_to_values(n.args, n), self.map_nodes_to_values(n.kwargs, n)

    def map_nodes_to_values(self, args, n: Node):
        return unknown(self.env)


class Transformer(Interpreter):
    def __init__(self, module):
        super().__init__(module)
        self.new_graph = Graph()
        self.tracer = unknown()

    def transform(self) -> GraphModule:
        super().run()
        return GraphModule(self.module, self.new_graph)


class CustomPassBase(ABC):
    @abstractmethod
    def uuid(self): ...


class CustomGraphPass(CustomPassBase):
    @abstractmethod
    def __call__(self, graph: Graph) -> None: ...


class CustomGraphModulePass(CustomPassBase):
    @abstractmethod
    def __call__(self, gm: GraphModule) -> None: ...


class CustomInferenceAwareGraphPass(CustomGraphPass):
    @abstractmethod
    def __call__(self, graph: Graph, is_inference: bool) -> None: ...

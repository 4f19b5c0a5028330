"""ExecuTorch's pass classes, for projects that lack it. Where it is found, its own source is read instead."""

# ruff: noqa: B027

from abc import ABC, abstractmethod
from dataclasses import dataclass

from _pass_stubs import EdgeProgramManager, unknown
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.fx.passes.infra.pass_base import PassBase, PassResult


class ProxyValue:
    def __init__(self, data, proxy):
        self.data = data
        self.proxy_or_node = proxy

    def __bool__(self):
        return unknown()


class ExportPass(PassBase):
    def __init__(self):
        self.interpreter = unknown()
        self.tracer = unknown()
        self.fake_tensor_mode = unknown()
        self.node_debug_str = unknown()
        self._initialized = True

    def call(self, graph_module: GraphModule) -> PassResult:
        assert self._initialized
        return self.call_submodule(graph_module, self.inputs(graph_module))

    def call_submodule(self, graph_module: GraphModule, inputs) -> PassResult:
        self.should_preserve_symbolic_input_metadata()
        for node in graph_module.graph.nodes:
            kind, meta = unknown(self.tracer), unknown()
            if kind == "operator":
                self.call_operator(node.target, unknown(), unknown(), meta)
            elif kind == "getitem":
                self.call_getitem(unknown(), unknown(), meta)
            elif kind == "placeholder":
                self.placeholder(node.name, unknown(), meta)
            elif kind == "attribute":
                self.on_attr(unknown())
            elif kind == "symbolic":
                self.call_sym(node.target, unknown(), meta)
            elif kind == "delegate":
                self.call_delegate(unknown(), unknown(), unknown(), meta)
            elif kind == "cond":
                self.call_cond(unknown(), unknown(), unknown(), unknown(), meta)
            elif kind == "while":
                self.call_while(unknown(), unknown(), unknown(), unknown(), meta)
            elif kind == "map":
                self.call_map(unknown(), unknown(), unknown(), meta)
            elif kind == "scan":
                self.call_scan(unknown(), unknown(), unknown(), unknown(), meta)
            else:
                self.output(unknown(), meta)
        return PassResult(GraphModule(), True)

    def should_preserve_symbolic_input_metadata(self) -> bool:
        return unknown()

    def inputs(self, graph_module: GraphModule):
        return unknown()

    def on_attr(self, attr) -> None: ...
    def placeholder(self, name, arg, meta) -> ProxyValue:
        return ProxyValue(arg, unknown())

    def call_operator(self, op, args, kwargs, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_getitem(self, value, key, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_sym(self, target, args, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_delegate(self, lowered_module, args, kwargs, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_cond(self, pred, true_fn: GraphModule, false_fn: GraphModule, inputs, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_while(
        self, cond_fn: GraphModule, body_fn: GraphModule, carried_inputs, additional_inputs, meta
    ) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_map(self, f: GraphModule, mapped_args, operands, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def call_scan(self, combine_fn: GraphModule, init, xs, additional_inputs, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())

    def output(self, results, meta) -> ProxyValue:
        return ProxyValue(unknown(), unknown())


@dataclass(frozen=True)
class ExportedProgramPassResult:
    exported_program: ExportedProgram
    modified: bool


class ExportedProgramPassBase(ABC):
    def __call__(self, exported_program: ExportedProgram) -> ExportedProgramPassResult:
        self.requires(exported_program)
        result = self.call(exported_program)
        self.ensures(exported_program)
        return result

    @abstractmethod
    def call(self, exported_program: ExportedProgram) -> ExportedProgramPassResult: ...
    def requires(self, exported_program: ExportedProgram) -> None: ...
    def ensures(self, exported_program: ExportedProgram) -> None: ...


@dataclass(frozen=True)
class EdgeProgramManagerPassResult:
    edge_program_manager: EdgeProgramManager
    modified: bool


class EdgeProgramManagerPassBase(ABC):
    def __call__(self, epm: EdgeProgramManager) -> EdgeProgramManagerPassResult:
        self.requires(epm)
        result = self.call(epm)
        self.ensures(result.edge_program_manager)
        return result

    @abstractmethod
    def call(self, epm: EdgeProgramManager) -> EdgeProgramManagerPassResult: ...
    def requires(self, epm: EdgeProgramManager) -> None: ...
    def ensures(self, epm: EdgeProgramManager) -> None: ...


class ArmPass(ExportPass):
    def __init__(self, tfa_pass=False, *args, **kwargs):
        super().__init__()
        self.submodule_depth = 0
        self.is_tfa_pass = tfa_pass

    @property
    @abstractmethod
    def _passes_required_after(self): ...
    def __call__(self, graph_module: GraphModule) -> PassResult | None:
        if self.should_run_pass(graph_module):
            return super().__call__(graph_module)
        return PassResult(graph_module, False)

    def should_run_pass(self, graph_module: GraphModule) -> bool:
        return unknown()

    def call_operator(self, op, args, kwargs, meta, updated=False):
        return super().call_operator(op, args, kwargs, meta)


class ArmOpTargetedPass(ArmPass): ...


class XNNPACKPass(ExportPass):
    def __init__(self, exported_program: ExportedProgram):
        super().__init__()
        self._exported_program = exported_program

    @property
    def exported_program(self) -> ExportedProgram:
        return self._exported_program


class RemoveOrReplacePassInterface(ExportPass):
    @property
    @abstractmethod
    def targets(self): ...
    @abstractmethod
    def maybe_remove_or_replace(self, node: Node) -> bool: ...
    def call(self, graph_module: GraphModule) -> PassResult:
        changed = False
        for target in self.targets:
            for node in graph_module.graph.find_nodes(op="call_function", target=target):
                changed |= self.maybe_remove_or_replace(node)
        return super().call(graph_module) if changed else PassResult(graph_module, False)

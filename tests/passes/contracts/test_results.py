"""What hooks return, path by path."""

import textwrap

from snippets import check

IMPORTS = "import copy; from executorch.exir.pass_base import ExportPass, PassBase, PassResult\n"


def check_passes(source):
    return check(IMPORTS + textwrap.dedent(source))


def test_none_is_a_fault_only_where_a_result_was_promised():
    check_passes("""
        class Optional(PassBase):
            def call(self, gm):
                gm.recompile()

        class InPlace(ExportPass):
            def call(self, gm) -> None:
                gm.recompile()

        class Bare(ExportPass):
            def call(self, gm) -> PassResult:
                for node in gm.graph.nodes:
                    if node.kwargs:
                        return  # warning: [missing-return]
                return PassResult(gm, False)
    """)


def test_a_final_chain_of_cases_may_be_exhaustive():
    check_passes("""
        class Chain(ExportPass):
            def call_operator(self, op, args, kwargs, meta):
                if len(args) == 1:
                    return args[0]
                elif len(args) == 2:
                    return args[1]

        class OneCase(ExportPass):
            def call_operator(self, op, args, kwargs, meta):  # warning: [missing-return]
                if len(args) == 1:
                    return args[0]

        class Raises(ExportPass):
            def call_operator(self, op, args, kwargs, meta):
                if len(args) == 1:
                    return args[0]
                raise ValueError(op)
    """)


def test_results_are_followed_through_helpers():
    check_passes("""
        def finish(graph):
            return PassResult(graph, True)

        class Wrong(PassBase):
            def call(self, gm):
                return finish(gm.graph)  # error: [wrong-result-type]

        class Right(PassBase):
            def call(self, gm):
                return finish(gm)

        class FlagOnly(PassBase):
            def call(self, gm):
                return len(gm.graph.nodes) > 3  # error: [wrong-result-type]
    """)


def test_a_guarded_attribute_is_no_mismatch():
    check_passes("""
        class Either(PassBase):
            def call(self, gm):
                if isinstance(gm, torch.export.ExportedProgram):
                    gm = gm.graph_module
                if hasattr(gm, "graph_signature"):
                    print(gm.graph_signature)
                getattr(gm, "graph_module", gm)
                gm.graph_module  # warning: [pass-level-mismatch]
    """)


def test_wrong_flags():
    found = check_passes("""
        def bypass(node):
            node.replace_all_uses_with(node.args[0])
            return True

        def never_set(gm: torch.fx.GraphModule):
            for node in gm.graph.nodes:
                if node.kwargs:
                    bypass(node)
            return PassResult(gm, False)  # warning: [modified-flag]

        def overwritten(gm: torch.fx.GraphModule):
            changed = False
            for node in gm.graph.nodes:
                changed = bypass(node)  # warning: [modified-flag]
            return PassResult(gm, modified=changed)
    """)
    assert [note.message for note in found[0].related] == ["the graph is edited here"]


def test_right_flags():
    check_passes("""
        def bypass(node):
            if not node.kwargs:
                return False
            node.replace_all_uses_with(node.args[0])
            return True

        def accumulated(gm: torch.fx.GraphModule):
            changed = False
            for node in gm.graph.nodes:
                changed = bypass(node) or changed
            return PassResult(gm, changed)

        def first_only(gm: torch.fx.GraphModule):
            for node in gm.graph.nodes:
                if bypass(node):
                    return PassResult(gm, True)
            return PassResult(gm, False)

        def counted(gm: torch.fx.GraphModule):
            count = 0
            for node in gm.graph.nodes:
                if node.kwargs:
                    node.kwargs = {}
                    count += 1
            if count == 0:
                return PassResult(gm, False)
            return PassResult(gm, True)

        def abandoned(gm: torch.fx.GraphModule):
            trial = gm.graph.call_function(torch.relu)
            trial.args = ()
            gm.graph.erase_node(trial)
            return PassResult(gm, False)

        def on_a_copy(gm: torch.fx.GraphModule):
            trial = copy.deepcopy(gm)
            for node in trial.graph.nodes:
                node.kwargs = {}
            return PassResult(gm, False)
    """)


def test_state_may_have_been_set_since_construction():
    check_passes("""
        class Configured(PassBase):
            def __init__(self):
                self.program = None

            def call(self, gm):
                assert self.program is not None
                return gm, True  # error: [wrong-result-type]
    """)

"""Cost reports. Expected figures are worked out by hand, or come from torch."""

from pathlib import Path

import pytest

from kernelsight import Workspace
from kernelsight.cost.numbers import number
from kernelsight.results import UsageError
from snippets import write_project
from tensors.nn.oracle import analysed, model_file, one_call, real

EXAMPLE = Path(__file__).parents[2] / "examples" / "model.py"

STACK = """
    class Stack(nn.Module):
        def __init__(self, width, depth=3):
            super().__init__()
            self.layers = nn.Sequential(*[nn.Linear(width, width, bias=False) for _ in range(depth)])
            self.head = nn.Linear(width, 1, bias=False)

        def forward(self, x):
            B, _ = x.shape
            return self.head(self.layers(x))
    """


@pytest.fixture
def cost(tmp_path):
    def only_report(source, name=None, **request):
        (report,) = Workspace(tmp_path).cost(write_project(tmp_path, source), name, **request)
        return report

    return only_report


def test_every_figure_of_one_linear_layer():
    report, _ = analysed(
        model_file(
            """
            class Model(nn.Module):
                def __init__(self):
                    super().__init__()
                    self.linear = nn.Linear(1024, 10)

                def forward(self, x):
                    return self.linear(x)
            """,
            inputs="torch.randn(16, 1024)",
        )
    )
    parameters = 1024 * 10 + 10
    touched = 4 * (16 * 1024 + parameters + 16 * 10)
    assert report["outputs"] == [{"shape": [16, 10], "dtype": "float32"}]
    assert (report["matmul_flops"], report["other_flops"]) == (2 * 16 * 1024 * 10, 16 * 10)
    assert (report["bytes_moved"], report["peak_bytes"], report["parameters"]) == (
        touched,
        touched,
        parameters,
    )
    assert (report["ops"], report["dialects"], report["uncosted"]) == ({"linear": 1}, {"torch": 1}, [])


def test_the_example_block_equals_torch():
    source = EXAMPLE.read_text() + model_file("Model = Block", "4, 8", "torch.ones(2, 7, 32)")
    expected = real(source)
    workspace = Workspace(EXAMPLE.parent)
    sizes = {"B": 2, "T": 7, "heads": 4, "head_dim": 8}
    for request in ({"sizes": sizes}, {"call": "Block(4, 8)", "inputs": ["x: float32[2, 7, 32]"]}):
        report = workspace.cost(EXAMPLE, "Block", **request)[0].to_json()
        assert report["outputs"][0]["shape"] == [2, 7, 32]
        for key in ("matmul_flops", "parameters", "uncosted"):
            assert report[key] == expected[key]
    formulas = workspace.cost(EXAMPLE, "Block")[0].to_json()
    assert eval(formulas["matmul_flops"], sizes) == expected["matmul_flops"]
    assert eval(formulas["parameters"], sizes) == expected["parameters"]


def test_a_symbolic_depth_multiplies_the_cost(cost):
    report = cost(STACK.replace("depth=3", "depth")).to_json()
    sizes = {"B": 5, "width": 7, "depth": 11}
    assert eval(report["matmul_flops"], sizes) == 2 * 5 * 7 * (11 * 7 + 1)
    assert eval(report["parameters"], sizes) == 11 * 7 * 7 + 7


def test_submodules_add_up_and_like_ones_share_a_line(cost):
    report = cost(STACK, sizes={"B": 2, "width": 10})
    layers, head = report.to_json()["submodules"]
    assert (layers["name"], layers["matmul_flops"], head["matmul_flops"]) == ("layers", 3 * 400, 40)
    assert [part["matmul_flops"] for part in layers["submodules"]] == [400] * 3
    (line,) = [line for line in report.to_text().split("\n") if "0 to 2: Linear" in line]
    assert line.split()[6:8] == ["1,200", "97%"]


def test_peak_memory_frees_what_is_dead_and_ignores_views(cost):
    source = """
        def chain(x):
            for _ in range(5):
                x = x.exp().view(-1)
            return x
        """
    assert cost(source, inputs=["x: float16[10, 10]"]).to_json()["peak_bytes"] == 3 * 200


def test_an_unknown_call_makes_every_figure_a_lower_bound(cost):
    source = """
        import pennylane

        def hybrid(x, w):
            return pennylane.apply(x @ w)
        """
    report = cost(source, inputs=["x: [4, 8]", "w: [8, 2]"])
    assert report.to_json()["uncosted"] == ["pennylane.apply"]
    assert report.to_json()["dialects"] == {"torch": 1, "pennylane": 1}
    assert "at least 128" in report.to_text()


def test_a_layer_that_is_not_known_is_named_as_the_user_wrote_it(cost):
    source = STACK.replace("nn.Linear(width, width, bias=False)", "nn.CrossMapLRN2d(2)")
    assert cost(source, call="Stack(4)", inputs=["x: [3, 4]"]).to_json()["uncosted"][0] == "self.layers"


def test_a_model_that_cannot_be_built_is_said(cost):
    report = cost("from elsewhere import build", call="build()", inputs=["x: [3, 4]"])
    assert "could not be followed" in report.to_json()["uncosted"][0]


def test_a_branch_on_data_counts_its_dearer_side(cost):
    source = """
        def gated(x, w):
            if x.sum() > 0:
                return x @ w
            return x
        """
    assert "at most 512" in cost(source, inputs=["x: [4, 8]", "w: [8, 8]"]).to_text()


@pytest.mark.parametrize(("queries", "keys"), [(6, 6), (4, 9), (9, 4)])
def test_causal_attention_has_both_figures(queries, keys):
    tensors = ", ".join(f"torch.ones(2, 3, {length}, 8)" for length in (queries, keys, keys))
    source = one_call("F.scaled_dot_product_attention", f"{tensors}, is_causal=True")
    report, _ = analysed(source)
    kept = sum(key <= query for query in range(queries) for key in range(keys))
    assert report["matmul_flops"] == real(source)["matmul_flops"]
    assert report["causal_matmul_flops"] * queries * keys == report["matmul_flops"] * kept


def test_a_call_in_the_file_gives_the_sizes(cost):
    source = STACK + "\n    Stack(6, 2)(torch.ones(3, 6))\n"
    assert cost(source).to_json()["matmul_flops"] == 2 * 3 * 6 * (2 * 6 + 1)


def test_inputs_that_do_not_fit_are_said(cost):
    report = cost(STACK, call="Stack(6)", inputs=["x: [3, 5]"]).to_json()
    assert report["uncosted"]
    assert "5 is not 6" in report["warnings"][0]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"inputs": ["y: [3, 5]"]}, "no parameter 'y'"),
        ({"inputs": ["x: float33[3]"]}, "not a dtype"),
        ({"inputs": ["x [3]"]}, "not a name and a value"),
        ({"inputs": ["x: [3 // 0]"]}, "not a size"),
        ({"call": "Stak(6)"}, "does not define"),
        ({"call": "Stack(6"}, "not a Python expression"),
    ],
)
def test_bad_requests_name_their_cause(cost, request_, cause):
    with pytest.raises(UsageError, match=cause):
        cost(STACK, "Stack", **request_)


@pytest.mark.parametrize(
    ("value", "text"), [(9_999, "9,999"), (10_000, "10.0 k"), (999_600, "1.00 M"), (2 * 4096**3, "137 G")]
)
def test_numbers_have_three_digits(value, text):
    assert number(value) == text

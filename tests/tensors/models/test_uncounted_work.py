"""Where torch's counter is no oracle, or we must say that something is not known."""

import pytest

from tensors.nn.oracle import IMPORTS, analysed, one_call, real

FAKE_ONLY = """
torch.library.define("single_file::halve", "(Tensor x) -> Tensor")

@torch.library.register_fake("single_file::halve")
def _(x):
    return x.new_empty(x.shape[0], x.shape[1] // 2)

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 2)

    def forward(self, x):
        return self.fc(torch.ops.single_file.halve(x))

def get_inputs():
    return [torch.rand(5, 6)]

def get_init_inputs():
    return []
"""


def test_fake_implementation_gives_shapes_and_the_operator_stays_uncosted():
    report, diagnostics = analysed(IMPORTS + FAKE_ONLY)
    expected = real(IMPORTS + FAKE_ONLY) | {"uncosted": ["torch.ops.single_file.halve"]}
    assert ({key: report[key] for key in expected}, diagnostics) == (expected, [])


def test_matrix_times_vector_counts_although_torch_does_not_count_it():
    source = one_call("torch.matmul", "torch.rand(6, 10), torch.rand(10)")
    assert (real(source)["matmul_flops"], analysed(source)[0]["matmul_flops"]) == (0, 2 * 6 * 10)


@pytest.mark.parametrize(
    "change",
    ["n.add_(1)", "n[1:].zero_()", "n.__setitem__(0, 5)", "torch.add(n, n, out=n)", "n.numpy().fill(1)"],
)
def test_items_of_a_vector_are_forgotten_when_it_changes(change):
    layer = f"lambda n: [{change}, torch.zeros(n.sum().item())][1]"
    (output,) = analysed(one_call(layer, "torch.tensor([2, 3])"))[0]["outputs"]
    assert type(output["shape"][0]) is not int


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
@pytest.mark.parametrize("arguments", ["4, 4", "3, 7, 2", "7, 3, -2", "5, 5, 9"])
def test_triangle_indices_have_a_known_length(name, arguments):
    source = one_call(f"torch.{name}", arguments)
    assert analysed(source)[0]["outputs"] == real(source, "cpu")["outputs"]


@pytest.mark.parametrize("options", ["", "hop_length=50, center=False"])
def test_a_spectrogram_has_a_shape_and_its_flops_are_named_as_missing(options):
    source = one_call("torch.stft", f"torch.rand(2, 1000), 255, return_complex=True, {options}")
    report, _ = analysed(source)
    assert (report["outputs"], report["uncosted"]) == (real(source, "cpu")["outputs"], ["torch.stft (FLOPs)"])


def test_a_numpy_table_of_nested_lists_has_a_shape():
    table = "np.array([[p / 2**j for j in range(4)] for p in range(6)])"
    source = "import numpy as np\n" + one_call("torch.FloatTensor", table)
    assert analysed(source)[0]["outputs"] == real(source, "cpu")["outputs"]


@pytest.mark.parametrize(
    ("name", "arguments", "flops"),
    [
        ("fft", "torch.rand(3, 16)", 5 * 48 * 4),
        ("rfft2", "torch.rand(3, 4, 8)", 5 * 96 * 5 // 2),
        ("irfft", "torch.rand(3, 9, dtype=torch.cfloat)", 5 * 48 * 4 // 2),
    ],
)
def test_a_fourier_transform_of_known_length_costs_n_log_n(name, arguments, flops):
    layer = f"torch.fft.{name}"
    report, _ = analysed(one_call(layer, arguments))
    making_the_input = analysed(one_call("nn.Identity()", arguments))[0]["other_flops"]
    assert (report["other_flops"] - making_the_input, report["uncosted"]) == (flops, [])

"""Autocast, default dtypes, `.data` and memory formats: each result is compared with torch's own."""

import textwrap
import warnings

import pytest
import torch

from snippets import PRELUDE, check

OPERANDS = """
x, half, wide = torch.ones(4, 4), torch.ones(4, 4).bfloat16(), torch.ones(4, 4).double()
image, labels = torch.ones(2, 4, 6, 6), torch.zeros(4).long()
"""
BFLOAT = 'with torch.autocast("cpu"):\n    '
EXPRESSIONS = """x @ x; x @ half; wide @ wide; x + half; half.exp(); half.softmax(0); half.sum(0)
    half.prod(0)
    nn.Linear(4, 2)(x); nn.Conv2d(4, 2, 3)(image); nn.ConvTranspose2d(4, 2, 3)(image)
    torch.addmm(x, x, half)
    torch.bmm(x[None], half[None]); F.scaled_dot_product_attention(x[None], half[None], x[None])
    x.mv(x[0])
    F.mse_loss(half, half); F.cross_entropy(half, labels); torch.cat([x, half]); torch.cdist(half, half)
    F.avg_pool3d(image.bfloat16(), 1); F.avg_pool2d(image.bfloat16(), 1); torch.fft.rfft(half); half.trace()
    torch.mm(x, x, out=x.clone()); x.clone().addmm_(x, x); labels[None] @ labels; nn.PReLU()(x)"""
CASES = [
    *(f"{BFLOAT}y = {each.strip()}" for each in EXPRESSIONS.replace("\n", ";").split(";")),
    f"{BFLOAT}pass\ny = x @ x",
    f'{BFLOAT}with torch.autocast("cpu", enabled=False):\n        y = x @ x',
    f'{BFLOAT}with torch.autocast("cpu", enabled=False):\n        pass\n    y = x @ x',
    f'{BFLOAT}with torch.autocast("cuda", enabled=False):\n        y = x @ x',
    'with torch.autocast("cpu", torch.float16), torch.amp.autocast(device_type="cpu"):\n    y = x @ x',
    'with torch.autocast("cpu", torch.float32):\n    y = x @ x',
    'with torch.autocast("cuda"):\n    y = x.to("cpu") @ x',
    "with torch.cpu.amp.autocast():\n    y = x @ x",
    '@torch.no_grad()\n@torch.autocast("cpu")\ndef f():\n    return x @ half\ny = f()',
    '@torch.autocast("cpu")\ndef f():\n    return x @ half\nf()\ny = x @ x',
    *(
        f"torch.set_default_dtype(torch.float64)\ny = {each}"
        for each in (
            "torch.ones(2)",
            "torch.tensor([1.0])",
            "torch.full((2,), 0.5)",
            "torch.arange(2.0)",
            "torch.Tensor(2)",
            "labels / 2",
            "labels * 0.5",
            "x * 0.5",
            "nn.Linear(4, 2)(wide)",
            "nn.Parameter(x)",
        )
    ),
    "torch.set_default_tensor_type(torch.DoubleTensor)\ny = torch.eye(2)",
    'torch.set_default_tensor_type("torch.DoubleTensor")\ny = torch.eye(2)',
    "old = torch.get_default_dtype()\ntorch.set_default_dtype(torch.half)\n"
    "torch.set_default_dtype(old)\ny = torch.eye(2)",
    "net = nn.Linear(4, 2, bias=False)\nnet.weight.data = net.weight.data.double()\ny = net(wide)",
    "y = image.to(memory_format=torch.channels_last).stride(2)",
    "y = torch.empty(2, 3, 4, 5, 6, memory_format=torch.channels_last_3d).stride(2)",
    "y = nn.Conv2d(4, 8, 3).to(memory_format=torch.channels_last)(image).stride(3)",
    "y = nn.Conv2d(4, 8, 3)(image.contiguous(memory_format=torch.channels_last)).relu().stride(3)",
]


def in_torch(source):
    names = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(f"{PRELUDE}\n{source}", names)
    finally:
        torch.set_default_dtype(torch.float32)
    y = names["y"]
    return f"{str(y.dtype).removeprefix('torch.')}{list(y.shape)}" if torch.is_tensor(y) else y


@pytest.mark.parametrize("case", CASES)
def test_a_result_is_torchs(case):
    check(f"{OPERANDS}{case}  # revealed: {in_torch(OPERANDS + case)}")


def test_types_must_agree_again_once_autocast_is_left():
    check("""
        @torch.autocast("cpu")
        def mixed():
            y = torch.ones(2, 2) @ torch.ones(2, 2).bfloat16()  # revealed: bfloat16[2, 2]

        def main():
            with torch.autocast("cpu"):
                y = torch.ones(2, 2) @ torch.ones(2, 2)
                y @ torch.ones(2, 2).double()  # warning: [dtype-mismatch]
            y @ torch.ones(2, 2)  # warning: [dtype-mismatch]
    """)


def test_cuda_follows_the_lists_in_torchs_header():
    check("""
        x = torch.ones(2, 2, device="cuda")
        with torch.cuda.amp.autocast():
            y = x @ x  # revealed: float16[2, 2]
            z = y.softmax(0)  # revealed: float32[2, 2]
    """)


@pytest.mark.parametrize(
    "region",
    [
        'with torch.autocast("cpu", enabled=given):',
        'with torch.autocast("cpu", dtype=given):',
        "with torch.autocast(given):",
        'with torch.autocast("cuda"):',
        'with given.enter(torch.autocast("cpu")):',
        'with (torch.autocast("cpu") if given else torch.no_grad()):',
    ],
)
def test_an_unknown_state_gives_an_unknown_type(region):
    check(f"""
        def f(given):
            {region}
                y = torch.ones(2, 2) @ torch.ones(2, 2).bfloat16()  # revealed: [2, 2]
    """)


@pytest.mark.parametrize(
    ("setting", "dtype"),
    [
        ("torch.set_default_dtype(torch.bfloat16)", "bfloat16"),
        ("KIND = torch.float64\ntorch.set_default_dtype(KIND)", "float64"),
        ("if hidden_library.flag:\n    torch.set_default_dtype(torch.bfloat16)", ""),
        ("def set_up():\n    torch.set_default_dtype(torch.bfloat16)", ""),
    ],
)
def test_functions_see_the_default_that_their_file_sets(setting, dtype):
    body = f"""
        TABLE = torch.ones(3)
        def f():
            made = torch.ones(2)  # revealed: {dtype}[2]
            table = TABLE  # revealed: {dtype}[3]
    """
    check(setting + textwrap.dedent(body))


def test_a_loop_that_converts_parameters_changes_what_the_layer_takes():
    check("""
        def main():
            net, x = nn.Linear(8, 4), torch.ones(2, 8).double()
            net(x)  # warning: [dtype-mismatch]
            for p in net.parameters():
                p.data = p.data.double()
            y = net(x)  # revealed: float64[2, 4]
    """)


def test_a_channels_last_result_has_other_views():
    check("""
        y = nn.Conv2d(4, 8, 3).to(memory_format=torch.channels_last)(torch.ones(2, 4, 6, 6))
        rows = y.permute(0, 2, 3, 1).view(-1, 8)  # revealed: float32[32, 8]
        y.view(2, -1)  # error: [view-not-contiguous]
    """)


@pytest.mark.parametrize(
    "conversion", ["net.apply(widen)", "net._apply(lambda t: t.double())", "net.type(torch.DoubleTensor)"]
)
def test_other_ways_to_convert_a_model(conversion):
    source = f"""
def widen(layer):
    if isinstance(layer, nn.Linear):
        layer.weight.data = layer.weight.data.double()

net = nn.Sequential(nn.Linear(8, 4, bias=False))
{conversion}
y = net(torch.ones(2, 8).double())"""
    check(f"{source}  # revealed: {in_torch(source)}")

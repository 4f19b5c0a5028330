"""Subscripts, layouts and FLOPs on random operands, against torch itself."""

import random

import einops
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from kernelsight.interpreter.core.signals import Fault
from tensors.oracle import Trial


def random_tensor(chance):
    """A tensor that is as likely as not to be permuted, sliced or expanded."""
    tensor = torch.zeros([chance.choice((1, 2, 3, 4, 6)) for _ in range(chance.randint(1, 4))])
    if chance.random() < 0.5:
        tensor = tensor.permute(chance.sample(range(tensor.dim()), tensor.dim()))
    if chance.random() < 0.3:
        tensor = tensor[..., ::2]
    return tensor.expand(2, *tensor.shape) if chance.random() < 0.2 else tensor


def agrees(name, real_function, *positional, **keywords):
    """Asserts that the rule accepts what torch accepts, and gives the same. Says what came of it."""
    trial = Trial()
    ours = trial.apply(name, positional, keywords)
    rejected = isinstance(ours, Fault) or bool(trial.frame.run.diagnostics)
    try:
        real = real_function(*positional, **keywords)
    except (RuntimeError, IndexError, einops.EinopsError):
        return "rejected" if rejected else "missed"
    assert not rejected
    return "answered" if trial.compare(ours, real) else "unknown"


def test_subscripts():
    chance = random.Random(0)
    parts = [0, 1, -1, 5, None, slice(None), slice(1, None), slice(None, -1), slice(1, 9, 2), slice(-9, 2)]
    parts += [torch.zeros(3, dtype=torch.long), torch.zeros(2, 1, dtype=torch.long), [0, 0, 0]]
    outcomes = []
    for _ in range(1500):
        index = chance.choices(parts, k=chance.randint(1, 4))
        if chance.random() < 0.4:
            index.insert(chance.randint(0, len(index)), ...)
        arguments = random_tensor(chance), tuple(index)
        outcomes.append(agrees("torch.Tensor.__getitem__", torch.Tensor.__getitem__, *arguments))
    assert set(outcomes) == {"answered", "rejected"}


@pytest.mark.parametrize("method", ["view", "reshape"])
def test_a_view_is_refused_exactly_when_torch_refuses_it(method):
    chance = random.Random(1)
    outcomes = []
    for _ in range(1500):
        shape = [chance.choice((1, 2, 3, 4, 6)) for _ in range(chance.randint(0, 2))]
        shape.insert(chance.randint(0, len(shape)), -1)
        outcomes.append(
            agrees(f"torch.Tensor.{method}", getattr(torch.Tensor, method), random_tensor(chance), *shape)
        )
    assert set(outcomes) == {"answered", "rejected"}


@pytest.mark.parametrize("name", ["add", "mul", "eq", "matmul"])
def test_broadcasting_and_the_layout_of_its_result(name):
    chance = random.Random(2)
    pairs = [(random_tensor(chance), random_tensor(chance)) for _ in range(800)]
    assert {agrees(f"torch.{name}", getattr(torch, name), *pair) for pair in pairs} == {
        "answered",
        "rejected",
    }


def test_type_promotion():
    types = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64, torch.float16, torch.bfloat16]
    types += [torch.float32, torch.float64, torch.complex64, torch.complex128]
    tensors = [torch.ones(shape, dtype=dtype) for dtype in types for shape in ((), (2,))]
    for left in tensors:
        for right in (*tensors, True, 2, 2.5):
            assert agrees("torch.mul", torch.mul, left, right) == "answered"


@pytest.mark.parametrize(
    ("name", "pattern", "sizes", "outcome"),
    [
        ("rearrange", "b t (h d) -> b h t d", {"h": 4}, "answered"),
        ("rearrange", "b t c -> (t b) 1 c", {}, "answered"),
        ("rearrange", "... (h d) -> h (...) d", {"d": 3}, "answered"),
        ("rearrange", "b ... -> ... b ()", {}, "answered"),
        ("repeat", "b t c -> b (t r) c 2", {"r": 3}, "answered"),
        ("reduce", "b t (c 2) -> b c", {"reduction": "mean"}, "answered"),
        ("rearrange", "b t (h d) -> b h t d", {"h": 5}, "rejected"),
        ("rearrange", "b c -> c b", {}, "rejected"),
    ],
)
def test_einops(name, pattern, sizes, outcome):
    assert agrees(f"einops.{name}", getattr(einops, name), torch.zeros(2, 5, 12), pattern, **sizes) == outcome


@pytest.mark.parametrize("knowledge", ["concrete", "symbolic"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("matmul", [(2, 3, 5, 7), (7, 11)]),
        ("matmul", [(2, 1, 5, 7), (3, 7, 11)]),
        ("bmm", [(2, 5, 7), (2, 7, 11)]),
        ("addmm", [(11,), (5, 7), (7, 11)]),
        ("baddbmm", [(2, 5, 11), (2, 5, 7), (2, 7, 11)]),
        ("tensordot", [(2, 5, 7), (5, 7, 11)]),
        ("einsum", ["bhqd,bhkd->bhqk", (2, 3, 5, 7), (2, 3, 11, 7)]),
        ("einsum", ["...d,de", (2, 3, 7), (7, 11)]),
        ("einsum", ["bi,bj->bij", (2, 3), (2, 5)]),
        ("einsum", ["abc,cd->d", (2, 3, 7), (7, 11)]),
    ],
)
def test_matmul_flops_equal_those_of_the_flop_counter(name, arguments, knowledge):
    operands = [torch.zeros(each) if isinstance(each, tuple) else each for each in arguments]
    with FlopCounterMode(display=False) as counter:
        real = getattr(torch, name)(*operands)
    trial = Trial(knowledge)
    assert trial.compare(trial.apply(f"torch.{name}", operands, {}), real)
    assert trial.matmul_flops() == counter.get_total_flops()


def test_an_expanded_operand_is_read_once():
    trial = Trial()
    trial.apply("torch.add", [torch.zeros(8, 16), torch.zeros(16, dtype=torch.float16).expand(8, 16)], {})
    (work,) = trial.frame.run.trace
    assert (work.other_flops, work.bytes_moved) == (8 * 16, 8 * 16 * 4 + 16 * 2 + 8 * 16 * 4)

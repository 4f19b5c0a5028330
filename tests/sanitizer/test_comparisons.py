"""Right code passes a comparison however it rounds, and wrong code does not. The subjects are plain torch."""

import pytest
import torch
import torch.nn.functional as F

from kernelsight.sanitizer import comparing
from kernelsight.sanitizer.gradients import FiniteDifferences
from kernelsight.sanitizer.reference import AgainstReference
from kernelsight.sanitizer.running import verdict_on


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def verdict(subject, reference, *args, **kwargs):
    watcher = AgainstReference(reference=reference) if reference else FiniteDifferences()
    return verdict_on(watcher, [lambda _: comparing.tested(subject)(*args, **kwargs)])


def summed(x, dtype):
    total = torch.zeros(x.shape[1:], dtype=dtype)
    for row in x.numpy():
        total.numpy()[...] += row
    return total.to(x.dtype)


def with_slope(forward, slope):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, dy):
            return dy * slope(*ctx.saved_tensors)

    return Function.apply


def test_a_long_sum_passes_unless_its_accumulator_is_half():
    x = (3.4 + drawn(600, 4) / 50).half()
    assert verdict(lambda x: summed(x, torch.float32), lambda x: x.float().sum(0), x)[0] == 0
    assert verdict(lambda x: summed(x, torch.float16), lambda x: x.float().sum(0), x)[0] == 1


def test_cancellation_is_allowed_for():
    x = torch.cat([1e4 * drawn(500, 4), -1e4 * drawn(500, 4)])
    assert summed(x, torch.float32).abs().max() > 0.01
    assert verdict(lambda x: summed(x, torch.float32), lambda x: x.sum(0), x)[0] == 0


@pytest.mark.parametrize(("value", "shown"), [(2.01, "2.01"), (torch.nan, "nan"), (torch.inf, "inf")])
def test_one_wrong_element_is_named(value, shown):
    def subject(x):
        y = 2 * x
        y[7, 3] = value
        return x.clone(), y

    status, why = verdict(subject, lambda x: (x, x + x), torch.ones(50, 50))
    assert status == 1
    assert why.startswith(f"result 1 at [7, 3] is {shown}, but the reference gives 2, and rounding allows")


def test_an_overflow_of_the_type_is_right():
    x = torch.full((3,), 300.0).half()
    assert verdict(lambda x: x * x, lambda x: x.float().square(), x)[0] == 0
    assert verdict(lambda x: x * x / 300, lambda x: x.float().square() / 300, x)[0] == 1


def test_counts_and_shapes_are_compared():
    assert "the number of results is 2" in verdict(lambda x: (x, x), lambda x: x, drawn(3))[1]
    assert "has shape [3, 1]" in verdict(lambda x: x[:, None], lambda x: x, drawn(3))[1]


def test_an_argument_that_the_reference_changes_is_compared():
    def double(x):
        x.mul_(2)

    assert verdict(lambda x: x.add_(x).tolist(), double, drawn(3))[0] == 0
    assert verdict(lambda x: None, double, drawn(3))[1].startswith("`x` after the call")
    assert verdict(lambda x: 2 * x, lambda x: x.float().mul_(2), drawn(3))[0] == 0


def test_arguments_go_by_name_and_then_by_position():
    def subject(x, y, scale=2, block=16):
        return x - scale * y

    assert verdict(subject, lambda y, a, scale=5: a - scale * y, drawn(3), drawn(3) + 1)[0] == 0
    assert verdict(subject, lambda y, a: y - 2 * a, drawn(3), drawn(3) + 1)[0] == 1
    assert verdict(subject, lambda x, y: x - 2 * y, drawn(3), drawn(3), scale=3)[0] == 2


def test_an_input_that_the_reference_refuses_is_skipped():
    status, why = verdict(lambda x: x, lambda x: x.view(2, 2), drawn(3))
    assert status == 2
    assert why.startswith("the reference refuses the call, with RuntimeError")


@pytest.mark.parametrize(("sign", "status"), [(1, 0), (-1, 1)])
def test_a_module_is_built_like_the_subject_and_gets_its_weights(sign, status):
    class Dense(torch.nn.Module):
        def __init__(self, inner, outer):
            super().__init__()
            self.w, self.b = torch.nn.Parameter(drawn(outer, inner)), torch.nn.Parameter(drawn(outer))

        def forward(self, x):
            return x @ self.w.T + with_slope(torch.clone, lambda _: sign)(self.b)

    def call(tensor):
        return comparing.tested(comparing.tested(Dense)(3, 4))(
            tensor((2, 3), torch.float32, requires_grad=True)
        )

    found, why = verdict_on(AgainstReference(reference=torch.nn.Linear), [call])
    assert (found, why.startswith("the gradient of `self.b`")) == (status, bool(status))


@pytest.mark.parametrize("reference", [lambda x: F.relu(x), None], ids=["reference", "finite differences"])
@pytest.mark.parametrize(
    ("slope", "status"),
    [(lambda x: x > 0, 0), (lambda x: x >= 0, 0), (lambda x: 1.1 * (x > 0), 1), (torch.ones_like, 1)],
)
def test_either_side_of_a_kink_is_right(reference, slope, status):
    x = torch.cat([drawn(12), torch.zeros(4)]).requires_grad_()
    found, why = verdict(with_slope(F.relu, slope), reference, x)
    assert (found, why.startswith("the gradient of `x` at")) == (status, bool(status))


def test_a_gradient_passed_straight_through_rounding_is_left_alone():
    x = drawn(40).requires_grad_()
    assert verdict(with_slope(torch.round, torch.ones_like), None, x)[0] == 0
    assert verdict(with_slope(torch.sin, torch.ones_like), None, x)[0] == 1

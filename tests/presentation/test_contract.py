"""The hover on a launcher or a kernel says what it assumes, and when it is proved in bounds."""

import pytest

from kernelsight import Workspace
from kernelsight.presentation.contract import PROVED
from snippets import write_project

SOURCE = """
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, {mask}), mask=at < n)

def launch(x: torch.Tensor):
    {guard}
    out = torch.empty_like(x)
    double[(triton.cdiv(x.numel(), 64),)](x, out, x.numel(), BLOCK=64)
    return out
"""
PLACES = {"kernel": (3, 5), "launcher": (7, 5), "launch": (10, 5)}


def hover(folder, place, guard="pass", mask="mask=at < n"):
    path = write_project(folder, SOURCE.format(guard=guard, mask=mask))
    return Workspace(folder, editor=True).hover(path, *PLACES[place]).markdown


@pytest.mark.parametrize("place", PLACES)
def test_an_unstated_precondition_is_listed_until_it_is_met(place, tmp_path):
    text = hover(tmp_path, place)
    assert "Assumes: " in text and "contiguous" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "Assumes" not in hover(tmp_path, place, guard="x = x.contiguous()")


def test_bounds_are_proved_only_if_every_access_stays_inside(tmp_path):
    assert PROVED in hover(tmp_path, "launcher", guard="x = x.contiguous()")
    assert PROVED not in hover(tmp_path, "launcher", guard="x = x.contiguous()", mask="mask=at <= n")


def test_bounds_are_not_proved_if_a_pointer_goes_to_code_that_was_not_read(tmp_path):
    source = SOURCE.format(guard="x = x.contiguous()", mask="mask=at < n")
    source = source.replace("    tl.store(", "    vendor.prefetch(x + at); tl.store(") + "import vendor\n"
    path = write_project(tmp_path, source)
    assert PROVED not in Workspace(tmp_path, editor=True).hover(path, *PLACES["launcher"]).markdown

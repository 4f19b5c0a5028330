"""Layers under other options than their defaults. Each finding's script is run under torch."""

import runpy

import pytest

from kernelsight import Workspace
from snippets import check, write_project

HEAD = "import torch\nfrom torch import nn\n"
MARK = "  # warning: [{}]"
LAYER = """
class Layer(nn.Module):
    def __init__(self, wide=False, gated=False, pool="mean"):
        super().__init__()
        {built}
        self.wide = wide
        self.gated = gated
        self.pool = pool
        self.first = nn.Linear(8, 16)
        self.last = nn.Linear(16, 4)

    def forward(self, x):
        y = self.first(x)
        if {test}:
            return self.last({operand}){mark}
        return y
"""
HEADS = """
class Layer(nn.Module):
    def __init__(self, heads=8, kv_heads=None, slots=0):
        super().__init__()
        self.kv_heads = heads if kv_heads is None else kv_heads
        self.slots = slots
        self.keys = nn.Linear(32, self.kv_heads * 4)
        self.memory = nn.Parameter(torch.zeros(1, slots, {count}, 4)){mark}

    def forward(self, x):
        batch, steps, _ = x.shape
        keys = self.keys(x).view(batch, steps, self.kv_heads, 4)
        if self.slots > 0:
            keys = torch.cat([self.memory.expand(batch, -1, -1, -1), keys], dim=1)
        return keys
"""
IMAGES = """
def to_2tuple(size):
    return size if isinstance(size, tuple) else (size, size)

class Layer(nn.Module):
    def __init__(self, img_size=8):
        super().__init__()
        self.rows, self.columns = to_2tuple(img_size)
        self.table = nn.Parameter(torch.zeros(self.rows * self.columns))

    def forward(self, x):
        return x.sum() + self.table.view(self.rows, self.{side}){mark}
"""
WIDER = "torch.cat([y, y], -1)"


def layer(test, operand=WIDER, built="pass", rule="linear-mismatch"):
    return LAYER.format(test=test, operand=operand, built=built, mark=MARK.format(rule) if rule else "")


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (layer("self.wide"), "wide=True"),
        (layer("self.wide and self.gated"), "wide=True and gated=True"),
        (layer("self.wide and not self.gated"), "wide=True"),
        (layer("self.pool == 'max'"), "pool='max'"),
        (HEADS.format(count="heads", mark=MARK.format("join-mismatch")), "heads=8 and kv_heads=4"),
        (IMAGES.format(side="rows", mark=MARK.format("reshape-mismatch")), "img_size=(8, 16)"),
    ],
    ids=["flag", "pair", "one-of-two", "mode", "heads", "oblong"],
)
def test_a_finding_names_its_options_and_its_script_shows_it(source, named, tmp_path, capsys):
    check(source)
    path = write_project(tmp_path, HEAD + source)
    workspace = Workspace(tmp_path)
    (found,) = workspace.check(path).diagnostics
    assert f", assuming {named}." in found.message
    script = tmp_path / "script.py"
    script.write_text(workspace.reproducer(path, found.span.line).text)
    with pytest.raises(SystemExit) as ending:
        runpy.run_path(str(script), run_name="__main__")
    assert ending.value.code == 1
    assert "reproduced: RuntimeError" in capsys.readouterr().out


@pytest.mark.parametrize(
    "source",
    [
        layer("self.wide", operand="y", rule=None),
        layer("self.wide", built="assert not wide", rule=None),
        layer("self.wide and self.gated", built="if wide and gated: raise ValueError", rule=None),
        HEADS.format(count="self.kv_heads", mark=""),
        IMAGES.format(side="columns", mark=""),
    ],
    ids=["mended", "asserted", "refused", "heads", "oblong"],
)
def test_right_code_and_refused_options_are_silent(source):
    check(source, audit=True)


def test_a_fault_that_also_needs_a_default_is_left_to_audits(tmp_path):
    source = layer("self.wide", built="self.extra = nn.Linear(width, 4)", rule=None)
    source = source.replace("gated=False", "gated=False, width=16").replace("self.last(", "self.extra(")
    (found,) = Workspace(tmp_path).check(write_project(tmp_path, HEAD + source)).diagnostics
    assert found.precondition and "the default width=16" in found.message


def test_shapes_show_on_a_branch_that_the_defaults_rule_out():
    source = layer("self.wide", operand="y", rule=None)
    check(source.replace("return self.last(y)", "z = self.last(y)  # revealed: [..., 4]"))


@pytest.mark.parametrize(("target", "count"), [("q.shape", 1), ("batch, heads, k_len, width", 0)])
def test_lengths_that_a_later_branch_lets_differ(target, count, tmp_path):
    source = f"""
def attend(q, k):
    batch, heads, q_len, width = q.shape
    _, k_len, _ = k.shape
    k = k.unsqueeze(1).expand({target})
    if k_len > q_len:
        k = k[:, :, -q_len:]
    return q @ k.mT
"""
    found = Workspace(tmp_path).check(write_project(tmp_path, HEAD + source)).diagnostics
    assert [(each.rule, bool(each.precondition)) for each in found] == [("broadcast-mismatch", True)] * count


def test_a_layer_that_only_hands_its_heads_on_is_not_blamed():
    owner = """
class Owner(nn.Module):
    def __init__(self, heads=8, kv_heads=None):
        super().__init__()
        self.inner = Layer(heads=heads, kv_heads=kv_heads, slots=2)

    def forward(self, x):
        return self.inner(x)
"""
    check(HEADS.format(count="heads", mark=MARK.format("join-mismatch")) + owner)

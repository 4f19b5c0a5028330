"""Passes that are given to Inductor through its settings."""

import pytest

from kernelsight.passes.contracts.inductor import SETTINGS
from pass_checking import diagnose


def rules_in(folder, text):
    return [found.rule for found in diagnose(folder / "main.py", text)]


INDUCTOR = """\
import torch._inductor.config as config

def tidy(given):
    given{}.eliminate_dead_code()

{}
"""


@pytest.mark.parametrize(
    "setting", ["config.post_grad_custom_post_pass = tidy", "config.patch({'pre_grad_custom_pass': tidy})"]
)
def test_inductor_gives_a_plain_function_a_graph(tmp_path, setting):
    from torch._inductor import config

    assert all(hasattr(config, name) for name in SETTINGS)
    assert rules_in(tmp_path, INDUCTOR.format(".graph", setting)) == ["pass-level-mismatch"]
    assert rules_in(tmp_path, INDUCTOR.format("", setting)) == []

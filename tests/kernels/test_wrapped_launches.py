"""Wrappers, and what is chosen by a condition, do not hide a launch's arguments."""

import pytest

from snippets import check

KERNEL = """
{before}
{above}
@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), n)

def {entry}:
    x = torch.empty(64)
    {launch}
"""
COUNTING = """
class Counted:
    def __init__(self, kernel):
        self.kernel, self.count = kernel, 0

    def __getitem__(self, grid):
        def launch(*args, **kwargs):
            self.count += 1
            return self.kernel[grid](*args, **kwargs)
        return launch
"""
TUNER = """
class Tuner(triton.runtime.autotuner.Autotuner):
    def run(self, *args, **kwargs):
        return super().run(*args, **kwargs{more})

def tuned(configs, key):
    return lambda fn: Tuner(fn, fn.arg_names, configs, key, None, None)
"""
TUNED = "@tuned(configs=[triton.Config({'BLOCK': 64})], key=[])"
MISSING = "  # error: [launch-arguments]"


def source(launch, before="", above="", entry="main()"):
    return KERNEL.format(before=before, above=above, launch=launch, entry=entry)


@pytest.mark.parametrize("launch", ["fill[(1,)](x, 2, BLOCK=64)", f"fill[(1,)](x, BLOCK=64){MISSING}"])
def test_a_wrapper_that_only_forwards(judged, launch):
    judged(source(launch, COUNTING, "@Counted"))


@pytest.mark.parametrize(("more", "mark"), [("", MISSING), (", n=2", "")])
def test_a_subclass_of_the_tuner(judged, more, mark):
    judged(source(f"fill[(1,)](x){mark}", TUNER.format(more=more), TUNED))


@pytest.mark.parametrize(("key", "mark"), [("grf_mode", MISSING), ("n", "")])
def test_a_config_from_a_dict_that_a_condition_chooses(key, mark):
    before = f"more = {{'{key}': 2}} if torch.xpu.is_available() else {{}}"
    above = "@triton.autotune([triton.Config(more)], [])"
    check(source(f"fill[(1,)](x, BLOCK=64){mark}", before, above))


@pytest.mark.parametrize(
    ("arguments", "mark"),
    [("x, 2", ""), ("x", MISSING), ("x, 2, num_warps=4", "  # warning: [launch-arguments]")],
)
def test_options_that_a_condition_adds(arguments, mark):
    launch = f"more = {{'num_warps': 8}} if wide else {{}}; fill[(1,)]({arguments}, BLOCK=64, **more){mark}"
    check(source(launch, entry="main(wide)"))


def test_a_keyword_that_is_also_in_a_dict(judged):
    judged(source(f"fill[(1,)](x, 2, BLOCK=64, **dict(BLOCK=64)){MISSING}"))


@pytest.mark.parametrize(("parameters", "mark"), [("x, n", ""), ("x, n, m", MISSING)])
def test_each_kernel_that_a_condition_chooses_is_launched(parameters, mark):
    other = f"@triton.jit\ndef other({parameters}, BLOCK: tl.constexpr):\n    tl.store(x, n)"
    launch = f"(fill if flag else other)[(1,)](x, 2, BLOCK=64){mark}"
    check(source(launch, other, entry="main(flag)"))


@pytest.mark.parametrize(("test", "mark"), [("mode == 'a' or mode == 'b'", ""), ("mode != 'a'", MISSING)])
def test_a_kernel_that_the_path_rules_out_is_not_launched(test, mark):
    other = "@triton.jit\ndef other(x, n, m, BLOCK: tl.constexpr):\n    tl.store(x, n)"
    choice = "kernel = fill if mode == 'a' else fill if mode == 'b' else other"
    launch = f"{choice}\n    if {test}: kernel[(1,)](x, 2, BLOCK=64){mark}"
    check(source(launch, other, entry="main(mode)"))

"""A custom operator is reported just where `torch.library.opcheck` rejects it."""

import itertools

import pytest
import torch

from kernelsight import Workspace
from snippets import check, write_project

NAMES = (f"op{number}" for number in itertools.count())

DECORATED = """
@torch.library.custom_op("checked::{name}", mutates_args={mutated})
def body(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    rows, width = x.shape
    {body}

@body.register_fake
def _({parameters}):
    return {fake}
"""
FUNCTIONS = """
def body(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    rows, width = x.shape
    {body}

def fake({parameters}):
    return {fake}
"""
WRAPPED = f"""
from helpers import enrol
{FUNCTIONS}
enrol("{{name}}", body, mutates_args=list({{mutated}}), fake_impl=fake)
"""
WRAPPER = """
shared = torch.library.Library("checked", "FRAGMENT")

def enrol(op_name, op_func, mutates_args=None, fake_impl=None, target=None, key="CPU"):
    if mutates_args is None:
        mutates_args = []
    library = target or shared
    library.define(op_name + torch.library.infer_schema(op_func, mutates_args=mutates_args))
    library.impl(op_name, op_func, dispatch_key=key)
    if fake_impl is not None:
        library._register_fake(op_name, fake_impl)
"""
WRITTEN = f"""
{FUNCTIONS}
library = torch.library.Library("checked", "FRAGMENT")
library.define("{{name}}(Tensor x, Tensor{{mark}} y) -> Tensor")
library.impl("{{name}}", body, "CPU")
library.impl("{{name}}", fake, "Meta")
"""
LIKE = "torch.empty_like(x)"


@pytest.mark.parametrize("form", [DECORATED, WRAPPED, WRITTEN], ids=["decorated", "wrapped", "written"])
@pytest.mark.parametrize(
    ("body", "mutated", "parameters", "fake", "rule"),
    [
        ("return x + y", (), "a, b", "torch.empty_like(a)", None),
        ("return x + y", (), "x", LIKE, "fake-mismatch"),
        ("return x + y", (), "x, y, z", LIKE, "fake-mismatch"),
        ("return x + y", (), "x, *rest", LIKE, None),
        ("return x + y", (), "x, y", f"{LIKE}, {LIKE}", "fake-mismatch"),
        ("return x.sum(1)", (), "x, y", LIKE, "fake-mismatch"),
        ("return torch.cat([x, x])", (), "x, y", LIKE, "fake-mismatch"),
        ("return x.double()", (), "x, y", "torch.empty_like(x, dtype=torch.half)", "fake-mismatch"),
        ("y[0] = 2; return x + y", (), "x, y", LIKE, "operator-schema"),
        ("y[0].mul_(2); return x + y", ("y",), "x, y", LIKE, None),
        ("torch.mul(x, 2, out=y); return x + y", (), "x, y", LIKE, "operator-schema"),
        ("y = y.clone(); y += 1; return y", (), "x, y", LIKE, None),
        ("return x.view(rows, width)", (), "x, y", LIKE, "operator-schema"),
    ],
)
def test_opcheck_agrees(tmp_path, form, body, mutated, parameters, fake, rule):
    name, mark = next(NAMES), "(a!)" * len(mutated)
    source = form.format(name=name, body=body, mutated=mutated, parameters=parameters, fake=fake, mark=mark)
    scope = {"torch": torch}
    exec(WRAPPER + source.replace("from helpers import enrol", ""), scope)
    verdicts = torch.library.opcheck(
        getattr(torch.ops.checked, name).default,
        (torch.rand(4, 3), torch.rand(4, 3)),
        test_utils=("test_schema", "test_faketensor"),
        raise_exception=False,
    )
    assert all(each == "SUCCESS" for each in verdicts.values()) == (rule is None)
    findings = Workspace(tmp_path).check(write_project(tmp_path, source, helpers=WRAPPER))
    assert not findings.internal_errors
    assert [each.rule for each in findings.diagnostics] == [rule] * bool(rule)


@pytest.mark.parametrize(("mutated", "mark"), [("()", "# warning: [operator-schema]"), ('("x",)', "")])
def test_a_store_of_a_kernel_is_a_write(mutated, mark):
    check(f"""
        @triton.jit
        def clear(pointer):
            tl.store(pointer, 0)

        @torch.library.triton_op("checked::clear", mutates_args={mutated})
        def clear_first(x: torch.Tensor) -> None:  {mark}
            torch.library.wrap_triton(clear)[(1,)](x)
    """)


@pytest.mark.parametrize(
    ("result", "mark"),
    [
        ("x.t().contiguous()", ""),
        ("x[x > 0].mul_(2)", ""),
        ("x.contiguous()", "# warning: [operator-schema]"),
    ],
)
def test_a_view_that_may_be_a_copy_is_no_alias(result, mark):
    x = torch.ones(4, 3)
    assert (eval(result).data_ptr() == x.data_ptr()) == bool(mark)
    check(f"""
        @torch.library.custom_op("checked::copy", mutates_args=())
        def copy(x: torch.Tensor) -> torch.Tensor:  {mark}
            return {result}
    """)

"""The truth of tensors and of methods, and branches under `fullgraph=True`."""

import pytest
import torch

from snippets import check

TRUTH, UNCALLED = "  # warning: [tensor-truth]", "  # warning: [method-not-called]"


def test_a_tensor_of_several_elements_has_no_truth():
    check(f"""
def f(x):
    B, T = x.shape
    if torch.ones(3) > 0:  # error: [tensor-truth]
        pass
    if x == 0:{TRUTH}
        pass
    if (x == 0).any() or torch.ones(1, 1) or x.sum(1):
        pass
""")


def test_an_optional_tensor_is_tested_against_none():
    check(f"""
def declared(x, memory: torch.Tensor | None = None):
    return memory or x{TRUTH}

def sliced(x, mask=None):
    if mask:{TRUTH}
        x = x * mask[:, None]
    return x

def flag_with_the_wrong_annotation(x, use_cache: torch.Tensor | None = None):
    return (x, x) if use_cache else x
""")


def test_a_question_has_to_be_asked():
    check(f"""
class Cache:
    def is_empty(self) -> bool:
        return True

    @property
    def is_full(self) -> bool:
        return True

    def f(self, x: torch.Tensor, array):
        a = 1 if self.is_empty else 2{UNCALLED}
        b = 1 if x.is_contiguous else 2{UNCALLED}
        c = 1 if torch.cuda.is_available else 2{UNCALLED}
        return self.is_full and x.is_cuda and array.shape and array.size and x.is_contiguous()
""")


@pytest.mark.parametrize(
    "line",
    [
        "x = x + 1 if x.sum() > 0 else x",
        "x = x + 1 if not x.any() else x",
        "x = x + 1 if x.shape[0] > 1 else x",
        "x = x * x.sum().item()",
        "assert x.sum() > 0",
        "x = x + 1 if not torch.compiler.is_compiling() and x.sum() > 0 else x",
    ],
)
def test_a_whole_graph_is_rejected_where_torch_rejects_it(line):
    source = '@torch.compile(fullgraph=True, backend="eager")\n'
    source += f"def f(x: torch.Tensor):\n    {line}MARK\n    return x\n"
    scope = {"torch": torch}
    exec(source.replace("MARK", ""), scope)
    try:
        scope["f"](torch.ones(4))
        mark = ""
    except torch._dynamo.exc.Unsupported:
        mark = "  # error: [data-dependent-branch]"
    check(source.replace("MARK", mark))
    check(source.replace("MARK", "").replace("fullgraph=True", "fullgraph=False"))

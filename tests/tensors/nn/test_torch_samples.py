"""Every layer and function against the samples that torch tests itself with."""

import math
import warnings

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db

from kernelsight.interpreter.core.library import LIBRARY
from tensors.nn.oracle import analysed, one_call, outputs_of, real

MOST_SAMPLES = 12
# The counter has no formula for bilinear. Transformer reads its masks, which the meta device cannot do;
# test_models.py compares its FLOPs with no mask.
NOT_COUNTED = ("Bilinear", "bilinear", "Transformer")


class NoLiteral(Exception):
    pass


def literal(value):
    if isinstance(value, torch.Tensor):
        return f"torch.ones({tuple(value.shape)}, dtype={value.dtype})"
    if isinstance(value, tuple | list):
        items = "".join(f"{literal(item)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, int | float | str | torch.dtype):
        return repr(value)
    raise NoLiteral


def written(args, kwargs):
    return ", ".join([*map(literal, args), *(f"{name}={literal(value)}" for name, value in kwargs.items())])


def spaced(samples):
    samples = list(samples)
    return samples[:: math.ceil(len(samples) / MOST_SAMPLES)]


def compare(name, source, result, parameters):
    """True if the sample was answered in full. An answer may be missing, but never wrong."""
    report, diagnostics = analysed(source)
    assert [found.message for found in diagnostics if found.severity == "error"] == [], source
    if report["uncosted"] or not all(type(n) is int for each in report["outputs"] for n in each["shape"]):
        return False
    assert (report["outputs"], report["parameters"]) == (outputs_of(result), parameters), source
    if report["matmul_flops"] and name not in NOT_COUNTED:
        assert report["matmul_flops"] == real(source)["matmul_flops"], source
    return True


LAYERS = {info.module_cls.__name__: info for info in module_db if f"torch.{info.name}" in LIBRARY.stubs}
del LAYERS["TransformerEncoder"]  # Its samples hold a layer, which has no literal.


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    torch.default_generator.manual_seed(0)
    info, answers = LAYERS[name], []
    for sample in spaced(info.module_inputs_func(info, "cpu", torch.float32, False, True)):
        built, given = sample.constructor_input, sample.forward_input
        built.kwargs.pop("_random_samples", None)  # They are float64 whatever the input is.
        try:
            source = one_call(
                f"nn.{name}({written(built.args, built.kwargs)})", written(given.args, given.kwargs)
            )
        except NoLiteral:
            continue
        with warnings.catch_warnings(action="ignore"):
            layer = info.module_cls(*built.args, **built.kwargs)
            result = layer(*given.args, **given.kwargs)
        answers.append(compare(name, source, result, sum(each.numel() for each in layer.parameters())))
    assert answers.count(True) >= 0.8 * len(answers) > 0


def _is_neural(name):
    action = getattr(LIBRARY.rules.get(f"torch.{name}"), "action", None)
    return name.startswith("nn.functional.") and ".neural." in getattr(action, "__module__", "")


FUNCTIONS = {
    info.full_name: info for info in op_db if _is_neural(info.name) and "cudnn" not in info.full_name
}


@pytest.mark.parametrize("full_name", FUNCTIONS)
def test_function(full_name):
    torch.default_generator.manual_seed(0)
    info, answers = FUNCTIONS[full_name], []
    name = info.name.rpartition(".")[2]
    for sample in spaced(info.sample_inputs_func(info, "cpu", torch.float32, False)):
        args = (sample.input, *sample.args)
        if name == "embedding" or name == "embedding_bag":
            # torch's samples put the table first.
            args = (args[1], args[0], *args[2:])
        try:
            source = one_call(f"F.{name}", written(args, sample.kwargs))
        except NoLiteral:
            continue
        with warnings.catch_warnings(action="ignore"):
            result = getattr(torch.nn.functional, name)(*args, **sample.kwargs)
        answers.append(compare(name, source, result, 0))
    assert answers.count(True) >= 0.8 * len(answers) > 0

"""Prints how many of all the float32 samples of torch's `module_db` are answered, unknown or wrong."""

import collections
import warnings

import torch

from tensors.nn.oracle import one_call
from tensors.nn.test_torch_samples import LAYERS, NoLiteral, compare, written


def verdict(name, info, sample):
    built, given = sample.constructor_input, sample.forward_input
    built.kwargs.pop("_random_samples", None)  # They are float64 whatever the input is.
    try:
        source = one_call(
            f"nn.{name}({written(built.args, built.kwargs)})", written(given.args, given.kwargs)
        )
    except NoLiteral:
        return "not writable as source"
    layer = info.module_cls(*built.args, **built.kwargs)
    result = layer(*given.args, **given.kwargs)
    try:
        is_full = compare(name, source, result, sum(each.numel() for each in layer.parameters()))
    except AssertionError:
        return f"wrong: {name}"
    return "answered" if is_full else "unknown"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    counts = collections.Counter(
        verdict(name, info, sample)
        for name, info in LAYERS.items()
        for sample in info.module_inputs_func(info, "cpu", torch.float32, False, True)
    )
    print(len(LAYERS), "layers:", dict(counts))

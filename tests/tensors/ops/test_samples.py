"""Every rule against the samples and error inputs of torch's own operator tests.

Run as a script, it takes all samples and prints how many were answered.
"""

import collections
import itertools
import warnings

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Fault
from tensors.oracle import Trial

SAMPLES_IN_TESTS = 12
# A symbolic size is taken to divide into equal chunks, and to outlast the order of a difference.
PRESUMING = {"chunk", "unsafe_chunk", "diff"}
DTYPES = (torch.float32, torch.int32, torch.bool, torch.complex64)


def rule_name(op):
    for name in (f"torch.{op.name}", f"torch.Tensor.{op.name}"):
        action = getattr(LIBRARY.rules.get(name), "action", None)
        if action and action.__module__.rpartition(".")[0] in (
            "kernelsight.tensors",
            "kernelsight.tensors.ops",
        ):
            return name
    return None


OPS = [op for op in op_db if rule_name(op)]


def real_function(name):
    function = torch
    for part in name.split(".")[1:]:
        function = getattr(function, part)
    return function


def arguments_of(op, sample):
    positional = [sample.input, *sample.args]
    if op.name == "einsum":
        return [sample.args[0], sample.input], {}
    return [positional[1], positional[0], positional[2]] if op.name == "where" else positional, sample.kwargs


def samples(op, most):
    # `manual_seed` and `op.sample_inputs` each read the whole call stack, which takes longer than the test.
    torch.default_generator.manual_seed(0)
    for dtype in DTYPES:
        if dtype in op.supported_dtypes("cpu"):
            every = list(op.sample_inputs_func(op, "cpu", dtype, False))
            share = most and (most if dtype is torch.float32 else 2)
            yield from every[:: -(-len(every) // share) or 1] if share else every


def verdicts(op, most):
    """For each sample and degree of knowledge: whether the answer is full, or what is wrong with it."""
    name = rule_name(op)
    for sample in samples(op, most):
        positional, keywords = arguments_of(op, sample)
        trials = [Trial(knowledge) for knowledge in ("concrete", "symbolic", "nothing")]
        results = [trial.apply(name, positional, keywords) for trial in trials]
        try:
            with warnings.catch_warnings(action="ignore"):
                real = real_function(name)(*positional, **keywords)
        except (RuntimeError, TypeError, ValueError, IndexError):
            continue
        for trial, ours in zip(trials, results, strict=True):
            try:
                if trial.knowledge == "nothing":
                    assert not isinstance(ours, Fault), f"rejected: {ours.detail}"
                elif trial.knowledge == "concrete" or op.name not in PRESUMING:
                    yield trial.knowledge, trial.compare(ours, real)
            except AssertionError as error:
                yield trial.knowledge, f"{str(error).splitlines()[0]} in {sample.summary()}"


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.formatted_name)
def test_no_sample_gets_a_wrong_shape_type_or_stride(op):
    assert [each for each in verdicts(op, SAMPLES_IN_TESTS) if isinstance(each[1], str)] == []


def test_common_operations_are_answered_in_full():
    common = {"add", "matmul", "view", "reshape", "cat", "sum", "transpose", "permute", "gather", "einsum"}
    answers = [answer for op in OPS if op.name in common for _, answer in verdicts(op, SAMPLES_IN_TESTS)]
    assert answers.count(True) >= 0.95 * len(answers) > 0


def rejections():
    for op in OPS:
        for error in op.error_inputs_func(op, "cpu") if op.error_inputs_func else ():
            sample = error.sample_input
            if op.name != "where" and "out" not in sample.kwargs:
                yield op.name, isinstance(Trial().apply(rule_name(op), *arguments_of(op, sample)), Fault)


def test_wrong_shapes_among_the_error_inputs_are_rejected():
    rejected = {name for name, is_rejected in rejections() if is_rejected}
    assert rejected >= {"cat", "view", "reshape", "gather", "masked_fill", "dot", "narrow", "t", "unbind"}


if __name__ == "__main__":
    counts = collections.Counter()
    for op in OPS:
        found = list(verdicts(op, None))
        counts.update(
            (knowledge, answer if isinstance(answer, bool) else "wrong") for knowledge, answer in found
        )
        wrong = [each for each in found if isinstance(each[1], str)]
        for each in itertools.islice(wrong, 2):
            print(op.name, len(wrong), *each)
    print(len(OPS), "operations:", dict(counts))
    print("error inputs rejected:", collections.Counter(is_rejected for _, is_rejected in rejections()))

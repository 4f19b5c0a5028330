"""Half-typed and wrong code reaches the rules with anything at all, and none may crash."""

import random

from kernelsight.interpreter.core.conditions import unknown_truth
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Repeat
from kernelsight.sizes import Kind, Rest, fresh
from kernelsight.tensors.dtypes import BOOL, FLOAT32, INT64
from kernelsight.tensors.registration import TensorOperation
from kernelsight.tensors.tensor import Tensor, unknown_tensor
from tensors.oracle import Trial

CALLS_FOR_EACH_RULE = 60


def random_tensor(chance):
    dims = [chance.choice((0, 1, 2, 3, fresh("n", Kind.INPUT))) for _ in range(chance.randint(0, 3))]
    if chance.random() < 0.4:
        dims.insert(chance.randint(0, len(dims)), Rest("x", Kind.INPUT))
    return Tensor(tuple(dims), chance.choice((FLOAT32, INT64, BOOL)), contiguous=chance.choice((True, None)))


def anything(chance, depth=0):
    roll = chance.random()
    if roll < 0.3:
        return random_tensor(chance)
    if roll < 0.55:
        return chance.randint(-2, 3)
    if roll < 0.75 and not depth:
        gap = [chance.choice((Rest(), Repeat(anything(chance, 1), fresh())))] * (chance.random() < 0.3)
        return (*(anything(chance, 1) for _ in range(chance.randint(0, 2))), *gap)
    others = (
        None,
        True,
        0.5,
        ...,
        slice(1, None),
        "a b -> b a",
        "...i,ij",
        FLOAT32,
        fresh(),
        unknown_truth(),
    )
    return chance.choice((*others, Opaque(), Opaque(scalar=True), unknown_tensor()))


def test_no_rule_crashes():
    chance = random.Random(0)
    rules = {
        rule.action: name
        for name, rule in LIBRARY.rules.items()
        if isinstance(rule, TensorOperation) and rule.action.__module__.split(".")[2] not in ("nn", "foreign")
    }
    crashes = {}
    for name in rules.values():
        for _ in range(CALLS_FOR_EACH_RULE):
            first = random_tensor(chance) if chance.random() < 0.7 else anything(chance)
            arguments = [first, *(anything(chance) for _ in range(chance.randint(0, 3)))]
            try:
                Trial().apply(name, arguments, {})
            except Exception as error:
                crashes[name] = repr(error)
    assert len(rules) > 100
    assert crashes == {}

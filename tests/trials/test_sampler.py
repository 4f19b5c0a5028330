"""Samples meet what a path has learned, as plain arithmetic confirms."""

from kernelsight.interpreter.core.conditions import assume, compare_sizes
from kernelsight.sizes import Facts, Kind, Symbol, mod
from kernelsight.trials.sampler import Sampler

N, H, G = (Symbol(name, Kind.INPUT, low=1) for name in "NHG")


def holds(operator, left, right):
    return compare_sizes(operator, left, right, Facts())


def sampler(*stated, wishes=()):
    facts = Facts()
    for condition in stated:
        facts = assume(condition, facts)
    return Sampler(facts, [N.size, H.size, G.size], {N: 64}, wishes)


def test_the_first_sample_leaves_a_partial_block():
    first = sampler().samples[0]
    assert first[N] == 65
    assert len(set(first.values())) == 3


def test_every_sample_meets_the_asserts():
    stated = holds("eq", mod(N.size, 48), 0), holds("eq", mod(H.size, G.size), 0), holds("gt", G.size, 3)
    samples = sampler(*stated).samples
    assert samples
    assert all(each[N] % 48 == 0 and each[H] % each[G] == 0 and each[G] > 3 for each in samples)


def test_a_huge_sample_is_found_unless_it_is_excluded():
    huge = holds("ge", N.size * H.size, 2**31)
    found = sampler().sample(huge)
    assert found[N] * found[H] >= 2**31
    assert sampler(holds("le", N.size, 4096), holds("le", H.size, 4096)).sample(huge) is None


def test_a_wish_gives_way_to_a_condition():
    wishing = sampler(wishes=[holds("eq", mod(N.size, 7), 0)])
    assert wishing.samples[0][N] % 7 == 0
    assert wishing.sample(holds("eq", N.size, 10))[N] == 10

from kernelsight.interpreter.core.conditions import assume, compare_sizes
from kernelsight.reproducer.inputs import Inputs
from kernelsight.reproducer.scenario import Scenario
from kernelsight.reproducer.script import Main
from kernelsight.sizes import Facts, Kind, cdiv, floordiv, fresh, maximum, mod, next_power_of_2


def assuming(*comparisons):
    facts = Facts()
    for operator, left, right in comparisons:
        facts = assume(compare_sizes(operator, left, right, facts), facts)
    return Scenario(facts)


def evaluate(scenario, *sizes):
    """The sizes as a script would compute them."""
    main = Main(set())
    inputs = Inputs(main, scenario, has_triton=False)
    texts = [inputs.size(size) for size in sizes]
    scope = {}
    exec("\n".join(main.sizes), scope)
    return [eval(text, scope) for text in texts]


def test_sizes_meet_what_the_code_asserts():
    a, b, c, d = (fresh(name, Kind.INPUT, low=1) for name in "acde")
    scenario = assuming(
        ("eq", mod(a, 48), 0), ("gt", b, 5000), ("eq", c, a + b), ("eq", mod(d, a), 0), ("ne", d, a)
    )
    assert scenario.solve()
    a, b, c, d = evaluate(scenario, a, b, c, d)
    assert (a % 48, d % a, c) == (0, 0, a + b)
    assert b > 5000
    assert d != a


def test_conditions_that_cannot_hold_are_reported():
    a = fresh("a", Kind.INPUT, low=1)
    assert not assuming(("eq", mod(a, 4), 0), ("eq", mod(a, 2), 1)).solve()


def test_formulas_mean_in_python_what_they_mean_in_analysis():
    x, y = fresh("x.shape[-1]", Kind.INPUT, low=1), fresh("lambda", Kind.INPUT, low=1)
    sizes = [
        2 * floordiv(x + 3, y) - x * x,
        cdiv(x, 7) * y,
        next_power_of_2(x + y),
        maximum(mod(x, y), 3),
        -y,
    ]
    a, b, *values = evaluate(Scenario(Facts()), x, y, *sizes)
    assert values == [
        2 * ((a + 3) // b) - a * a,
        -(-a // 7) * b,
        1 << (a + b - 1).bit_length(),
        max(a % b, 3),
        -b,
    ]

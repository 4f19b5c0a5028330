"""Each snippet runs in CPython and in the interpreter, and the two values of `r` are compared."""

import itertools
import re
import textwrap
from pathlib import Path

import pytest

from kernelsight import Workspace
from kernelsight.interpreter.core.choices import Choice, element_of
from kernelsight.interpreter.core.conditions import Condition
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.objects.containers import CONTENTS, Dict, List
from kernelsight.sizes import Gap, Size, bounds

PRELUDE = """\
import collections, contextlib, copy, dataclasses, enum, functools, heapq, itertools, math, operator, typing
"""


def snippets(name):
    parts = re.split(r"^## (.*)\n", Path(__file__).with_name(name).read_text(), flags=re.MULTILINE)
    known_limit = pytest.mark.xfail(reason="a known limit of the interpreter", strict=True)
    return [
        pytest.param(body, id=title, marks=[known_limit] if title.startswith("not yet") else [])
        for title, body in zip(parts[1::2], parts[2::2], strict=True)
    ]


def both_ways(folder, body, parameters=""):
    """The snippet as a real function, and what the interpreter says that it returns."""
    source = f"{PRELUDE}def snippet({parameters}):\n{textwrap.indent(body, '    ')}\n    return r\n"
    path = folder / "snippet.py"
    path.write_text(source)
    workspace = Workspace(folder)
    findings = workspace.check(path)
    assert not findings.internal_errors, findings.internal_errors[0].traceback
    assert not findings.diagnostics, findings.diagnostics[0].message
    entry = next(entry for entry in workspace._analysis(path).entries if entry.name == "snippet")
    assert entry.complete
    namespace = {"__name__": __name__}
    exec(source, namespace)
    return namespace["snippet"], entry.result


def concrete(value):
    if isinstance(value, List):
        return (set if value.kind == "set" else list)(concrete(value.cells[CONTENTS]))
    if isinstance(value, Dict):
        return {key: concrete(item) for key, item in value.cells.items()}
    return tuple(map(concrete, value)) if type(value) is tuple else value


def admits(value, real):
    """Whether `real` is among the values that `value` stands for."""
    if type(value) is Choice:
        return any(admits(option, real) for option in value.options() if option is not UNBOUND)
    if isinstance(value, Opaque):
        return True
    if isinstance(value, Condition):
        return type(real) is bool
    if isinstance(value, Size):
        return bounds(value)[0] <= real <= bounds(value)[1]
    if isinstance(value, List):
        return admits(value.cells[CONTENTS], tuple(real))
    if type(value) is not tuple or type(real) is not tuple:
        return value == real
    if not value:
        return not real
    if isinstance(gap := value[0], Gap):
        alike = len(list(itertools.takewhile(lambda item: admits(element_of(gap), item), real)))
        return any(admits(gap.count, n) and admits(value[1:], real[n:]) for n in range(alike + 1))
    return bool(real) and admits(value[0], real[0]) and admits(value[1:], real[1:])


@pytest.mark.parametrize("body", snippets("exact.txt"))
def test_known_inputs_give_pythons_value(body, tmp_path):
    function, result = both_ways(tmp_path, body)
    assert repr(concrete(result)) == repr(function())


@pytest.mark.parametrize("body", snippets("open.txt"))
def test_unknown_inputs_rule_out_nothing_that_happens(body, tmp_path):
    """`run` is unknown to the interpreter. It calls its first argument with the others."""
    function, result = both_ways(tmp_path, body, "n, m, flag, run")
    for n, m, flag in itertools.product((1, 2, 5), (1, 2, 7), (False, True)):
        real = function(n, m, flag, lambda callback, *arguments: callback(*arguments))
        assert admits(result, real), f"n={n}, m={m}, flag={flag} gives {real}, not {concrete(result)}"

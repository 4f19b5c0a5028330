"""Python 3.14 accepts each of these texts, but for `lazy import` and unpacking in comprehensions, of 3.15."""

import ast
from pathlib import Path

import pytest

from kernelsight.source.file import SourceFile
from kernelsight.source.newer_syntax import parse

NEWER = [
    "def f[T](x: T): here.marked",
    "async def f[É: (int, 'a]'), *Ts, **P] (x): here.marked",
    "def f[\n    T = int,  # ]\n](x=here.marked): pass",
    "class A[T: list[int]](here.marked): pass",
    "class A[T]: here.marked",
    "type Pair = here.marked",
    "type Pair[\n    T,\n] = here.marked",
    "try: pass\nexcept a.A, B: here.marked",
    "try: pass\nexcept* A, B:\n    here.marked",
    's = f"é{d["😀"]}{here.marked}"',
    's = f"{"#".join(d)} ({here.marked!r:>{d["w"]}}"',
    's = f"{f"{f"{here.marked}"}"}"',
    's = f"{{{d["a"] != 1}}}\\N{EM DASH}{d["b"]=}" "(" if here.marked else 0',
    's = f"{\n    d  # "\n}"; here.marked',
    "s = f'{'\\n'.join(here.marked)}'",
    's = rf"\\{d["a"]}\\"", here.marked',
    'print(\n    "plain "  # note\n    f"{d["("]}"\n    "plain", here.marked\n)',
    's = f"{d["a"]}"\n"not a part of it".join(here.marked)',
    "s = t'{here.marked:3}' + Rt''",
    "lazy import json; here.marked",
    "s = 'é', [*here.marked for g in f(*a, ',')]",
    "s = {  # (\n    **here.marked\n    for m in ms}",
]


@pytest.mark.parametrize("text", NEWER)
@pytest.mark.parametrize("typing", ["", "y = f'{x\n"])
def test_newer_syntax_is_no_error_and_keeps_its_places(text, typing):
    file = SourceFile(Path("a.py"), f"{typing}{text}\nlast = 1\n")
    assert [span.line for span, _ in file.syntax_errors] == [1] * bool(typing)
    [marked] = (node for node in ast.walk(file.tree) if getattr(node, "attr", "") == "marked")
    assert file.segment(marked) == "here.marked"
    assert file.segment(file.tree.body[-1]) == "last = 1"


def test_what_only_looks_newer_is_left_alone():
    older = 'type = 1\ntype(x)[0] = lazy\ns = """\ndef f[T](): t"{"\n"""\nf"{x!r:>{w}}"  # f"{"\n'
    statements = parse(older + "type X = int\n").body
    assert list(map(ast.dump, statements[:4])) == list(map(ast.dump, ast.parse(older).body))


@pytest.mark.parametrize(
    "text",
    ["[*g for g in x]", "{*g for g in x}", "(*[*h for h in g] for g in x)", "[[*g] for g in (*x, y)]"],
)
def test_unpacking_in_a_comprehension_is_a_starred_element(text):
    assert ast.unparse(parse(f"lazy import a\n{text}").body[-1]) == text


def test_unpacking_in_a_dict_comprehension_merges():
    tree = parse("merged = {**m for m in [{'a': 1, 'b': 2}, {}, {'a': 3}] if m}")
    names = {}
    exec(compile(tree, "a.py", "exec"), names)
    assert names["merged"] == {"a": 3, "b": 2}

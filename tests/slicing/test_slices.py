"""A slice must compute what the project computes, and hold nothing else."""

import subprocess
import sys
import textwrap

import pytest

from kernelsight.results import UsageError
from kernelsight.slicing.origins import Defined, Origins
from kernelsight.slicing.slices import find_target, slice_of
from kernelsight.source.index import Index

PROGRAMS = {
    "aliases and re-exports": {
        "main.py": """
            import pkg.util
            import pkg.util as u
            from pkg import twice as double, UNUSED
            def target():
                twice = 5
                return pkg.util.BASE, u.twice(1), double(twice)
        """,
        "pkg/__init__.py": "from .util import *\nUNUSED = 1",
        "pkg/util.py": "from math import floor, ceil as UNUSED\nBASE = 3\ndef twice(x): return floor(2 * x)",
    },
    "clashes": {
        "main.py": """
            import a, b
            from math import e as SIZE
            def helper(): return max(1, 2)
            def target():
                return a.helper(), b.helper(), helper(), f"{a.SIZE} {SIZE}", [a for a in "x"]
        """,
        "a.py": "SIZE = 1\ndef max(): return 'a'\ndef helper(): return SIZE, max()",
        "b.py": "SIZE = 2\ndef helper():\n    global SIZE\n    SIZE += 1\n    return SIZE",
    },
    "conditional definitions": {
        "main.py": """
            import sys
            try:
                import not_installed
                FAST = True
            except ImportError:
                FAST = False
                UNUSED = 1
            if FAST:
                from a import f
            elif sys.maxsize:
                from b import f, UNUSED_2
            elif UNUSED:
                UNUSED = 2
            def target(): return f(), FAST
            if __name__ == "__main__":
                FAST = UNUSED
        """,
        "a.py": "def f(): return 'a'",
        "b.py": "def f(): return 'b'\nUNUSED_2 = 1",
    },
    "rebinding and mutation": {
        "main.py": """
            from a import TABLE, f
            N = "UNUSED"
            N = 2
            EARLY = N; UNUSED = 0
            N += 5
            TABLE["main"] = N
            f = [f]
            ITEMS = []
            for i in range(N):
                ITEMS.append(i)
            def target(): return N, EARLY, TABLE, f[0](), ITEMS
        """,
        "a.py": "TABLE = {}\nTABLE.update(a=1)\ndef f(): return 1",
    },
    "classes, decorators and annotations": {
        "main.py": """
            import os.path, xml.dom.minidom
            from a import Base, UNUSED, tagged
            size = 4
            @tagged("t")
            class Child(Base):
                size = size
                def get(self, other: UNUSED = None) -> Base: return self.size + size + super().get()
            def target(): return Child().get(), Child.tag, xml.dom.minidom.Node.TEXT_NODE, os.sep
        """,
        "a.py": """
            class UNUSED: pass
            class Base:
                def get(self): return 1
            def tagged(tag):
                return lambda cls: setattr(cls, "tag", tag) or cls
        """,
    },
    "imports inside functions, and cycles": {
        "main.py": """
            BASE = 2
            def target():
                import json, a
                from a import DERIVED as derived
                return json.dumps([derived, a.f()])
        """,
        "a.py": "from main import BASE\nDERIVED = BASE * 2\ndef f(): return BASE",
    },
}


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path

    return write_files


def extract(root, name="target", path="main.py"):
    index = Index(root)
    module = index.module_at(root / path)
    target, _ = find_target(module, name)
    origins = Origins(index, module, target)
    return slice_of(origins, [Defined(origins.home, target.name)])


def run(text, call="target()"):
    scope = {}
    exec(text, scope)
    return repr(eval(call, scope))


@pytest.mark.parametrize("name", PROGRAMS)
def test_computes_what_the_project_does(write, name):
    root = write(PROGRAMS[name])
    command = [sys.executable, "-S", "-c", "import main; print(repr(main.target()))"]
    expected = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    found = extract(root)
    assert run(found.text) == expected.strip()
    assert "UNUSED" not in found.text
    assert found.unresolved == ()


def test_keeps_comments_and_marks_places(write):
    root = write(
        {
            "main.py": "from lib.a import N\n\n# Why.\ndef target( ):\n    return N  # odd\n",
            "lib/a.py": "# Licence.\nN = 0x10  # lanes\n",
        }
    )
    assert extract(root).code == (
        "# lib/a.py:2\nN = 0x10  # lanes\n\n\n# main.py:4\n# Why.\ndef target( ):\n    return N  # odd"
    )


def test_a_target_leaves_the_branch_and_function_around_it(write):
    text = """
        if UNUSED:
            def make():
                STEP = 3
                def target(): return STEP
                return target
    """
    found = extract(write({"main.py": text}), "make.target")
    assert run(found.text) == "3"
    assert "UNUSED" not in found.text


def test_says_what_it_cannot_resolve(write):
    text = "from .gone import a\nimport b\ndef target():\n    x = (\n    return a, b, b.c, d\n"
    assert extract(write({"main.py": text, "b.py": ""})).unresolved == (
        "main.py:5: the module .gone has no Python source",
        "main.py:5: the module b is used as a value",
        "main.py:5: c is not defined in b",
        "main.py:5: d is not defined in main",
        "main.py:4: this line does not parse",
    )


def test_an_unknown_name_gets_a_suggestion(write):
    with pytest.raises(UsageError, match="did you mean 'target'"):
        extract(write({"main.py": "def target(): pass"}), "traget")

import ast
from pathlib import Path

import pytest

from kernelsight.source.imports import Import, scan_imports

TEXTS = [
    "import a.b as c, d  # import e",
    "\ufeffimport a",
    "from . import a, b as c\nfrom .import d\nfrom ..e.f import *\nfrom... import g",
    "from a import (\n    b,  # c, (d)\n    e as f,\n)\nimport g",
    "from a \\\n    import b, \\\n    c\r\nimport \\\r\n d",
    "try: import a; import b\nexcept E: from c import d",
    "def f():\n\timport a\n\timported = important\n\tyield from importer",
    "\"\"\"\nimport a\n\"\"\"\nimport b\ns = '''\nfrom c import d'''",
    "# note: import a\ns = '; import b'  # it's\nimport c\nt = \"#\"; import d",
    's = \'\\\'"""\'\nimport a\nt = \'"""\'',
]


def parsed(text):
    statements = (n for n in ast.walk(ast.parse(text.encode())) if isinstance(n, ast.Import | ast.ImportFrom))
    for node in sorted(statements, key=lambda node: (node.lineno, node.col_offset)):
        names = tuple(alias.name for alias in node.names)
        if isinstance(node, ast.Import):
            yield from map(Import, names)
        else:
            yield Import(node.module or "", node.level, names)


@pytest.mark.parametrize("text", TEXTS)
def test_agrees_with_the_parser(text):
    assert scan_imports(text) == list(parsed(text))


def test_agrees_with_the_parser_on_the_standard_library():
    for path in sorted(Path(ast.__file__).parent.glob("[dp]*.py")):
        text = path.read_text(encoding="utf-8")
        assert scan_imports(text) == list(parsed(text)), path


def test_reads_lazy_imports_and_text_that_is_being_typed():
    text = "lazy import a\nx = f('\nlazy from b import (c,\ny = 1\nimport d\ns = '''\nimport e"
    assert [each.module for each in scan_imports(text)] == ["a", "b", "d", "e"]


def test_an_import_loads_its_parents_and_maybe_its_names():
    assert Import("a.b", 0, ("c", "*")).candidates() == ["a", "a.b", "a.b.c"]
    assert Import("", 1, ("c",)).candidates() == ["", "c"]

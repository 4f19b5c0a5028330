"""What an earlier version of a file did, or read, does not outlive it."""

import gc
import weakref

import pytest

from kernelsight import Interrupted, Workspace

PRODUCT = "import torch\nfrom helper import shared\n{}\ndef f():\n    torch.ones(2, {}) @ torch.ones(4, 5)\n"
LIBRARY = "import torch\nlib = torch.library.Library({!r}, 'FRAGMENT')\nlib.define('fooo({}) -> Tensor')\n"
PASS = """\
import torch
{}
def rewrite(gm: torch.fx.GraphModule):
    for node in gm.graph.nodes:
        with gm.graph.inserting_before(node):
            gm.graph.call_function(torch.ops.{}.fooo.default, (node, 1))
    gm.recompile()
"""


@pytest.fixture
def main(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    return tmp_path / "main.py"


def rules(workspace, path):
    return {found.rule for found in workspace.check(path).diagnostics}


@pytest.mark.parametrize(
    ("helper", "width"),
    [("shared = {'a': 4}", "shared['a']"), ("class Config:\n    a = 4\nshared = Config()", "shared.a")],
)
def test_a_write_to_another_module_goes_with_its_line(main, helper, width):
    main.with_name("helper.py").write_text(helper)
    workspace = Workspace(main.parent, editor=True)
    for line, expected in [(f"{width} = 3", {"matmul-mismatch"}), ("", set())] * 2:
        workspace.set_buffer(main, PRODUCT.format(line, width))
        assert rules(workspace, main) == expected


@pytest.mark.parametrize(("empty", "add"), [("{}", "KNOWN[f.__name__] = f"), ("[]", "KNOWN.append(f)")])
def test_a_registry_does_not_keep_every_version_of_a_file(main, empty, add):
    main.with_name("helper.py").write_text(f"KNOWN = {empty}\ndef register(f):\n    {add}\n    return f\n")
    workspace, versions = Workspace(main.parent, editor=True), []
    for number in range(5):
        workspace.set_buffer(main, f"import torch, helper\n@helper.register\ndef f{number}(): pass\n")
        workspace.check(main)
        versions.append(weakref.ref(workspace._index.module_at(main)))
    gc.collect()
    assert [version() is not None for version in versions] == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("statement", "namespace", "faulty", "rule"),
    [
        ("import custom", "own", LIBRARY.format("own", "Tensor x"), "operator-arguments"),
        ("", "aten", "", "unknown-operator"),
    ],
)
def test_an_operator_follows_the_file_that_defines_it(main, statement, namespace, faulty, rule):
    custom, sound = main.with_name("custom.py"), LIBRARY.format(namespace, "Tensor x, int k")
    main.write_text(PASS.format(statement, namespace))
    custom.touch()
    workspace = Workspace(main.parent, editor=True)
    for text in [faulty, sound] * 2:
        custom.write_text(text)
        workspace.file_changed(custom)
        assert (rule in rules(workspace, main)) == (text == faulty)


@pytest.mark.parametrize("callers", [False, True])
def test_a_call_graph_gives_way(main, callers):
    main.write_text("def inner():\n    pass\ndef middle():\n    inner()\ndef outer():\n    middle()\n")
    workspace = Workspace(main.parent, editor=True)
    workspace.interrupt_when(lambda: True)
    with pytest.raises(Interrupted):
        workspace.graph(main, "middle", callers=callers)
    workspace.interrupt_when(None)
    assert len(workspace.graph(main, "middle", callers=callers).edges) == 1


def test_a_search_of_the_project_gives_way_and_keeps_what_it_has_read(main):
    paths = [main.with_name(f"file{number:02}.py") for number in range(40)]
    for path in paths:
        path.write_text("needle = 1\n")
    workspace, found = Workspace(main.parent, editor=True), []
    workspace.interrupt_when(lambda: True)
    for _ in range(20):
        try:
            found.append(workspace._index.words.files_with(main.parent, "needle"))
        except Interrupted:
            found.append(None)
    assert (found[0], found[-1]) == (None, paths)


def test_each_user_of_a_table_depends_on_what_its_entries_read(main):
    user = "def {}(name):\n    return TABLE[name](torch.ones(2, 3)) @ torch.ones(4, 5)\n"
    head = (
        "import torch\ndef inner(x):\n    return {}\nTABLE = {{'a': torch.relu, 'b': lambda t: inner(t)}}\n"
    )
    workspace = Workspace(main.parent, editor=True)
    for result, lines in [("x.sum(0)", []), ("x + 1", [6, 8])]:
        workspace.set_buffer(main, head.format(result) + user.format("first") + user.format("second"))
        assert [found.span.line for found in workspace.check(main).diagnostics] == lines

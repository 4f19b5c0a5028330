"""A launcher's finding as a file that carries the watcher which the worker ran.

A script holds a slice of the code, so that it can be pasted. A test imports the code, so that it guards it.
"""

import ast
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelsight.fuzz.campaigns.kernel_plan import CARRIED, KernelPlan
from kernelsight.fuzz.campaigns.script import body_of
from kernelsight.reproducer import preludes
from kernelsight.reproducer.carrying import carried
from kernelsight.slicing.slices import merged_imports

_TEST = '''\
def test_reproducer():
    """In a process of its own, since the stand-in for the GPU would outlast the test."""
    done = subprocess.run([sys.executable, "-I", __file__], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr'''


class _Renamer(ast.NodeTransformer):
    """The worker writes the project's names as `subject.name` and `reference.name`."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        self.is_complete = True

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in ("subject", "reference"):
            self.is_complete &= (name := ast.unparse(node)) in self.names
            return ast.Name(self.names.get(name, name))
        return self.generic_visit(node)


def kernel_script(plan: KernelPlan, found: Mapping[str, Any], form: str) -> str:
    renamer = _Renamer(plan.code.names if plan.code else {})
    watcher, call = (
        renamer.visit(ast.parse(found[part], mode="eval")).body for part in ("watcher", "source")
    )
    code = plan.code if form == "script" and renamer.is_complete else None
    if code is None:
        watcher, call = (ast.parse(found[part], mode="eval").body for part in ("watcher", "source"))
    sanitizer = carried([*CARRIED, found["watcher"].partition("(")[0]])
    summary = f"{plan.name}: {found['kind']} in {found['call']}"
    arguments = [ast.unparse(each) for each in (*call.body.args, *call.body.keywords)]
    ending = [
        f"FINDING = {summary!r}",
        f"WATCHER = {ast.unparse(watcher)}",
        f"CALLS = [\n    lambda tensor: {ast.unparse(call.body.func)}(",
        *(f"        {each}," for each in arguments),
        "    ),\n]",
        f"sys.exit(replay(FINDING, WATCHER, CALLS{', backward=True' * found['backward']}))",
    ]
    imports, stand_in = list(sanitizer.imports), f"stand_in_gpu{plan.gpu!r}"
    if code:
        body = [stand_in, f"# {' The code under watch '.center(106, '=')}", code.imports, f"\n{code.text}\n"]
        where = 'The code to mend and the call are at the end, after "The code under watch".'
    else:
        loader = (Path(__file__).parents[1] / "worker" / "loading.py").read_text(encoding="utf-8")
        body = [body_of(loader, imports) + "\n", *[_TEST + "\n"] * (form == "pytest")]
        imports += ["import subprocess"] * (form == "pytest")
        ending = ['os.environ.pop("TRITON_INTERPRET", None)', stand_in, *_loads(plan), *ending]
        where = "It imports the code from its file. The call is at the end."
    header = [
        *textwrap.wrap(
            f"Found by kernelsight fuzz, seed {found['seed']}. {summary}: {found['message']}", 106
        ),
        "Exits 1 while that fault shows, 0 once the code is mended, and 2 if it cannot tell. No GPU needed.",
        where,
    ]
    parts = [
        "\n".join(f"# {''.join(c if c.isprintable() else '?' for c in line)}" for line in header),
        "from __future__ import annotations" * bool(code and code.future_annotations),
        preludes.OWN_FOLDER + '\nos.environ.pop("TRITON_INTERPRET", None)' if code else "",
        "\n".join(merged_imports({*imports, "import os"})),
        f"{sanitizer.code}\n",
        *body,
        'if __name__ == "__main__":\n' + textwrap.indent("\n".join(ending), "    ") + "\n",
    ]
    return "\n\n".join(filter(None, parts))


def _loads(plan: KernelPlan) -> list[str]:
    def load(target: Mapping[str, object]) -> str:
        return f"load_module({target['path']!r}, {target['module']!r}, {target['search_path']!r})"

    lines = [f"subject = {load(plan.target)}"]
    if against := plan.against:
        lines.append(
            f"reference = {'subject' if against.span.path == plan.span.path else load(against.target)}"
        )
    return lines

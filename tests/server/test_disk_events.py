"""Folders, links and environments that change under a running server. A block of 48 is an error."""

import shutil

from lsprotocol import types

WATCHING = {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}
CREATED, DELETED = types.FileChangeType.Created, types.FileChangeType.Deleted
SITE = "lib/python3.12/site-packages"
KERNEL = """\
import triton
import triton.language as tl
from {} import WIDTH

@triton.jit
def fill(out):
    tl.store(out + tl.arange(0, WIDTH), 0.0)
"""
BLOCK_POINTER = """\
import triton
import triton.language as tl

@triton.jit
def copy(x):
    block = tl.make_block_ptr(x, (16,), (1,), (0,), (16,), (0,))
    tl.store(block, tl.load(block))
"""


def sizes(width):
    return f"import triton.language as tl\nWIDTH = tl.constexpr({width})\n"


def tell(editor, *events):
    changes = [types.FileEvent(editor.uri(name), kind) for name, kind in events]
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(changes))


async def test_folders_and_links_that_are_replaced(editor):
    project = editor.project
    for name, width in {
        "pkg/a.py": 64,
        "new/a.py": 48,
        "exp-1/b.py": 64,
        "good.py": 64,
        "bad.py": 48,
    }.items():
        editor.write(name, sizes(width))
    (project / "linked.py").symlink_to("good.py")
    await editor.start(WATCHING)
    [registration] = await editor.until(lambda: editor.registrations)
    everything = {"globPattern": "**/*", "kind": types.WatchKind.Create | types.WatchKind.Delete}
    assert everything in registration.register_options["watchers"]
    for name, imported in {"one.py": "pkg.a", "exp-1/two.py": "b", "three.py": "linked"}.items():
        editor.open(name, KERNEL.format(imported))
        assert await editor.diagnostics(name) == []

    (project / "pkg").rename(project / "old")
    (project / "new").rename(project / "pkg")
    tell(editor, ("pkg", DELETED), ("old", CREATED), ("new", DELETED), ("pkg", CREATED))
    await editor.diagnostics("one.py", count=1)

    await editor.diagnostics("exp-1/two.py", count=0)
    shutil.rmtree(project / "exp-1")
    editor.write("exp-1/b.py", sizes(48))
    tell(editor, ("exp-1", DELETED), ("exp-1", CREATED))
    await editor.diagnostics("exp-1/two.py", count=1)

    (project / "linked.py").unlink()
    (project / "linked.py").symlink_to("bad.py")
    tell(editor, ("linked.py", types.FileChangeType.Changed))
    await editor.diagnostics("three.py", count=1)


async def test_an_interpreter_made_and_triton_installed_with_no_event(editor):
    await editor.start(options={"python": "../env/bin/python"})
    editor.open("kernel.py", KERNEL.format("installed"))
    assert await editor.diagnostics("kernel.py") == []

    for name in ("pyvenv.cfg", "bin/python"):
        editor.write(f"../env/{name}", "")
    editor.write(f"../env/{SITE}/installed.py", sizes(48))
    await editor.diagnostics("kernel.py", count=1)

    editor.open("pointers.py", BLOCK_POINTER)
    assert await editor.diagnostics("pointers.py") == []
    editor.write(f"../env/{SITE}/triton-3.9.0.dist-info/RECORD", "")
    editor.change("pointers.py", BLOCK_POINTER + "\n")
    assert [found.code for found in await editor.diagnostics("pointers.py")] == ["api-not-in-version"]


async def test_a_venv_made_in_the_folder(editor):
    await editor.start()
    editor.open("kernel.py", KERNEL.format("installed"))
    assert await editor.diagnostics("kernel.py") == []
    editor.write(f".venv/{SITE}/installed.py", sizes(48))
    editor.write(".venv/pyvenv.cfg", "")
    tell(editor, (".venv", CREATED))
    await editor.diagnostics("kernel.py", count=1)

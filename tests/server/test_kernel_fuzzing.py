import asyncio
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

KERNEL = """\
import torch
import triton
import triton.language as tl

@triton.jit
def double_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at, 2 * x, mask=at <= n)

def double(x):
    x = x.contiguous()
    out = torch.empty_like(x)
    double_kernel[(triton.cdiv(x.numel(), 64),)](x, out, x.numel(), BLOCK=64)
    return out
"""
TEST = "from double import double\n\ndef reference(x):\n    return 2 * x\n"
REFERENCE = "reference in test_double.py"
WINDOW = {"window": {"workDoneProgress": True, "showMessage": {}, "showDocument": {"support": True}}}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


async def start(editor, *, trusted=True):
    editor.write("double.py", KERNEL)
    editor.write("test_double.py", TEST)
    await editor.start(WINDOW, options={"trusted": trusted})
    editor.open("double.py")


def click(editor, name, command="kernelsight.fuzz"):
    params = types.ExecuteCommandParams(command, arguments=[editor.uri("double.py"), name])
    return asyncio.ensure_future(editor.client.workspace_execute_command_async(params))


async def commands(editor, name):
    """Of the lenses over a definition, by title."""
    params = types.CodeLensParams(editor.identify("double.py"))
    lenses = await editor.client.text_document_code_lens_async(params)
    resolved = [(await editor.client.code_lens_resolve_async(lens)).command for lens in lenses]
    return {each.title: each.command for each in resolved if each.arguments[1] == name}


def campaigns(editor):
    """The title and progress token of each."""
    begun = ((token, seen[0].title) for token, seen in editor.client.progress_reports.items() if seen)
    return [(title, token) for token, title in begun if title.startswith("Fuzzing")]


async def cancel(editor, running, number):
    await editor.until(lambda: len(campaigns(editor)) == number)
    title, token = campaigns(editor)[-1]
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    assert await running is None
    return title


async def test_a_finding_marks_the_kernel_and_its_script_outlives_an_edit(editor):
    await start(editor)
    editor.answer = REFERENCE
    assert (await commands(editor, "double"))["Fuzz this kernel"] == "kernelsight.fuzz"
    script = await click(editor, "double_kernel")
    assert script, editor.client.messages
    assert editor.questions == [[REFERENCE, "No reference"]]
    assert Path(to_fs_path(script)).read_text().startswith("# Found by kernelsight fuzz")
    (found,) = await editor.until(lambda: [d for d in editor.published[-1].diagnostics if d.code == "fuzz"])
    assert found.range.start.line == editor.position("double.py", "tl.store").line
    assert script in [each.location.uri for each in found.related_information]

    editor.change("double.py", "\n" + KERNEL)
    assert "fuzz" not in [each.code for each in await editor.diagnostics("double.py")]
    await click(editor, "double", (await commands(editor, "double"))["Open the failing script"])
    assert [each.uri for each in editor.client.shown_documents] == [script]


async def test_clicks_on_a_kernel_and_on_its_launcher_give_one_campaign(editor):
    await start(editor)
    editor.answer = "No reference"
    first, *others = (click(editor, name) for name in ("double", "double", "double_kernel"))
    assert await asyncio.gather(*others) == [None, None]
    assert await cancel(editor, first, 1) == "Fuzzing double"
    assert (len(editor.questions), editor.client.messages) == (1, [])


async def test_the_choice_is_remembered_after_a_restart_and_can_be_changed(editor):
    await start(editor)
    editor.answer = REFERENCE
    await cancel(editor, click(editor, "double"), 1)
    await editor.client.shutdown_session()
    await editor.client.stop()

    await start(editor)
    editor.answer = "No reference"
    assert await cancel(editor, click(editor, "double"), 1) == "Fuzzing double against reference"
    assert len(editor.questions) == 1
    change = (await commands(editor, "double"))["Against reference"]
    assert await cancel(editor, click(editor, "double", change), 2) == "Fuzzing double"
    assert "No reference" in await commands(editor, "double")


async def test_nothing_runs_if_the_question_is_dismissed_or_the_reference_is_unsaved(editor):
    await start(editor)
    assert await click(editor, "double") is None
    editor.answer = REFERENCE
    editor.open("test_double.py", TEST.replace("2", "3"))
    assert await click(editor, "double") is None
    (message,) = await editor.until(lambda: editor.client.messages)
    assert "save test_double.py first" in message.message
    assert (len(editor.questions), campaigns(editor)) == (2, [])


async def test_an_untrusted_workspace_has_no_lens_and_asks_nothing(editor):
    await start(editor, trusted=False)
    assert await commands(editor, "double") == {}
    assert await click(editor, "double", "kernelsight.fuzzAgainst") is None
    assert "not trusted" in (await editor.until(lambda: editor.client.messages))[0].message
    assert editor.questions == []

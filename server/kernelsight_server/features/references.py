"""Asks which reference a launcher is fuzzed against, and remembers the answer in the user's cache."""

import json
import os
from pathlib import Path

from lsprotocol import types

from kernelsight.files import write_file
from kernelsight.results import Reference
from kernelsight_server.documents import Document
from kernelsight_server.features import jobs
from kernelsight_server.server import Server

NONE = "No reference"
Choices = dict[str, Reference | None]
"""By the title that is offered."""


async def choices_for(server: Server, document: Document, path: Path, launcher: str) -> Choices:
    likely = await server.ask(document, lambda workspace: workspace.likely_references(path, launcher))
    titled = {f"{each.name} in {os.path.relpath(each.path, path.parent)}": each for each in likely}
    return {**titled, NONE: None}


def remembered(path: Path, name: str) -> str | None:
    """The title that was last chosen for a kernel or launcher."""
    try:
        return str(json.loads(_record(path, name).read_bytes()))
    except (OSError, ValueError):
        return None


def lens_title(path: Path, name: str) -> str:
    title = remembered(path, name) or NONE
    return title if title == NONE else f"Against {title.partition(' ')[0]}"


def remember(path: Path, name: str, title: str) -> None:
    record = _record(path, name)
    record.parent.mkdir(parents=True, exist_ok=True)
    write_file(record, json.dumps(title).encode(), replace=True)


async def ask(server: Server, launcher: str, choices: Choices) -> str | None:
    """The chosen title, or None if the question was dismissed."""
    actions = [types.MessageActionItem(title) for title in choices]
    question = types.ShowMessageRequestParams(types.MessageType.Info, f"Compare {launcher} with", actions)
    answer = await server.window_show_message_request_async(question)
    return answer.title if answer and answer.title in choices else None


def _record(path: Path, name: str) -> Path:
    return jobs.results_folder("fuzzed", path, name) / "reference.json"

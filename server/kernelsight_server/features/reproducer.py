"""The "Extract reproducer" code action, and the commands that write and run a script."""

import itertools
import os
from pathlib import Path

from lsprotocol import types

from kernelsight.files import write_file
from kernelsight.results import ReproducerOptions, UsageError
from kernelsight_server.documents import Document
from kernelsight_server.features import diagnostics, jobs
from kernelsight_server.server import Server

COMMAND = "kernelsight.extractReproducer"
LINE_COMMAND = "kernelsight.reproduceLine"
INTERPRETER_COMMAND = "kernelsight.projectInterpreter"
KIND = types.CodeActionKind.RefactorExtract


async def actions(server: Server, document: Document, line: int, *, is_asked: bool) -> list[types.CodeAction]:
    """Unasked, a definition's is offered only at its name, or every line would have a light bulb."""
    target = await server.try_asking(document, lambda workspace: workspace.definition_at(document.path, line))
    if target is None:
        return []
    title = f"Extract reproducer for {target.name}"
    command = types.Command(title, command=COMMAND, arguments=[document.uri, target.name])
    offered = [types.CodeAction(title, kind=KIND, command=command)]
    findings = await diagnostics.findings_for(server, document)
    for found in findings.diagnostics:
        is_here = found.span.line <= line <= found.span.end_line
        if is_here and found.severity != "hint" and found.rule != "syntax-error":
            title = f"Extract reproducer for this {found.rule} {found.severity}"
            command = types.Command(title, command=LINE_COMMAND, arguments=[document.uri, line, found.rule])
            shown = [diagnostics.converted(server, document, found)]
            offered.insert(-1, types.CodeAction(title, kind=KIND, command=command, diagnostics=shown))
    return offered if is_asked or line == target.span.line else offered[:-1]


def register(server: Server) -> None:
    @server.command(COMMAND)
    async def extract(uri: str, name: str) -> str | None:
        """Returns the new file's URI."""
        return await extract_or_warn(uri, name, None)

    @server.command(LINE_COMMAND)
    async def extract_line(uri: str, line: int, rule: str) -> str | None:
        """`line` counts from 1. With an empty `rule`, whatever is on the line is reproduced."""
        return await extract_or_warn(uri, line, rule or None)

    async def extract_or_warn(uri: str, target: str | int, rule: str | None) -> str | None:
        with jobs.failures_shown(server, "extract a reproducer"):
            return await _extract(server, uri, target, rule)
        return None

    @server.command(INTERPRETER_COMMAND)
    async def interpreter(uri: str) -> str | None:
        """The Python that a client should run a reproducer with."""
        with jobs.failures_shown(server, "run the reproducer"):
            document = jobs.trusted_document(server, uri)
            return str(await server.ask(document, lambda workspace: workspace.interpreter()))
        return None


async def _extract(server: Server, uri: str, target: str | int, rule: str | None) -> str:
    document, options = jobs.open_document(server, uri), ReproducerOptions(shares_folder=True)
    script = await server.ask(
        document, lambda workspace: workspace.reproducer(document.path, target, options, rule=rule)
    )
    path = _unused_path(server, _folder_for(server, document) / script.file_name)
    if not server.client_has("window.show_document.support") and _can_create_files(server):
        await _create_through_client(server, path, script.text)
    else:
        write_file(path, script.text.encode(), replace=False)
        await jobs.show_file(server, path, take_focus=True)
    if script.unresolved:
        server.warn(f"{path.name} is incomplete: {'; '.join(script.unresolved)}")
    return server.uri_of(path)


def _folder_for(server: Server, document: Document) -> Path:
    """Beside the source, unless that is untitled or part of an installed package."""
    folder = document.path.parent
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(folder.parts)
    is_own = document.uri.startswith("file:") and not is_installed and folder.is_dir()
    return folder if is_own else server.folder_of(document)


def _unused_path(server: Server, wanted: Path) -> Path:
    unsaved = {document.path for document in server.documents.values()}
    numbered = (wanted.with_stem(f"{wanted.stem}_{number}") for number in itertools.count(2))
    return next(p for p in itertools.chain([wanted], numbered) if p not in unsaved and not os.path.lexists(p))


def _can_create_files(server: Server) -> bool:
    operations = server.client_has("workspace.workspace_edit.resource_operations")
    return bool(
        server.client_has("workspace.apply_edit")
        and isinstance(operations, list | tuple)
        and types.ResourceOperationKind.Create in operations
    )


async def _create_through_client(server: Server, path: Path, text: str) -> None:
    uri, start = server.uri_of(path), types.Position(0, 0)
    insertion = types.TextDocumentEdit(
        types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=None),
        [types.TextEdit(types.Range(start, start), text)],
    )
    edit = types.WorkspaceEdit(document_changes=[types.CreateFile(uri), insertion])
    outcome = await server.workspace_apply_edit_async(
        types.ApplyWorkspaceEditParams(edit, "Extract reproducer")
    )
    if not outcome.applied:
        raise UsageError(outcome.failure_reason or f"the editor did not create {path}")

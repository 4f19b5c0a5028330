"""The command behind the Compile lens. It runs the project's interpreter, so it needs a trusted workspace."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsight_server.features import diagnostics, jobs
from kernelsight_server.server import Server

if TYPE_CHECKING:
    from kernelsight.compiling import Compilation

COMMAND = "kernelsight.compile"


def register(server: Server) -> None:
    @server.command(COMMAND)
    async def compile_kernel(uri: str, name: str) -> str | None:
        """Returns the URI of the report, or None if there is none."""
        with jobs.failures_shown(server, "compile"):
            return await _compile(server, uri, name)
        return None


async def _compile(server: Server, uri: str, name: str) -> str:
    from kernelsight.compiling import compile_plan

    document = jobs.trusted_document(server, uri)
    plan = await server.ask(document, lambda workspace: workspace.compile_plan(document.path, name))
    compiled = list(server.documents.values())
    compilation = await jobs.with_progress(
        server,
        f"Compiling {plan.name}",
        lambda tell, cancel: compile_plan(
            plan, lambda done, total: tell(done / total, f"{done} of {total}"), cancel=cancel
        ),
    )
    failures = compilation.diagnostics()
    for each in compiled:
        server.worker_findings[each.uri, plan.name] = each, [d for d in failures if d.span.path == each.path]
    diagnostics.check_open_documents(server, refresh_hints=False)
    report = _write_report(compilation)
    await jobs.show_file(server, report)
    return report.as_uri()


def _write_report(compilation: Compilation) -> Path:
    """Into the user's cache, where each kernel keeps only its last results."""
    from kernelsight.compiling import COLUMNS

    plan = compilation.plan
    folder = jobs.results_folder("compiled", plan.span.path, plan.name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for path, text in compilation.stage_files(folder).items():
        path.write_text(text, encoding="utf-8")
    rows = [[*COLUMNS, "code"], ["---"] * (len(COLUMNS) + 1)]
    for number, outcome in enumerate(compilation.outcomes, 1):
        links = (f"[{s.upper()}]({compilation.stage_path(folder, number, s).name})" for s in outcome.stages)
        rows.append([str(number), *map(_escaped, outcome.cells()), " ".join(links)])
    parts = [f"### {_escaped(compilation.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    parts += [_escaped(f"Assumed {', '.join(plan.assumed)}.")] * bool(plan.assumed)
    parts += [_escaped(f"{d.span.path.name}:{d.span.line}: {d.message}") for d in compilation.diagnostics()]
    report = folder / f"{plan.entry}.md"
    report.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return report


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))

"""Inlay hints for host syncs, in the code that runs at every step."""

from __future__ import annotations

from kernelsight.checking import Analysis
from kernelsight.kernels.launch import LAUNCHES
from kernelsight.results import Span
from kernelsight.tensors.syncs import HOST_SYNCS


def host_syncs(analysis: Analysis) -> list[Span]:
    """Those of this file that a `forward` or a launcher reaches."""
    spans = {
        site.span
        for entry in analysis.entries
        if entry.name.endswith(".forward") or (entry.kind != "script" and entry.notes[LAUNCHES])
        for site in entry.notes[HOST_SYNCS]
        if site.module is analysis.module
    }
    return sorted(span for span in spans if span.end_line not in analysis.module.file.damaged)

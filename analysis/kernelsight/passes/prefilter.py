"""What a file's text says before it is interpreted, so that code with no passes pays for none."""

from __future__ import annotations

import re

from kernelsight.source.module import Module, per_module

# Each starts with plain text, which `re` finds far sooner than any one of several alternatives.
_FX = (r"torch\.(?:fx(?!\.wrap)|export)", r"executorch", r"import fx\b")
_PASSES = (
    *_FX,
    r"torch\.(?:_?ops\b|_inductor\.(?:custom_graph_pass|fx_passes))",
    r"import (?:.*, )?(?:fx|ops)\b",
    r"aten\b(?<!\waten)",
    r"prims\.",
    r"Pass(?:(?<=\wPass)(?![a-z])|Result|Manager|Base|Type|\()",
    r"pass(?:es(?: import\b| *[=:]|[(\[.]\S)|_manager|(?<=_pass)\()",
    r"PASSES|PIPELINE",
    r"pipeline\(",
    r"Program(?:Manager|(?<=ExportedProgram))",
    r"graph(?:_module|\.(?:nodes|call_function|inserting_))",
)


@per_module
def may_have_passes(module: Module) -> bool:
    """Whether it may define, list or run a pass, or name an operator."""
    return any(re.search(pattern, module.text) for pattern in _PASSES)


@per_module
def imports_fx(module: Module) -> bool:
    return any(re.search(pattern, module.text) for pattern in _FX)

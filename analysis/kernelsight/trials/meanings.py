"""What an argument holds, where only its name and annotation say so."""

from __future__ import annotations

import ast
import re

_BOUNDARIES = re.compile(r"cu_\w*(seq|len)|indptr|start_loc|^(seq_)?offs(ets)?$", re.IGNORECASE)


def holds_boundaries(name: str) -> bool:
    """Whether a tensor lists where each of several sequences starts, and where the last ends."""
    return bool(_BOUNDARIES.search(name))


_INDICES = re.compile(
    r"(^|_)(idx|ids?|index|indices|labels?|targets?|positions|(seq)?lens|lengths)($|_)|_tables?$"
)
_FLOATS = (
    (re.compile(r"eps"), 1e-5),
    (re.compile(r"softcap|(^|_)cap$|theta|limit|threshold"), 30.0),
    (re.compile(r"dropout|smoothing|(^|_)p$|^offset$|decay"), 0.0),
    (re.compile(r"scal(e|ing)|alpha|beta|gamma|temperature|multiplier|momentum|ratio|^lr$"), 0.5),
)
_NUMBERS = {"num_warps": 4, "num_stages": 1, "ignore_index": -100}
_BLOCK = re.compile(r"(?i:block(_size)?(_\w+)?|\w*(chunk|page|block)_size)|B[A-Z]")


def holds_indices(name: str, annotation: str) -> bool:
    is_integer = "LongTensor" in annotation or "IntTensor" in annotation
    return is_integer or holds_boundaries(name) or bool(_INDICES.search(name))


def primal_of(name: str) -> str:
    """The parameter that a gradient such as `dk` or `grad_x` belongs to. Empty for another name."""
    found = re.fullmatch(r"(?:grad_|d_?)(\w+)", name)
    return found[1] if found else ""


def names_axis(name: str, function: ast.AST) -> bool:
    """Whether an integer says which axis is meant. A `dim` may also be a width."""
    as_axis = rf"(dim|axis)={name}\b|shape\[{name}\]|\.(size|transpose|movedim)\({name}\b|\b{name} < 0"
    return name in ("dim", "axis") and re.search(as_axis, ast.unparse(function)) is not None


def is_flag_name(name: str) -> bool:
    return name.startswith(("is_", "use_", "has_", "return_", "output_final_", "store_", "save_"))


def usual_number(name: str, annotation: str) -> int | float | None:
    """For a scalar that no size depends on."""
    if name in _NUMBERS:
        return _NUMBERS[name]
    if name.endswith("_mode") and "str" not in annotation:
        return 0
    usual = None if "int" in annotation else next((n for form, n in _FLOATS if form.search(name)), None)
    return 1.0 if usual is None and "float" in annotation else usual


def is_block_name(name: str | None) -> bool:
    return _BLOCK.fullmatch(name or "") is not None

"""Plausible values for arguments that analysis knows nothing about, from their use and their names."""

import re

from kernelsight.kernels.indexing.roles import Use
from kernelsight.reproducer.kernels.parameter_uses import Role
from kernelsight.reproducer.scenario import is_few

STEP = 16
"""Between the boundaries of packed sequences."""
LENGTH = 4
_BOUNDARIES = re.compile(r"^cu_|cu_?seq|offs|indptr|start_(loc|len)|cumsum|^cum_", re.IGNORECASE)
_LENGTHS = re.compile(r"len(gth)?s?(_|$)|counts?(_|$)|sizes", re.IGNORECASE)
_INTEGERS = re.compile(
    r"ind(ex|ices|ptr)|(^|_)(idx|ids?|labels?|targets?|positions?|(seq)?lens|lengths|start_(loc|len))(_|$)",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"^(n|num)_|^[A-Z]{1,3}$|seed|size|dim|stride|index|offset|len|rank|BLOCK", re.IGNORECASE)
_SCALAR = re.compile(r"^(n|num)_|(^|_)(eps|epsilon|scale|dim|size|alpha|seed|temperature|axis)$")
_FLAG = re.compile(r"^(is|has|use|do|with|enable)_", re.IGNORECASE)
_OUTPUT_FLAG = re.compile(r"^(store|save|return|output|write)_", re.IGNORECASE)


def holds_integers(name: str, use: Role) -> bool:
    return Role.INDICES in use or bool(_INTEGERS.search(name)) or name.startswith("cu_")


def use_by_name(name: str) -> Use:
    return Use.OFFSETS if _BOUNDARIES.search(name) else Use.LENGTHS if _LENGTHS.search(name) else Use.INDICES


def integer_contents(use: Use, shape: str, options: str, total: str | None = None) -> str:
    """An expression for a tensor whose contents are valid for that use."""
    if use is Use.OFFSETS:
        steps = f"({STEP} * torch.ones({shape}).cumsum(-1) - {STEP})"
        return f"{steps}{f'.clamp(max={total})' if total else ''}.to({options})"
    if use is Use.LENGTHS:
        return f"torch.full({shape}, {LENGTH}, {options})"
    return f"torch.zeros({shape}, {options})"


def names_total(name: str) -> bool:
    """Whether a size is the number of tokens, which the boundaries of packed sequences may not pass."""
    return bool(re.fullmatch(r"T|(?i:(total|n|num)_tokens|total_\w*len\w*)", name))


def names_scalar(name: str) -> bool:
    return bool(_FLAG.match(name) or _SCALAR.search(name))


def scalar(name: str, use: Role, annotation: str) -> str:
    if Role.DTYPE in use or name.lower().endswith("dtype"):
        return "tl.float32"
    if not use & (Role.NUMBER | Role.COMPUTED) and (
        Role.TESTED in use or _FLAG.match(name) or annotation == "bool"
    ):
        return repr(bool(_OUTPUT_FLAG.match(name)))
    if re.search(r"(^|_)eps", name, re.IGNORECASE):
        return "1e-5"
    if "ignore" in name.lower():
        return "-100"
    if re.search(r"warps|stages", name, re.IGNORECASE):
        return "2"
    if re.search(r"(^|_)(offset|start|off|base)(_|$)", name, re.IGNORECASE) and "stride" not in name.lower():
        return "0"
    if "stride" not in name.lower() and is_few(name):
        return "2"
    is_float = annotation == "float" or re.search(r"scale|alpha|beta|temp|^(p|lr)$", name, re.IGNORECASE)
    if Role.NUMBER in use or annotation == "int" or (_WHOLE.search(name) and not is_float):
        return "32"
    return "0.5" if Role.COMPUTED in use or is_float else "1"

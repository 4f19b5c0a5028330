"""The sizes of one draft: small numbers that are usual for what each size is called."""

import re

from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Dim, Kind, Size, Symbol, as_symbol

WIDTH = 32
GRID = 6
# A declared number up to this is kept, since it may well be a mode and no size.
_SMALL = 16
# These agree with each other even where no assert says that they must. The first match holds.
_USUAL = {
    r"(^|_)(idx|index|id)$": 0,
    r"head_?(dim|size)|dim_head|d_kv|d_head|^key_dim": 16,
    r"heads|n_?head$|n_?groups?$": 2,
    r"layers$|blocks$|^depths?$|per_tok|top_?k": 2,
    r"experts$": 4,
    r"kernel|^k$": 3,
    r"stride|dilation|groups$": 1,
    r"patch_size|window|factor|ratio|reduction": 4,
    r"(image|img|input)_size": 32,
    r"resolution|(feat|grid)_size": GRID,
    r"intermediate|ffn|mlp|d_ff|inner": 48,
    r"^out_|_out$|labels|classes|vocab|position": 64,
    r"hidden|embed|(^|_)dim$|d_model|^in_|_in$|channel|chs|planes|features|width": WIDTH,
}
_ONLY_MAKES_SLOW = re.compile(r"(num|n)_\w*layers$|coder_layers$|^depth$|vocab|experts$|per_tok|top_?k|_id$")


def usual_size(name: str) -> int | None:
    return next((size for pattern, size in _USUAL.items() if re.search(pattern, name)), None)


def small(name: str, declared: int) -> int:
    usual = usual_size(name)
    if usual is not None and (declared > _SMALL or re.search("head|layers|depth|per_tok|top_?k|group", name)):
        return min(usual, declared)
    return declared if declared <= _SMALL else min(declared, WIDTH)


def authors(name: str, declared: int) -> int:
    """The author's widths agree with each other, whatever the code asks of them."""
    return small(name, declared) if _ONLY_MAKES_SLOW.search(name) else declared


class Sizes:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.named: dict[str, Dim] = {}

    def add(self, name: str, number: int | None, analysed: Val = None, prefix: str = "") -> Dim:
        """The size that analysis knows under this name, or a new one. Solving starts from `number`."""
        if (size := size_of(analysed)) is None:
            size = Symbol(prefix + name, Kind.UNKNOWN if analysed is None else Kind.PARAMETER).size
        size = self.scenario.facts.dim(size)
        self.prefer(size, number)
        self.named.setdefault(name, size)
        return size

    def prefer(self, size: Dim, number: int | None) -> None:
        if (symbol := as_symbol(size)) and number is not None:
            self.scenario.prefer(symbol, number)

    def find(self, *patterns: str) -> Dim | None:
        """The first size whose whole name matches, for the first pattern that any does."""
        matches = (size for p in patterns for name, size in self.named.items() if re.fullmatch(p, name))
        return next(matches, None)


def size_of(value: Val) -> Dim | None:
    """The size that a value is, if the code uses it as one."""
    if isinstance(value, Opaque):
        return value.size if value.used_as_size else None
    return value if isinstance(value, Size) or type(value) is int else None

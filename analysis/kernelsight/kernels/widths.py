"""In how many bits an index is worked out, and the products that went into it.

Element types cannot say this: most arguments and loaded indices have a type that only the caller knows.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from kernelsight.interpreter.core.values import Site
from kernelsight.sizes import Dim
from kernelsight.tensors.dtypes import DType

if TYPE_CHECKING:
    from kernelsight.kernels.block import Block, Buffer

MOST_KEPT = 8


class Source(NamedTuple):
    """Where an index begins: a program id, or a load from `buffer`."""

    site: Site
    buffer: Buffer | None = None


class Scaling(NamedTuple):
    """An index times a stride, or times several factors in turn."""

    position: Dim | None
    factor: Dim
    is_wide: bool
    sources: tuple[Source, ...]
    site: Site
    is_left: bool
    """Whether the index is the left operand there."""
    first: Site
    """The first multiplication on the way."""
    is_widened_late: bool = False
    """Whether its 32-bit result was then converted to 64 bits."""


class Width(NamedTuple):
    is_wide: bool = False
    sources: tuple[Source, ...] = ()
    scalings: tuple[Scaling, ...] = ()
    """Those that it is the sum of."""

    def joined(self, other: Width) -> Width:
        if other is PLAIN or other is self:
            return self
        if self is PLAIN:
            return other
        sources = self.sources + tuple([each for each in other.sources if each not in self.sources])
        scalings = self.scalings + tuple([each for each in other.scalings if each not in self.scalings])
        return Width(self.is_wide or other.is_wide, sources[:MOST_KEPT], scalings[:MOST_KEPT])


PLAIN = Width()


def is_64_bits(dtype: DType) -> bool:
    return dtype.known and dtype.bits == 64


def begun(site: Site, dtype: DType, buffer: Buffer | None = None) -> Width:
    return PLAIN if dtype.category == "float" else Width(is_64_bits(dtype), (Source(site, buffer),))


def after_cast(width: Width, dtype: DType) -> Width:
    if dtype.category == "float":
        return PLAIN
    scalings = width.scalings
    if is_64_bits(dtype):
        scalings = tuple([each._replace(is_widened_late=not each.is_wide) for each in scalings])
    # A type that we cannot tell is most often the author's choice between int32 and int64.
    return Width(not dtype.known or dtype.bits == 64, width.sources, scalings)


def after_operator(site: Site, operator: str, left: Block, right: Block) -> Width:
    width = left.width.joined(right.width)
    if not width.is_wide and (is_64_bits(left.dtype) or is_64_bits(right.dtype)):
        width = width._replace(is_wide=True)
    if operator in ("add", "sub") or width is PLAIN:
        return width
    is_left = bool(left.width.sources) or (not right.width.sources and bool(left.shape))
    index, factor = (left, right) if is_left else (right, left)
    if operator != "mul" or factor.index is None or not (width.sources or index.shape):
        return Width(width.is_wide, width.sources)
    earlier = [each.first for each in index.width.scalings if each.is_wide == width.is_wide]
    first = earlier[0] if earlier else site
    scaling = Scaling(index.integer, factor.index, width.is_wide, index.width.sources, site, is_left, first)
    return Width(width.is_wide, width.sources, (scaling,))

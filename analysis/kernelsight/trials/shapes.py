"""The shapes of a call's tensors. What the host leaves open is filled in from how the tensors are walked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import prod

from kernelsight.sizes import Dim, Facts, Rest, Shape, Symbol, as_symbol, symbols_of
from kernelsight.tensors.tensor import Tensor
from kernelsight.trials.evaluation import Sample, size_at

ANY_LENGTH = 2


class Shapes:
    """`free` has the symbols that nothing but a tensor's shape mentions, so that they may still change."""

    def __init__(self, facts: Facts, sample: Sample, free: Collection[Symbol] = ()) -> None:
        self.facts = facts
        self.sample = dict(sample)
        self.free = set(free)
        self._rests: dict[Rest, tuple[int, ...]] = {}
        self.decided: dict[str, tuple[int, ...]] = {}
        """By parameter, the shapes that do not follow from a symbolic one."""

    def at(self, size: Dim) -> int:
        size = self.facts.dim(size)
        for symbol in symbols_of(size):
            self.sample.setdefault(symbol, ANY_LENGTH if symbol.default is None else symbol.default)
        value = size_at(size, self.sample)
        return ANY_LENGTH if value is None else value

    def is_open(self, tensor: Tensor) -> bool:
        return any(map(self._free_symbol, self.facts.shape(tensor.shape)))

    def of(self, name: str, tensor: Tensor | None) -> tuple[int, ...]:
        if tensor is None or name in self.decided:
            return self.decided.get(name, (ANY_LENGTH,))
        return tuple(n for part in self.facts.shape(tensor.shape) for n in self._lengths(part))

    def fit(self, name: str, tensor: Tensor | None, walked: Sequence[int]) -> None:
        """Make room for a walk over axes of these lengths, outermost first."""
        if tensor is None:
            if prod(walked) > prod(self.decided.get(name, (0,))):
                self.decided[name] = tuple(walked) or (1,)
            return
        shape = self.facts.shape(tensor.shape)
        open_parts = [part for part in shape if self._free_symbol(part)]
        if not open_parts:
            return
        fixed = prod(n for part in shape if part not in open_parts for n in self._lengths(part))
        missing = -(-prod(walked) // max(fixed, 1))
        lengths = self._aligned(shape, list(walked))
        if lengths is None or prod(n for each in lengths for n in each) != missing:
            lengths = [() if isinstance(part, Rest) else (1,) for part in open_parts]
            lengths[0] = (missing,)
        for part, own in zip(open_parts, lengths, strict=True):
            self._settle(part, own)

    def imitate(self, tensor: Tensor, model: Sequence[int]) -> None:
        """Give its open parts the lengths that stand in their places in `model`."""
        shape = self.facts.shape(tensor.shape)
        gap = next((at for at, part in enumerate(shape) if isinstance(part, Rest)), len(shape))
        for at, part in enumerate(shape):
            place = at if at <= gap else len(model) - len(shape) + at
            if isinstance(part, Rest):
                self._settle(part, tuple(model[at : max(len(model) - len(shape) + at + 1, 0)]))
            else:
                self._settle(part, (model[place] if 0 <= place < len(model) else ANY_LENGTH,))

    def _aligned(self, shape: Shape, walked: list[int]) -> list[tuple[int, ...]] | None:
        """The walked axes that each open part stands for, where the others take theirs by their lengths."""
        groups: list[list[Dim | Rest]] = [[]]
        found: list[tuple[int, ...]] = []
        for part in reversed(shape):
            if self._free_symbol(part):
                groups[-1].append(part)
                continue
            length = prod(self._lengths(part))
            if length == 1 and not groups[-1]:
                continue
            # The parts after this one take the axes up to the first that can hold it.
            least = sum(not isinstance(each, Rest) for each in groups[-1])
            places = range(len(walked) - 1, -1, -1) if groups[-1] else range(len(walked))[-1:]
            fitting = [at for at in places if length and walked[at] % length == 0]
            at = next((at for at in fitting if len(walked) - at > least), next(iter(fitting), None))
            if at is None:
                return None
            found += _shared_out(groups[-1], walked[at + 1 :])
            walked[at:] = [walked[at] // length] * (walked[at] != length)
            groups.append([])
        return [*found, *_shared_out(groups[-1], walked)][::-1]

    def _settle(self, part: Dim | Rest, lengths: tuple[int, ...]) -> None:
        if symbol := self._free_symbol(part):
            self.free.discard(symbol)
            self.sample[symbol] = prod(lengths)
            if isinstance(part, Rest):
                self._rests[part] = lengths

    def _free_symbol(self, part: Dim | Rest) -> Symbol | None:
        symbol = as_symbol(self.facts.dim(part.numel if isinstance(part, Rest) else part))
        return symbol if symbol in self.free else None

    def _lengths(self, part: Dim | Rest) -> tuple[int, ...]:
        if not isinstance(part, Rest):
            return (self.at(part),)
        elements, lengths = self.at(part.numel), self._rests.get(part)
        rank = (
            None if as_symbol(part.count) in self.free else size_at(self.facts.dim(part.count), self.sample)
        )
        if elements == 1 and rank is None and (part.front or part.back):
            return ()
        if lengths is not None and rank in (None, len(lengths)):
            return lengths
        return (*[1] * ((rank or 1) - 1), elements)


def regrouped(lengths: Sequence[int], models: Sequence[Sequence[int]]) -> list[int]:
    """As many elements, with the leading axes of the model that accounts for most of them.

    A kernel may walk batch and heads as one axis, or time as two, which the host does not expect.
    """
    heads = {prod(lengths[:count]): count for count in range(1, len(lengths) + 1)}
    shared = (model[:count] for model in models for count in range(1, len(model) + 1))
    head = max(
        (each for each in shared if prod(each) in heads), key=lambda each: (prod(each), len(each)), default=()
    )
    return [*head, *lengths[heads[prod(head)] :]] if prod(head) > 1 else list(lengths)


def _shared_out(parts: Sequence[Dim | Rest], lengths: Sequence[int]) -> list[tuple[int, ...]]:
    """One length for each of `parts`, which run from the innermost; a `Rest` takes what the others leave."""
    left, shares = list(lengths), []
    for position, part in enumerate(parts):
        later = parts[position + 1 :]
        if isinstance(part, Rest):
            kept = min(sum(not isinstance(each, Rest) for each in later), len(left))
            shares.append(tuple(left[kept:]))
            del left[kept:]
        elif later:
            shares.append((left.pop() if left else 1,))
        else:
            shares.append((prod(left),))
    return shares

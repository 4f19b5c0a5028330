"""From symbolic arguments and a sample of sizes to the arguments of a concrete call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.sizes import Dim, Facts, Rest, Size
from kernelsight.tensors.tensor import Tensor
from kernelsight.trials.entries import EntryCall
from kernelsight.trials.evaluation import Sample, size_at
from kernelsight.witness import Contents, Input, Inputs, TensorInput, Trial


@dataclass(frozen=True)
class Change:
    """What is to be different about one tensor of a call."""

    dtype: str | None = None
    contents: Contents | None = None
    shape: tuple[int, ...] | None = None
    strided: bool = False
    """A view that takes every other element of its last axis."""
    padded: bool = False
    """A view that takes the first half of each row."""
    strides: tuple[int, ...] | None = None

    def applied(self, tensor: TensorInput) -> TensorInput:
        shape = tensor.shape if self.shape is None else self.shape
        strides = self.strides or tensor.strides
        if self.strided or self.padded:
            steps = [2]
            for length in reversed(shape[1:]):
                steps.insert(0, steps[0] * length)
            strides = (*steps[:-1], 1 if self.padded else 2)
        dtype, contents = self.dtype or tensor.dtype, self.contents or tensor.contents
        return replace(tensor, shape=shape, strides=strides, dtype=dtype, contents=contents)


def tensor_in(value: Val) -> Tensor | None:
    """The tensor that an argument is, or was taken for."""
    tensor = value.parts.get(Tensor) if isinstance(value, Opaque) else value
    return tensor if isinstance(tensor, Tensor) else None


def sizes_of(value: Val, facts: Facts) -> Iterator[Dim]:
    if tensor := tensor_in(value):
        for part in facts.shape(tensor.shape):
            yield from (part.numel, part.count) if isinstance(part, Rest) else (part,)
    elif isinstance(value, Size):
        yield value
    elif isinstance(value, Opaque) and value.used_as_size:
        yield value.size


def trial_of(entry: EntryCall, facts: Facts, sample: Sample, changes: Mapping[str, Change | Input]) -> Trial:
    def at(size: Dim) -> int:
        value = size_at(facts.dim(size), sample)
        return 2 if value is None else value

    arguments: list[tuple[str, Input]] = []
    for name, value in entry.arguments.items():
        change = changes.get(name, Change())
        if not isinstance(change, Change):
            arguments.append((name, change))
        elif tensor := tensor_in(value):
            shape = tuple(at(p.numel if isinstance(p, Rest) else p) for p in facts.shape(tensor.shape))
            arguments.append((name, change.applied(TensorInput(shape))))
        elif entry.function.default(name) is UNBOUND:
            arguments.append((name, next(map(at, sizes_of(value, facts)), 1)))
    given: Inputs = tuple(arguments)
    return Trial(entry.function.module.file.path, entry.name, given, backward=entry.backward)

"""Batches from a `DataLoader` that stacks its samples in the default way."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.operations import subscript
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Repeat, Val
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.interpreter.objects.containers import List
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, Kind, Rest, cdiv, fresh
from kernelsight.tensors.tensor import Tensor

_KEEP_SHAPES = frozenset({"shuffle", "num_workers", "pin_memory", "generator", "persistent_workers"})


class TensorDataset(Opaque):
    __slots__ = ("tensors",)

    def __init__(self, tensors: tuple[Tensor, ...]) -> None:
        super().__init__(origin="torch")
        self.tensors = tensors


class Loader(Opaque):
    __slots__ = ("batches", "dataset", "rows")

    def __init__(self, dataset: TensorDataset | Instance, rows: Dim, batches: Dim) -> None:
        super().__init__(origin="torch")
        self.dataset = dataset
        self.rows = rows
        self.batches = batches

    def items(self, frame: Frame) -> tuple[Val, ...]:
        if isinstance(self.dataset, TensorDataset):
            sample: Val = tuple(Tensor(each.shape[1:], each.dtype) for each in self.dataset.tensors)
        else:
            # Making samples is no part of a model's cost.
            start = len(frame.run.trace)
            sample = frame.force(subscript(frame, self.dataset, fresh(low=0)))
            del frame.run.trace[start:]
        if type(sample) is tuple and not has_gap(sample):
            return (
                Repeat(List(frame, tuple(self._stacked(frame.force(each)) for each in sample)), self.batches),
            )
        return (Repeat(self._stacked(sample), self.batches),)

    def _stacked(self, part: Val) -> Val:
        return Tensor((self.rows, *part.shape), part.dtype) if isinstance(part, Tensor) else Opaque()


def _makes_samples(dataset: Val) -> bool:
    if not isinstance(dataset, Instance):
        return False
    defined = [
        dataset.cls.lookup(name) is not UNBOUND for name in ("__getitem__", "__getitems__", "__iter__")
    ]
    return defined == [True, False, False]


@LIBRARY.function("torch.utils.data.TensorDataset")
def tensor_dataset(frame: Frame, *tensors: Val) -> TensorDataset:
    if not tensors or not all(
        isinstance(each, Tensor) and each.shape and not isinstance(each.shape[0], Rest) for each in tensors
    ):
        raise Undecided
    return TensorDataset(tensors)


@LIBRARY.function("torch.utils.data.DataLoader")
def data_loader(
    frame: Frame, dataset: Val, batch_size: Val = 1, *, drop_last: Val = False, **options: Val
) -> Loader:
    if (
        not (isinstance(dataset, TensorDataset) or _makes_samples(dataset))
        or not options.keys() <= _KEEP_SHAPES
    ):
        raise Undecided
    if type(batch_size) is not int or batch_size < 1:
        raise Undecided
    samples = frame.facts.shape(dataset.tensors[0].shape)[0] if isinstance(dataset, TensorDataset) else None
    if type(samples) is int and (drop_last is True or samples % batch_size == 0):
        return Loader(dataset, batch_size, samples // batch_size)
    # The last batch may be shorter.
    batches = cdiv(samples, batch_size) if drop_last is False and type(samples) is int else fresh(low=0)
    return Loader(dataset, fresh("batch", Kind.INPUT, low=1, high=batch_size), batches)

"""The items of short constant vectors, from which models take sizes and rates with `item` and `tolist`."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.containers import List
from kernelsight.tensors.calls import Call, is_sequence
from kernelsight.tensors.foreign.numpy_sizes import MOST_KNOWN, Numbers, is_number
from kernelsight.tensors.registration import FOLLOWERS
from kernelsight.tensors.tensor import Tensor

_REDUCTIONS: dict[str, Callable[[Numbers], float]] = {"sum": sum, "prod": math.prod, "max": max, "min": min}


def _single(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _remember(tensor: Val, items: Iterable[Val]) -> None:
    if not isinstance(tensor, Tensor) or tensor.dtype.name not in ("int32", "int64", "float32"):
        return
    numbers = tuple(items)
    fits = tensor.shape == (len(numbers),) or (not tensor.shape and len(numbers) == 1)
    if fits and all(is_number(number) and abs(number) < 2**31 for number in numbers):
        convert = _single if tensor.dtype.name == "float32" else int
        tensor.storage.contents[tensor] = tuple(map(convert, numbers))


def known_items(value: Val) -> Numbers | None:
    return value.storage.contents.get(value) if isinstance(value, Tensor) else None


def _created(call: Call, given: Sequence[Val], result: Val) -> Val:
    shape = getattr(result, "shape", None)
    if not given or not shape or type(count := shape[0]) is not int or not 0 < count <= MOST_KNOWN:
        return result
    if call.name in ("tensor", "as_tensor"):
        _remember(result, call.items(given[0]) if is_sequence(given[0]) else ())
    elif len(given) >= 2 and count > 1 and all(is_number(each) and abs(each) < 2**31 for each in given):
        # torch counts from both ends towards the middle.
        start, end = map(_single, given[:2])
        step = _single((end - start) / (count - 1))
        ends = (start + step * i if i < count // 2 else end - step * (count - 1 - i) for i in range(count))
        _remember(result, ends if result.dtype.name == "float32" else ())
    return result


def _derived(call: Call, given: Sequence[Val], result: Val) -> Val:
    if not given or not (numbers := known_items(given[0])):
        return result
    name, is_vector = call.name, bool(given[0].shape)
    if name in ("item", "tolist"):
        return List(call.frame, numbers) if name == "tolist" and is_vector else numbers[0]
    if name == "iter" and type(result) is tuple and len(result) == len(numbers):
        for row, number in zip(result, numbers, strict=True):
            _remember(row, (number,))
    elif name == "getitem":
        if type(index := given[1]) is int and -len(numbers) <= index < len(numbers):
            _remember(result, (numbers[index],))
    elif name in _REDUCTIONS:
        if len(given) == 1 and getattr(result, "shape", None) == ():
            _remember(result, (_REDUCTIONS[name](numbers),))
    elif name == "cumsum":
        _remember(result, accumulate(numbers))
    else:
        _remember(result, map(round, numbers) if name == "round" else numbers)
    return result


FOLLOWERS.update(dict.fromkeys(("tensor", "as_tensor", "linspace"), _created))
FOLLOWERS.update(dict.fromkeys(("item", "tolist", "iter", "getitem", "cumsum", *_REDUCTIONS), _derived))
FOLLOWERS.update(dict.fromkeys(("round", "long", "int", "float", "to", "clone", "cpu", "detach"), _derived))

"""NumPy as models use it to work out sizes: on numbers, and on short vectors whose items are known."""

from __future__ import annotations

import math
import operator as python
from collections.abc import Callable, Iterable
from itertools import accumulate

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY, unknown_call
from kernelsight.interpreter.core.operations import call_with
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Repeat, Val, Value
from kernelsight.interpreter.objects.containers import List
from kernelsight.interpreter.objects.sequences import forced_items, has_gap, length
from kernelsight.interpreter.syntax.arithmetic import binary
from kernelsight.sizes import Kind, Size, is_dim
from kernelsight.tensors.calls import is_sequence
from kernelsight.tensors.dtypes import DTYPES, DType
from kernelsight.tensors.tensor import Tensor, numel

MOST_KNOWN = 128
Numbers = tuple[float, ...]

LIBRARY.constants |= {"numpy.pi": math.pi, "numpy.e": math.e, "numpy.inf": math.inf, "numpy.newaxis": None}


def is_number(value: Val) -> bool:
    return type(value) in (int, float)


def element_type(dtype: Val) -> DType:
    name = str(getattr(dtype, "name", dtype)).rpartition(".")[2]
    name = {"int": "int64", "float": "float64"}.get(name, name)
    return DTYPES[name] if name in DTYPES and name[-1].isdigit() else DType(None)


class Array(Opaque):
    """An array that remembers what tensor it would make and, if it is a short vector, its items."""

    __slots__ = ("numbers",)

    def __init__(self, tensor: Tensor, numbers: Numbers | None = None) -> None:
        super().__init__(origin="numpy")
        self.parts[Tensor] = tensor
        self.numbers = numbers

    def attribute(self, frame: Frame, name: str) -> Val:
        if name == "shape":
            return frame.facts.shape(self.parts[Tensor].shape)
        if name == "size":
            return numel(self.parts[Tensor].shape)
        if name == "astype" or (self.numbers is not None and name in _METHODS):
            return LIBRARY.method(f"numpy.{name}", self)
        # Whatever else is asked for may be a way to change it.
        self.numbers = None
        method = LIBRARY.method(f"numpy.ndarray.{name}", self)
        return super().attribute(frame, name) if method is NotImplemented else method

    def _derived(self, frame: Frame, how: str, *others: Val) -> Val:
        """An array whose items are not known, or `NotImplemented`."""
        try:
            return LIBRARY.rules[f"numpy.ndarray.{how}"](frame, Arguments([self, *others]))
        except Undecided:
            return NotImplemented

    def subscript(self, frame: Frame, index: Val) -> Val:
        if self.numbers is not None:
            if type(index) is int and -len(self.numbers) <= index < len(self.numbers):
                return self.numbers[index]
            limits = (index.start, index.stop, index.step) if type(index) is slice else (0.0,)
            if all(limit is None or type(limit) is int for limit in limits) and limits[-1] != 0:
                return vector(self.numbers[slice(*limits)])
        part = self._derived(frame, "index", index)
        return Opaque(origin="numpy") if part is NotImplemented else part

    def set_item(self, frame: Frame, index: Val, value: Val) -> None:
        self.numbers = None

    def escape(self, frame: Frame) -> None:
        self.numbers = None

    def items(self, frame: Frame) -> tuple[Val, ...]:
        return super().items(frame) if self.numbers is None else self.numbers

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        if operator not in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
            return NotImplemented
        try:
            operands = (other, self) if reflected else (self, other)
            return _each(frame, lambda a, b: binary(frame, operator, a, b), *operands)
        except Undecided:
            return self._derived(frame, "combine", other)


def vector(items: Iterable[Val]) -> Array:
    numbers = tuple(items)
    if len(numbers) > MOST_KNOWN or not all(map(is_number, numbers)):
        raise Undecided
    whole = bool(numbers) and all(type(number) is int for number in numbers)
    tensor = Tensor((len(numbers),), DTYPES["int64" if whole else "float64"], contiguous=None)
    return Array(tensor, numbers if whole else tuple(map(float, numbers)))


def _numbers(frame: Frame, value: Val) -> Numbers:
    if not is_sequence(value) and not isinstance(value, Array):
        raise Undecided
    numbers = forced_items(frame, value)
    if not all(map(is_number, numbers)):
        raise Undecided
    return numbers


def _each(frame: Frame, function: Callable[..., Val], *operands: Val) -> Val:
    if all(map(is_number, operands)):
        return function(*operands)
    columns = [(value,) if is_number(value) else _numbers(frame, value) for value in operands]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise Undecided
    rows = zip(*(column * count if len(column) == 1 else column for column in columns), strict=True)
    return vector(function(*row) for row in rows)


def _is_scalar(value: Val) -> bool:
    if isinstance(value, Opaque):
        return value.scalar or (value.kind is Kind.PARAMETER and type(value.default) is not tuple)
    return is_number(value) or isinstance(value, Size)


def _elementwise(function: Callable[..., Val]) -> Callable[..., Val]:
    def rule(frame: Frame, *operands: Val) -> Val:
        if all(map(_is_scalar, operands)) and not all(map(is_number, operands)):
            return Opaque(scalar=True, default=0.5)
        if len(operands) == 1 and isinstance(operands[0], Array) and operands[0].numbers is None:
            return LIBRARY.rules["numpy.ndarray.copy"](frame, Arguments([*operands]))
        try:
            return _each(frame, function, *operands)
        except (ArithmeticError, TypeError, ValueError):
            raise Undecided from None

    return rule


def _keeping_type(function: Callable[..., float]) -> Callable[..., float]:
    return lambda number, *options: type(number)(function(number, *options))


def _power(base: float, exponent: float) -> float:
    return (
        base**exponent
        if type(base) is type(exponent) is int and 0 <= exponent < 64
        else math.pow(base, exponent)
    )


_ELEMENTWISE: dict[str, Callable[..., Val]] = {
    name: getattr(math, name) for name in ("sqrt", "log", "log2", "log10", "exp", "sin", "cos", "tanh")
}
_ELEMENTWISE |= {"ceil": _keeping_type(math.ceil), "floor": _keeping_type(math.floor), "abs": abs}
_ELEMENTWISE |= dict.fromkeys(("round", "around", "rint"), _keeping_type(round))
_ELEMENTWISE |= {"power": _power, "divide": python.truediv, "multiply": python.mul}
_ELEMENTWISE |= {
    "minimum": min,
    "maximum": max,
    "clip": lambda number, low, high: min(max(number, low), high),
}
for _name, _function in _ELEMENTWISE.items():
    LIBRARY.function(f"numpy.{_name}")(_elementwise(_function))

_METHODS = frozenset({"tolist", "sum", "prod", "min", "max", "cumsum", "cumprod", "round", "clip"})
LIBRARY.function("numpy.tolist")(lambda frame, array: List(frame, _numbers(frame, array)))
LIBRARY.function("numpy.cumsum")(lambda frame, a: vector(accumulate(_numbers(frame, a))))
LIBRARY.function("numpy.cumprod")(lambda frame, a: vector(accumulate(_numbers(frame, a), python.mul)))
LIBRARY.function("numpy.unique")(lambda frame, ar: vector(sorted(set(_numbers(frame, ar)))))


def _reduction(same_as: str) -> Callable[..., Val]:
    def rule(frame: Frame, a: Val) -> Val:
        if is_number(a) or isinstance(a, Size):
            return a
        if type(a) is not tuple or any(isinstance(item, Value | tuple) for item in forced_items(frame, a)):
            a = _numbers(frame, a)
        return call_with(frame, LIBRARY.value(frame, same_as), a)

    return rule


for _name in ("sum", "min", "max"):
    LIBRARY.function(f"numpy.{_name}")(_reduction(f"builtins.{_name}"))


@LIBRARY.function("numpy.astype")
def as_type(frame: Frame, array: Val, dtype: Val) -> Array:
    if not isinstance(array, Array):
        raise Undecided
    own, numbers = element_type(dtype), None
    if array.numbers is not None and own.name in ("int32", "int64", "float64"):
        convert = float if own.name == "float64" else int
        numbers = tuple(map(convert, array.numbers)) if all(abs(n) < 2**31 for n in array.numbers) else None
    return Array(Tensor(array.parts[Tensor].shape, own, contiguous=None), numbers)


@LIBRARY.function("numpy.array", "numpy.asarray")
def from_items(frame: Frame, items: Val, dtype: Val = None) -> Array:
    rows = forced_items(frame, items) if is_sequence(items) else ()
    if rows and is_sequence(rows[0]) and not has_gap(rows):
        first = forced_items(frame, rows[0])
        if not all(_is_scalar(item.element if isinstance(item, Repeat) else item) for item in first):
            raise Undecided
        return Array(Tensor((len(rows), length(first)), element_type(dtype), contiguous=None))
    array = vector(_numbers(frame, items))
    return array if dtype is None else as_type(frame, array, dtype)


@LIBRARY.function("numpy.arange")
def whole_range(frame: Frame, *limits: Val) -> Array:
    if not 1 <= len(limits) <= 3 or any(type(limit) is not int for limit in limits) or limits[2:] == (0,):
        raise Undecided
    return vector(range(*limits)[: MOST_KNOWN + 1])


@LIBRARY.function("numpy.linspace")
def evenly_spaced(frame: Frame, start: Val, stop: Val, num: Val = 50, *, dtype: Val = None) -> Array:
    if not _is_scalar(start) or not _is_scalar(stop) or not is_dim(num):
        raise Undecided
    if not is_number(start) or not is_number(stop) or type(num) is not int or not 1 < num <= MOST_KNOWN:
        return Array(Tensor((num,), element_type("float64" if dtype is None else dtype), contiguous=None))
    step = (stop - start) / (num - 1)
    return from_items(frame, (*(index * step + start for index in range(num - 1)), float(stop)), dtype)


@LIBRARY.function("numpy.random.uniform", "numpy.random.normal")
def drawn(frame: Frame, first: Val = 0, second: Val = 1, size: Val = None, **named: Val) -> Val:
    if size is not None:
        return call_with(frame, LIBRARY.value(frame, "numpy.empty"), size)
    if all(map(_is_scalar, (first, second, *named.values()))):
        return Opaque(scalar=True, default=0.5)
    return unknown_call(frame, "numpy.random", "numpy", Arguments([first, second]))

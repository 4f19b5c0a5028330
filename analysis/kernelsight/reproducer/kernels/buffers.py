"""The shape and strides of each tensor that a kernel is given."""

from collections.abc import Mapping
from itertools import pairwise

from kernelsight.kernels.indexing.roles import Use
from kernelsight.reproducer import guesses
from kernelsight.reproducer.evidence import Array
from kernelsight.reproducer.kernels.reach import Reach
from kernelsight.reproducer.kernels.strides import Strided, lay_out, open_strides
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Dim, Kind, Size, Symbol, as_symbol, exact_quotient, product, symbols_of
from kernelsight.sizes.arithmetic import FUNCTIONS
from kernelsight.tensors.layout import dense_strides

_FEWEST_ROWS = 64
_MOST_ELEMENTS = 1 << 25


class Buffers:
    """Completes `shapes`, which starts with the trusted ones of the launch, and `arrays` to match."""

    def __init__(
        self, scenario: Scenario, arrays: dict[str, Array], shapes: dict[str, tuple[Dim, ...]], reach: Reach
    ) -> None:
        self.scenario, self.arrays, self.shapes, self.reach = scenario, arrays, shapes, reach
        self.least = reach.least
        """The elements that a buffer with no shape needs."""
        self.own_strides: dict[str, tuple[str, int]] = {}
        """The parameters that are a stride of a tensor, with its parameter and the axis."""

    def fit(self, numbers: Mapping[str, Size]) -> None:
        """`numbers` has the kernel's integer arguments, in the order of its parameters."""
        strided = self._fit_strided({name: self.scenario.facts.dim(size) for name, size in numbers.items()})
        for name, extent in self.reach.extents.items():
            if name not in strided:
                self._fit_dense(name, self.scenario.facts.dim(extent))

    def _fit_strided(self, numbers: Mapping[str, Dim]) -> dict[str, Strided]:
        scenario, reach = self.scenario, self.reach
        strides = [stride for stride in open_strides(numbers) if not scenario.is_fixed(stride)]
        tensors, values = lay_out(reach, strides, self._rows(), scenario)
        if any(self._count(each.shape[0] * each.strides[0]) > _MOST_ELEMENTS for each in tensors.values()):
            return {}
        parameters = {as_symbol(size): name for name, size in numbers.items()}
        for stride, value in values.items():
            scenario.define(stride, value)
        for name, (shape, steps) in tensors.items():
            self.least = max(self.least, self._count(shape[0] * steps[0]))
            self._set(name, shape, None if steps == dense_strides(shape) else steps)
            own = [s for s in values if any(s in symbols_of(space.offset) for space in reach.spaces[name])]
            for axis, stride in enumerate(own):
                if stride in parameters:
                    self.own_strides.setdefault(parameters[stride], (name, axis))
        return tensors

    def _rows(self) -> Dim:
        """How far loaded indices may lead."""
        uses = {name: guesses.use_by_name(name) for name in self.reach.extents} | self.reach.contents
        counts = (n for name, n in self.reach.extents.items() if uses[name] is Use.OFFSETS)
        rows = max(_FEWEST_ROWS, guesses.STEP * max(map(self._count, counts), default=0))
        return Symbol("ROWS", Kind.UNKNOWN, default=rows).size

    def _fit_dense(self, name: str, extent: Dim) -> None:
        """The launch's own shape stays even if it is too small, unless a guess of ours may be to blame."""
        if self._count(extent) < 1:
            return
        if shape := self.shapes.get(name):
            symbols = symbols_of(extent).union(*map(symbols_of, shape))
            is_short = self._count(product(shape)) < self._count(extent)
            if not (is_short and any(symbol.kind is Kind.UNKNOWN for symbol in symbols)):
                return
        self._set(name, self._nested(name, extent), None)

    def _nested(self, name: str, extent: Dim) -> tuple[Dim, ...]:
        """An axis for each stride that the kernel works out from its sizes, where they nest."""
        walked = map(self.scenario.facts.dim, self.reach.steps.get(name, ()))
        steps = [step for step in walked if not symbols_of(step) <= self.scenario.powers]
        inner = [exact_quotient(outer, step) for outer, step in pairwise([*steps, 1])]
        lengths = [length for length in inner if length is not None and self._count(length) > 0]
        if not steps or len(lengths) < len(inner):
            return (extent,)
        return (exact_quotient(extent, steps[0]) or FUNCTIONS["cdiv"](extent, steps[0]), *lengths)

    def _set(self, name: str, shape: tuple[Dim, ...], strides: tuple[Dim, ...] | None) -> None:
        known = self.arrays.get(name)
        self.shapes[name] = shape
        if known or strides:
            self.arrays[name] = Array(shape, known.dtype if known else None, strides)

    def _count(self, size: Dim) -> int:
        return self.scenario.number(self.scenario.facts.dim(size)) or 0

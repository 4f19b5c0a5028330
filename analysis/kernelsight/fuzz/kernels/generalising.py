"""Turns one reading of a launcher into a family, by completing a call whose sizes remember their formulas."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from kernelsight.fuzz.kernels.docstrings import docstring_of
from kernelsight.fuzz.kernels.families import Family, Form, Forms, Formula, Number, Sizes, TensorForm
from kernelsight.fuzz.kernels.reading import Reading
from kernelsight.interpreter.core.conditions import Truth
from kernelsight.kernels.checks.survey import Draft, Survey
from kernelsight.kernels.checks.wishes import batches_of_one
from kernelsight.kernels.indexing.roles import Use
from kernelsight.kernels.witnesses import Completion
from kernelsight.sizes import Dim, Kind, Symbol
from kernelsight.sizes.shapes import RankSymbol
from kernelsight.tensors.layout import StrideSymbol
from kernelsight.trials.evaluation import Sample
from kernelsight.trials.formulas import Traced, TracedShapes, formula_of, written, written_test
from kernelsight.trials.inputs import admitted, tensor_in, trial_of
from kernelsight.trials.meanings import holds_boundaries, is_block_name, names_axis
from kernelsight.trials.sampler import Sampler
from kernelsight.trials.shapes import Shapes
from kernelsight.witness import Input, Inputs, TensorInput

_FLOATS = ("float32", "float16", "bfloat16")
_PLACE = re.compile(r"n\[(\d+)\]")
UNKNOWN_SIZE = 4
"""What a size that depends on data counts as, in an estimate of work."""


def family_of(reading: Reading) -> Family | None:
    """None if no sizes were found that meet what it states."""
    survey = Survey(reading.frame, reading.launches[0], reading.call)
    samples = survey.samples()
    if not samples:
        return None
    draft = Draft(trial_of(reading.call, survey.facts, samples[0], {}), survey, samples[0], {})
    return _Generaliser(draft, reading).family(samples)


def _is_free(symbol: Symbol) -> bool:
    is_chosen = symbol.kind in (Kind.INPUT, Kind.PARAMETER) and symbol.default is None
    is_setting = is_block_name(symbol.name) or (symbol.name or "").endswith("itemsize")
    return is_chosen and not is_setting and not isinstance(symbol, StrideSymbol | RankSymbol)


def _admits(family: Family, condition: Formula, sizes: Sizes) -> bool:
    return replace(family, constraints=(condition,)).admits(sizes)


def _near(sizes: Sizes, condition: Formula) -> Iterator[Sizes]:
    """These sizes, and then with another value for one that the condition mentions."""
    yield sizes
    for new in (*sorted(set(sizes) - {1}), 16, 32, 64, 128, 256, 1):
        for at in dict.fromkeys(map(int, _PLACE.findall(condition))):
            yield (*sizes[:at], new, *sizes[at + 1 :])


class _Generaliser(Completion):
    def __init__(self, draft: Draft, reading: Reading) -> None:
        self.reading = reading
        super().__init__(draft, reading.launches, reading.facts)
        self.call = self.trial()
        self.is_step = self._is_step()

    def _start(self, sample: Sample) -> Shapes:
        self.start = {symbol: n for symbol, n in sample.items() if _is_free(symbol) and n > 0}
        self.first = list(self.start.values())
        traced = {symbol: Traced(n, f"n[{at}]") for at, (symbol, n) in enumerate(self.start.items())}
        return TracedShapes(self.facts, sample | traced)

    def _any_length(self, usual: int) -> int:
        self.first.append(usual)
        return Traced(usual, f"n[{len(self.first) - 1}]")

    def family(self, others: list[Sample]) -> Family:
        call, first = self.call, tuple(self.first)
        left_out = (name for name in self.entry.arguments if name not in dict(call.arguments))
        defaults = {name: self.entry.function.default(name) for name in left_out}
        family = Family(
            call.path,
            call.entry,
            self._forms(call.arguments),
            None if call.constructor is None else self._forms(call.constructor),
            (first,),
            work=self._work(),
            numbers=tuple(
                (name, each) for name, each in defaults.items() if type(each) is float and each > 0
            ),
            is_differentiable=self.reading.is_differentiable,
            takes_views=not self.is_step,
        )
        used = set(_PLACE.findall(repr((family.arguments, family.constructor))))
        # A size that no argument shows is not the caller's to choose.
        conditions = (
            each
            for each in dict.fromkeys(self._constraints(family))
            if (places := set(_PLACE.findall(each))) and places <= used
        )
        for condition in sorted(conditions, key=lambda each: not _admits(family, each, first)):
            stricter = replace(family, constraints=(*family.constraints, condition))
            if met := next(filter(stricter.admits, _near(first, condition)), None):
                family, first = stricter, met
        samples: list[Sizes] = [
            (*[each.get(s, n) for s, n in self.start.items()], *first[len(self.start) :]) for each in others
        ]
        valid = tuple(dict.fromkeys([first, *filter(family.admits, samples)]))
        accesses = ((survey, access) for survey in self.surveys for access in survey.execution.accesses)
        trips = {survey.size(loop.trips) for survey, access in accesses for loop in access.place.loops}
        looped = used & set(_PLACE.findall(repr([self._written(each, UNKNOWN_SIZE) for each in trips])))
        free = tuple(sorted(map(int, used)))
        return replace(family, samples=valid, free=free, looped=tuple(sorted(map(int, looped))))

    def _written(self, size: Dim, unknown: int | None = None) -> Formula | None:
        known = {
            symbol: n
            for symbol, n in self.shapes.sample.items()
            if symbol.kind in (Kind.INPUT, Kind.PARAMETER) and not isinstance(symbol, StrideSymbol)
        }
        if unknown is None and not isinstance(size, int):
            # The facts would answer the very equation that is to be met.
            return written(size, known | {s: self.shapes.at(s.size) for s in size.symbols if s in known})
        return written(self.facts.dim(size), known, unknown)

    def _constraints(self, family: Family) -> Iterator[Formula]:
        stated: list[Truth] = Sampler(self.reading.facts, ()).conditions
        if len({each.site.node for each in self.reading.launches}) == 1 or self.guessed:
            stated += Sampler(self.facts, ()).conditions
        tests = [written_test(each, self._written) for each in stated]
        offsets = [form.shape[:1] for form in family.tensors.values() if form.holds == "offsets"]
        counts = set(_PLACE.findall(repr(offsets)))
        for survey in self.surveys:
            wishes = (written_test(each, self._written) for each in (*survey.wishes, *batches_of_one(survey)))
            tests += [each for each in wishes if each and not set(_PLACE.findall(each)) <= counts]
        yield from filter(None, tests)
        for name, form in family.tensors.items():
            count = f"({' * '.join(form.shape) or 1})"
            if form.holds == "offsets":
                yield f"2 <= {count} <= {form.limit} + 1"
            elif form.holds == "indices" and self._scatters(name):
                yield f"{count} <= {form.limit}"

    def _scatters(self, name: str) -> bool:
        """Whether its indices decide where something is stored, so that no two may be equal."""
        role = self.roles.get(name)
        return bool(role) and any(role and role.target in each.execution.written for each in self.surveys)

    def _work(self) -> Formula:
        terms = []
        for survey in self.surveys:
            trips = (
                [survey.size(loop.trips) for loop in access.place.loops]
                for access in survey.execution.accesses
            )
            counts: dict[str, int] = {}
            for each in trips:
                product = " * ".join(
                    f"max({self._written(n, UNKNOWN_SIZE)}, 1)" for n in (*survey.grid, *each)
                )
                counts[product] = counts.get(product, 0) + 1
            terms += [f"{count} * {product or 1}" for product, count in counts.items()]
        return " + ".join(terms) or "1"

    def _is_step(self) -> bool:
        """Whether its package or a class of its file calls it, and so decides what it gets."""
        function, name = self.entry.function, self.entry.name
        classes = (each for each in function.module.file.tree.body if isinstance(each, ast.ClassDef))
        calls = (node for each in classes for node in ast.walk(each) if isinstance(node, ast.Call))
        is_called = any(isinstance(each.func, ast.Name) and each.func.id == name for each in calls)
        return "." not in name and (is_called or self.surveys[0].is_internal)

    def _forms(self, inputs: Inputs) -> Forms:
        return tuple((name, self._form(name, value, inputs)) for name, value in inputs)

    def _form(self, name: str, value: Input, siblings: Inputs) -> Form:
        if isinstance(value, Traced):
            return -1 if names_axis(name, self.entry.function.node) else Number(value.formula)
        if not isinstance(value, TensorInput):
            return value
        tensor = tensor_in(self.entry.arguments.get(name))
        dtypes: tuple[str, ...] = (value.dtype,)
        if value.dtype in _FLOATS:
            dtypes = admitted(tensor.dtype, _FLOATS, self.facts) if tensor else _FLOATS
            # Some of what a step gets are its callers' buffers, which stay in float32. Nothing says which.
            dtypes = dtypes[:1] if self.is_step and self.guessed - {""} else dtypes
        is_written = any(
            each.parameter_behind(buffer) == name
            for each in self.surveys
            for buffer in each.execution.written
        )
        shape = tuple(map(formula_of, value.shape))
        form = TensorForm(
            shape,
            dtypes,
            is_written=is_written,
            is_dense=self._is_dense(name),
            is_guessed=name in self.guessed,
        )
        contents, role = value.contents, self.roles.get(name)
        if contents.kind == "indices":
            return replace(form, holds="indices", limit=formula_of(contents.limit), spare=self._spare(name))
        if contents.kind != "listed":
            return form
        if role and role.use is Use.LENGTHS and not holds_boundaries(name):
            # Which axis they measure is not known, so they fit in all.
            others = (each for key, each in siblings if key != name and isinstance(each, TensorInput))
            axes = {formula_of(n): None for each in others for n in each.shape if formula_of(n) not in shape}
            return replace(form, holds="lengths", limit=f"min({', '.join([*(axes or ['1']), '4096'])})")
        may_be_empty = "empty" in docstring_of(self.entry.function.node).lower()
        limit = formula_of(contents.values[-1])  # type: ignore[arg-type]
        return replace(form, holds="offsets", limit=limit, spare=0 if may_be_empty else None)

    def _is_dense(self, name: str) -> bool:
        statements = ast.iter_child_nodes(self.entry.function.node)
        tests = [each.test for each in statements if isinstance(each, ast.Assert)]
        for test in tests:
            if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
                tests += test.values
        return f"{name}.is_contiguous()" in map(ast.unparse, tests)

    def _spare(self, name: str) -> int | None:
        """The negative index that the launcher admits in so many words."""
        found = re.search(rf"assert .*\b{name}\b[.\w()]* >= (-\d+)", ast.unparse(self.entry.function.node))
        return int(found[1]) if found else None

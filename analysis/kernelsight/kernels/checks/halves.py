"""What goes wrong when the caller's tensors are float16 or bfloat16."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, Buffer
from kernelsight.kernels.checks.numbers import reached, report, source_of, witness
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.dataflow import Step
from kernelsight.kernels.numbers import repairs
from kernelsight.kernels.numbers.followers import Followers, is_narrowed
from kernelsight.kernels.numbers.graph import ARITHMETIC, MOVES, Graph, before, inputs, number_in, step_of
from kernelsight.kernels.types import WIDE_FLOAT_ONLY
from kernelsight.results import Fix
from kernelsight.sizes import PRECONDITION, TRIAL
from kernelsight.tensors.dtypes import FLOAT32
from kernelsight.trials.inputs import Change
from kernelsight.witness import SymptomKind

_HALF_NAMES = ("float16", "bfloat16", "half")
_WIDEN = "Convert it first, with `.to(tl.float32)`."


def check(survey: Survey, graph: Graph) -> None:
    buffers = [buffer for buffer in survey.by_buffer if buffer]
    halves = _Halves(survey, graph, Followers(buffers, lambda each: bool(survey.parameter_behind(each))))
    # The compiler stops at the first operation that it refuses.
    refused = next(halves.refusals(), None)
    found = [refused] if refused else list(halves.roundings())
    # One unstated precondition on the caller's types stands for the rest.
    for fault, step in [each for each in found if TRIAL in each[0].assumes] or found[:1]:
        report(survey, fault, step)


class _Halves:
    def __init__(self, survey: Survey, graph: Graph, followers: Followers) -> None:
        self.survey = survey
        self.graph = graph
        self.follows = followers.of

    def refusals(self) -> Iterator[tuple[Fault, Step]]:
        for step in reached(self.graph.named(*WIDE_FLOAT_ONLY)):
            # The functions of libdevice share these names, and leave their result's type open.
            if step.result.dtype.category == "float" and (buffers := self.follows(step.argument(0, "x"))):
                detail = f"tl.{step.name} takes float32 or float64, so this does not compile"
                fix = repairs.widened_operand(source_of(step).site)
                yield self._fault("block-dtype", detail, buffers, self._is_named(buffers), _WIDEN, fix), step
        for step in reached(self.graph.named("dot")):
            pair = step.argument(0, "input"), step.argument(1, "other")
            for own, other in (pair, pair[::-1]):
                if (buffers := self.follows(own)) and _is_float32(other):
                    detail = "tl.dot needs operands of one type and one is float32, so this does not compile"
                    advice = "Convert one operand to the type of the other."
                    yield (
                        self._fault("dot-dtype-mismatch", detail, buffers, self._is_named(buffers), advice),
                        step,
                    )
        for carried in self._carried():
            start, end = carried.operands
            if (buffers := self.follows(start)) and _is_float32(end) and reached([end.step]):
                detail = "This turns a variable of the loop into float32, which does not compile"
                advice = "Convert it to float32 before the loop."
                yield (
                    self._fault("kernel-type-change", detail, buffers, self._is_named(buffers), advice),
                    end.step,
                )

    def roundings(self) -> Iterator[tuple[Fault, Step]]:
        for step in reached(self.graph.named("sum")):
            terms = step.argument(0, "input")
            if (buffers := self.follows(step.result)) and not _picks_one(terms):
                users = [user for user, _ in self.graph.after(step.result, {"rearranged"})]
                if any(_is_float32(user.result) for user in users):
                    is_rounded = any(is_narrowed(each.result) for each in before(terms, ARITHMETIC))
                    is_meant = is_rounded and any(user.name == "add" for user in users)
                    detail = "This sum is taken in 16 bits, and only then widened to float32,"
                    fix = repairs.widened_operand(source_of(step).site)
                    is_meant = is_meant or self._is_named(buffers)
                    yield self._fault("half-precision-sum", detail, buffers, is_meant, _WIDEN, fix), step
        for carried in self._carried():
            start, end = carried.operands
            if (update := step_of(end, "add")) and carried.result in update.operands and reached([update]):
                if number_in(start) == 0 and (buffers := self.follows(end)):
                    detail = "This running total is rounded to 16 bits in every iteration"
                    advice = "Keep it in float32, and convert it after the loop."
                    yield (
                        self._fault("half-precision-sum", detail, buffers, self._is_named(buffers), advice),
                        update,
                    )
            elif _is_float32(end) and (update := self._rounding_of(carried)):
                detail = "This float32 state is rounded to 16 bits in every iteration, so the errors add up,"
                advice = "Convert the other operand to float32 instead."
                yield (
                    self._fault("half-precision-sum", detail, self.follows(update.result), True, advice),
                    update,
                )

    def _carried(self) -> list[Step]:
        steps = (block.step for step in self.survey.execution.steps for block in inputs(step))
        return [
            step for step in dict.fromkeys(steps) if step and step.name == "carried" and step.operands[1:]
        ]

    def _rounding_of(self, carried: Step) -> Step | None:
        """The cast through which alone a loop's state reaches the next iteration."""
        users = self.graph.users(carried.result)
        behind = set(
            before(carried.operands[1], ARITHMETIC | MOVES | {"dot", "where", "merge", "trans", "sum"})
        )
        feeding = [user for user in users if user in behind]
        is_rounded = all(user.name == "cast" and self.follows(user.result) for user in feeding)
        return next(iter(reached(feeding)), None) if is_rounded else None

    def _is_named(self, buffers: tuple[Buffer, ...]) -> bool:
        """Whether the host compares the type of each with a half type."""
        tests = [node for node in self.survey.host_nodes if isinstance(node, ast.Compare)]
        named = {
            ast.unparse(test.left)
            for test in tests
            if any(isinstance(node, ast.Attribute) and node.attr in _HALF_NAMES for node in ast.walk(test))
        }
        return all(f"{self.survey.parameter_behind(buffer)}.dtype" in named for buffer in buffers)

    def _fault(
        self,
        rule: str,
        detail: str,
        buffers: tuple[Buffer, ...],
        is_meant: bool,
        advice: str,
        fix: Fix | None = None,
    ) -> Fault:
        names = list(dict.fromkeys(f"`{self.survey.parameter_behind(buffer)}`" for buffer in buffers))
        subject = f"{' and '.join(names)} {'are' if names[1:] else 'is'}"
        kind: SymptomKind = "precision" if rule == "half-precision-sum" else "raises"
        return Fault(
            rule,
            f"{detail} when {subject} float16",
            TRIAL if is_meant else PRECONDITION,
            advice=advice,
            related=[note for buffer in buffers for note in self.survey.execution.passed(buffer)],
            fix=fix,
            witness=witness(self.survey, kind, buffers, Change(dtype="float16")),
            precondition=f"{' or '.join(names)} is float32",
        )


def _is_float32(value: Val) -> bool:
    return type(value) is Block and value.dtype is FLOAT32 and value.step is not None


def _picks_one(terms: Val) -> bool:
    """`tl.sum(tl.where(i == j, x, 0))` is how a kernel indexes a block, and loses nothing."""
    masks = (block.holds for step in before(terms, MOVES | {"mul"}) for block in inputs(step))
    return any(mask is not None and not isinstance(mask, bool) and mask.key[0] == "zero" for mask in masks)

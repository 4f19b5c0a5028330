"""Interprets a draft as the script would run it, and tells how far it gets. Nothing is run."""

import ast
import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from kernelsight.checking.explorer import Explorer
from kernelsight.cost.holdings import Holdings
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.policy import CONCRETE
from kernelsight.interpreter.core.run import RecordedValue
from kernelsight.interpreter.core.signals import Fault, OutOfSteps, Raised
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.containers import CONTENTS, Dict, List
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.reproducer.layers.constructor import Layer
from kernelsight.reproducer.layers.drafts import CALL, CONSTRUCTOR, Draft
from kernelsight.sizes import Assumption, Shape, typical
from kernelsight.source.module import Module
from kernelsight.tensors.tensor import Tensor, numel

_STEPS = 30_000
_STEPS_TO_START = 40
_MOST_ELEMENTS = 1 << 28
_RECENT_VALUES = 24
_TENSOR_MEMBERS = ("shape", "size", "permute", "transpose", "view", "reshape", "to", "dtype")
_SURROUNDINGS = """
DEVICE, BFLOAT16 = "cpu", torch.bfloat16

class SimpleNamespace:
    def __init__(self, **fields):
        for name, value in fields.items():
            setattr(self, name, value)
"""


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a draft would fail."""

    stage: str
    """`CONSTRUCTOR` or `CALL`."""
    progress: int
    """How many different expressions were evaluated in that stage."""
    line: str
    numbers: tuple[int, ...] = ()
    """The sizes that took part, the most suspect first."""
    rule: str | None = None
    lacks_value: bool = False


class _Failed(BaseException):
    """Ends a dry run at its first fault, past the interpreter's own handlers."""


class DryRun:
    def __init__(self, layer: Layer, name: str, method: str | None) -> None:
        """`method` is the text between the instance and its arguments, or None if nothing is called."""
        analyser, self._name, self._method = layer.analyser, name, method
        path = layer.origins.home.path.with_name("<reproducer>.py")
        self._module = Module("reproducer", path, text=layer.found.text + _SURROUNDINGS)
        # A program of its own, so that the analyser keeps nothing of a module that is in no file.
        program = analyser.program.with_policy(CONCRETE)
        self._explorer = Explorer(program, self._module, record=False)
        self._consumers = dict(_consumers(self._module.file.tree))
        self._models: dict[str, tuple[Frame, Failure | None]] = {}
        self._sizes: dict[int, Shape] = {}
        """The sizes of each fault in the current stage, by the position of its diagnostic."""
        self._hooks = copy.copy(program.hooks)
        self._hooks.assumptions = [*program.hooks.assumptions, self._note_sizes]
        self.steps_left = _STEPS

    def failure_of(self, draft: Draft) -> Failure | None:
        """None if nothing fails, as far as the budget and the interpreter's knowledge go."""
        frame, failure = self._model(draft)
        if failure or self._method is None:
            return failure
        facts = frame.facts
        frame.run.journal.open()
        try:
            return self._interpret(frame, f"_model{self._method}({_keywords(draft, CALL)})", CALL)
        finally:
            frame.run.journal.take_back()
            frame.run.facts = facts

    def parameter_count(self, draft: Draft) -> int:
        frame, _ = self._model(draft)
        return sum(map(typical, Holdings(frame.scope.get("_model"), frame.facts).parameters()))

    def _model(self, draft: Draft) -> tuple[Frame, Failure | None]:
        text = f"_model = {self._name}({_keywords(draft, CONSTRUCTOR)})"
        if text not in self._models:
            frame = self._explorer.start()
            frame.run.on_call, frame.run.hooks = _stop_at_fault, self._hooks
            self._models[text] = frame, self._interpret(frame, text, CONSTRUCTOR)
        return self._models[text]

    def _interpret(self, frame: Frame, text: str, stage: str) -> Failure | None:
        run, has_raised = frame.run, False
        recorded: dict[ast.AST, RecordedValue] = {}
        run.steps, run.recorded, run.diagnostics, run.trace = self.steps_left, recorded, [], []
        try:
            frame.dialect.block(frame, ast.parse(text).body)
        except Raised:
            has_raised = True
        except (_Failed, OutOfSteps, RecursionError):
            pass
        self.steps_left = run.steps - _STEPS_TO_START
        for progress, node in enumerate(recorded):
            if self._is_misused(node, recorded):
                return Failure(stage, progress, self._line(node), lacks_value=True)
            if _is_too_large(recorded[node].value):
                return Failure(
                    stage, progress, self._line(node), _distinct(_numbers_in(recorded[node].value))
                )
        if fault := next((found for found in run.diagnostics if found.severity == "error"), None):
            sizes = (size for size in self._sizes[run.diagnostics.index(fault)] if type(size) is int)
            line = self._module.file.line(fault.span.line)
            return Failure(stage, len(recorded), line, _distinct(sizes), fault.rule)
        if not has_raised:
            return None
        recent = list(islice(reversed(recorded), _RECENT_VALUES))
        numbers = (number for node in recent for number in _numbers_in(recorded[node].value))
        return Failure(stage, len(recorded), " ".join(map(self._line, recent[:4])), _distinct(numbers))

    def _note_sizes(self, frame: Frame, fault: Fault) -> tuple[Assumption, ...]:
        """Sees each fault just before it is reported, and adds no assumption."""
        self._sizes[len(frame.run.diagnostics)] = (*reversed(fault.about[:2]), *reversed(fault.about[2:]))
        return ()

    def _line(self, node: ast.AST) -> str:
        return self._module.file.line(getattr(node, "lineno", 1))

    def _is_misused(self, node: ast.AST, recorded: dict[ast.AST, RecordedValue]) -> bool:
        """The interpreter gives an unknown, and no fault, where Python raises a TypeError or LookupError."""
        value, consumer = recorded[node].value, self._consumers.get(node)
        is_number = type(value) in (int, float, bool)
        if isinstance(consumer, ast.stmt | ast.comprehension):
            return value is None or is_number
        if consumer not in recorded or not isinstance(recorded[consumer].value, Opaque):
            return False
        if isinstance(consumer, ast.Subscript) and (isinstance(value, List | Dict) or type(value) is tuple):
            index = recorded.get(consumer.slice)
            return index is not None and _lacks(value, index.value)
        if isinstance(value, List) or type(value) is tuple:
            return isinstance(consumer, ast.BinOp) or getattr(consumer, "attr", "") in _TENSOR_MEMBERS
        is_container = isinstance(consumer, ast.Subscript) or getattr(consumer, "attr", "") in _TENSOR_MEMBERS
        return value is None or (is_number and (is_container or getattr(consumer, "func", None) is node))


def _keywords(draft: Draft, owner: str) -> str:
    return ", ".join(f"{name}={text}" for name, text in draft.in_numbers(owner).items())


def _stop_at_fault(frame: Frame, _: Val) -> None:
    if any(found.severity == "error" for found in frame.run.diagnostics):
        raise _Failed


def _consumers(tree: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each expression that must not be None, with what uses it."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Attribute(used) | ast.Subscript(used) | ast.For(iter=used) | ast.comprehension(iter=used)
            ):
                yield used, node
            case ast.Assign([ast.Tuple()], used) | ast.UnaryOp(ast.Invert() | ast.USub(), used):
                yield used, node
            case ast.BinOp(left, _, right):
                yield from ((left, node), (right, node))
            case ast.Call(callee, arguments):
                yield from ((used, node) for used in [callee, *arguments[:1]])


def _lacks(container: Val, index: Val) -> bool:
    if isinstance(container, Dict):
        return not container.open and (index is None or type(index) is str) and index not in container.cells
    items = container.cells[CONTENTS] if isinstance(container, List) else container
    is_whole = type(items) is tuple and not has_gap(items)
    return is_whole and (index is None or (type(index) is int and not -len(items) <= index < len(items)))


def _is_too_large(value: Val) -> bool:
    return isinstance(value, Tensor) and type(count := numel(value.shape)) is int and count > _MOST_ELEMENTS


def _numbers_in(value: Val) -> list[int]:
    parts = value.shape[1:] if isinstance(value, Tensor) else value if type(value) is tuple else [value]
    return [part for part in parts if type(part) is int]


def _distinct(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(number for number in numbers if number > 0))

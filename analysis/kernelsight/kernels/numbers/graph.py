"""Walking the steps of a launch, back to a block's sources and forward to its users."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from kernelsight.interpreter.core.values import Val
from kernelsight.kernels.block import Block, Buffer
from kernelsight.kernels.dataflow import Step

EXPONENTIALS = frozenset({"exp", "exp2", "fast_expf", "exp10", "expm1"})
MOVES = frozenset({"cast", "rearranged"})
JOINS = frozenset({"merge", "carried"})
ARITHMETIC = frozenset({"add", "sub", "mul", "truediv", "neg", "fma"})
FUNCTIONS = EXPONENTIALS | {"abs", "log", "log2", "log1p", "sqrt", "rsqrt", "sigmoid", "tanh", "sin", "cos"}
CLAMPS = frozenset({"minimum", "maximum", "clamp"})


class Graph:
    def __init__(self, steps: list[Step]) -> None:
        self._named: dict[str, list[Step]] = {}
        self._users: dict[int, list[Step]] = {}
        for step in steps:
            self._named.setdefault(step.name, []).append(step)
        for step in _reachable(steps, lambda step: True):
            for block in inputs(step):
                self._users.setdefault(id(block), []).append(step)

    def named(self, *names: str) -> list[Step]:
        return [step for name in sorted(names) for step in self._named.get(name, ())]

    def users(self, block: Val) -> list[Step]:
        return self._users.get(id(block), [])

    def after(self, block: Val, through: Collection[str]) -> Iterator[tuple[Step, Block]]:
        """Each step that takes the block, or what steps named in `through` make of it, with its operand."""
        pending, seen = [block], {id(block)}
        while pending:
            operand = pending.pop()
            for user in self.users(operand):
                yield user, operand
                if user.name in through and id(user.result) not in seen:
                    seen.add(id(user.result))
                    pending.append(user.result)


def step_of(value: Val, *names: str) -> Step | None:
    """The step that made a value, if it has one of these names or none are given."""
    step = value.step if type(value) is Block else None
    return step if step and (not names or step.name in names) else None


def inputs(step: Step) -> list[Block]:
    return [each for each in (*step.operands, *step.keywords.values()) if type(each) is Block]


def _reachable(steps: Iterable[Step], enters: Callable[[Step], bool]) -> Iterator[Step]:
    pending = list(steps)
    seen = set(pending)
    while pending:
        yield (step := pending.pop())
        for block in inputs(step) if enters(step) else ():
            if block.step and block.step not in seen:
                seen.add(block.step)
                pending.append(block.step)


def before(value: Val, through: Collection[str]) -> Iterator[Step]:
    """The step that made a value, and those behind it as far as they are named in `through`."""
    step = step_of(value)
    return _reachable([step] if step else [], lambda each: each.name in through)


def buffers_behind(value: Val, through: Collection[str]) -> list[Buffer]:
    accesses = (step.result.access for step in before(value, through) if step.name == "load")
    return list(dict.fromkeys(access.buffer for access in accesses if access and access.buffer))


def number_in(value: Val) -> float | None:
    """The one number that a literal or a filled block holds."""
    while step := step_of(value, *MOVES, "full", "zeros", "zeros_like"):
        if step.name.startswith("zeros"):
            return 0.0
        value = step.argument(1, "value") if step.name == "full" else step.argument(0, "input")
    if step := step_of(value, "add", "sub"):
        left, right = map(number_in, step.operands[:2])
        if left == 0 and right is not None:
            return right if step.name == "add" else -right
    return float(value) if type(value) in (int, float) else None


def unscaled(value: Val) -> Val:
    """What a value is, but for casts, moved axes and positive constant factors."""
    while step := step_of(value, *MOVES, "mul", "truediv"):
        if step.name in MOVES:
            value = step.argument(0, "input")
        elif (number_in(step.operands[1]) or 0) > 0:
            value = step.operands[0]
        elif step.name == "mul" and (number_in(step.operands[0]) or 0) > 0:
            value = step.operands[1]
        else:
            break
    return value


def choices(step: Step) -> tuple[Val, Val, Val]:
    """The condition of a `tl.where`, and its two values."""
    return step.argument(0, "condition"), step.argument(1, "x"), step.argument(2, "y")

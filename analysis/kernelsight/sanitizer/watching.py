"""What a watcher is told of a run, and how it ends one."""

import linecache
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import triton

REPLACED: dict[str, None] = {}
"""What has stood in for the real thing so far, in words."""
KERNEL_CODE: set[object] = set()
STATEMENTS: set[tuple[str, int]] = set()
"""The file and line of each statement of the jitted functions that have been called."""
REACHED: set[tuple[str, int]] = set()
"""Those that have run."""
Call = Callable[..., object]
"""Makes a call, given an `InputMaker` for its tensors."""
Run = Callable[..., dict[str, torch.Tensor]]
"""Runs a `Call`, as `run_call` does."""


@dataclass(frozen=True)
class Spot:
    """Where in a launch something happened, as far as that is known."""

    kernel: str = ""
    path: str = ""
    line: int = 0
    program: tuple[int, ...] | None = None
    lane: tuple[int, ...] | None = None

    def __str__(self) -> str:
        program = f"program {self.program} of " if self.program else ""
        text = linecache.getline(self.path, self.line).strip()
        return f"in {program}{self.kernel}, at line {self.line}: {text}"


class Observed(BaseException):
    """The fault showed. It is no `Exception`, so that the code under watch cannot swallow it."""

    input_number: int | None = None
    """Of the tensor that a stray access leaves, if the caller gave it."""

    def __init__(self, message: str, kind: str = "", spot: Spot | None = None) -> None:
        super().__init__(message)
        spot = spot or Spot()
        self.kind, self.kernel, self.path, self.line = kind, spot.kernel, spot.path, spot.line
        self.program, self.lane = spot.program, spot.lane


class Inconclusive(BaseException):
    """The run can show neither the fault nor its absence."""


class Patches(ExitStack):
    """Changes to other modules, which are undone on leaving."""

    def set(self, owner: object, name: str, value: object) -> None:
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, value)

    def wrap(self, owner: object, name: str, wrapper: Callable[..., object]) -> None:
        """`wrapper` is given the original, then the arguments."""
        original = getattr(owner, name)
        self.set(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


@dataclass
class Launch:
    kernel: triton.JITFunction
    arguments: dict[str, Any]
    grid: tuple[int, ...]
    options: Any
    compile: Callable[[], Any]
    program: tuple[int, ...] = (0, 0, 0)

    @property
    def name(self) -> str:
        return str(self.kernel.__name__)

    def spot(self, lane: tuple[int, ...] | None = None) -> Spot:
        """The program and the kernel's line that are running, or else the kernel's `def`."""
        frame = sys._getframe()
        while frame.f_back and frame.f_code not in KERNEL_CODE:
            frame = frame.f_back
        if frame.f_code in KERNEL_CODE:
            return Spot(self.name, frame.f_code.co_filename, frame.f_lineno, self.program, lane)
        return Spot(self.name, *definition_of(self.kernel))

    def place(self) -> str:
        return str(self.spot())


def definition_of(kernel: triton.JITFunction) -> tuple[str, int]:
    """The file and line of the `def`, which follows the decorators."""
    code = kernel.fn.__code__
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    skipped = next((n for n, line in enumerate(lines) if line.lstrip().startswith("def ")), 0)
    return code.co_filename, code.co_firstlineno + skipped


@dataclass
class Access:
    """A load, store or atomic through a parameter. The arrays have the block's shape."""

    kind: str
    parameter: str
    tensor: torch.Tensor
    pointers: Any
    active: np.ndarray
    outside: np.ndarray
    values: Any = None

    def offset(self, address: int) -> int:
        return int(((int(address) - self.tensor.data_ptr() + 2**63) % 2**64 - 2**63) // self.tensor.itemsize)


@dataclass
class Watcher:
    """Looks for one kind of fault, in one kernel and parameter if they are named, and raises `Observed`."""

    kernel: str = ""
    parameter: str = ""
    programs: tuple[tuple[int, int, int], ...] = ()
    config: Mapping[str, object] = field(default_factory=dict)
    launches: int = field(default=0, init=False)
    needs_values = False
    """Whether every program of every kernel has to run."""
    needs_programs = True
    """Whether any has to. A launch's grid and constants are known without them."""
    needs_interpreter = True
    """One that looks only at results can have them from a real GPU."""

    def watches(self, launch: Launch) -> bool:
        return self.kernel in ("", launch.name)

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            run(call)

    def tuned(self, key: Mapping[str, object]) -> None:
        """The tuner of the kernel is asked for this key."""

    def pick(self, configs: list[triton.Config]) -> triton.Config:
        """The one most like `config`, or else the first."""
        return max(configs, key=lambda c: sum(c.all_kwargs().get(k) == v for k, v in self.config.items()))

    def reverses(self, launch: Launch) -> bool:
        """Whether its programs run from the last to the first."""
        return False

    def launched(self, launch: Launch) -> None:
        """The kernel is about to be compiled."""

    def instrument(self, launch: Launch, patches: Patches) -> None:
        """Its programs are about to run."""

    def accessed(self, launch: Launch, access: Access) -> None:
        """The parameter is about to be accessed."""

    def explains(self, error: Exception) -> bool:
        """Whether the error is the fault."""
        return False

    def passes_over(self, error: Exception) -> bool:
        """Whether the run goes on after this error in a launch."""
        return False


def first_lane(lanes: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.argwhere(lanes)[0]))


def tensors_in(value: object, name: str = "") -> dict[str, torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return {name: value}
    if not isinstance(value, dict | tuple | list):
        return {}
    found: dict[str, torch.Tensor] = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        found |= tensors_in(item, f"{name}[{key!r}]" if name else str(key))
    return found

"""Calls a launcher on drawn inputs until an oracle objects, and shrinks that input."""

import gc
import hashlib
import itertools
import logging
import os
import signal
import statistics
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import torch

from kernelsight.fuzz.kernels.drawing import Case, draw, simpler
from kernelsight.fuzz.worker.kernel_calls import call_source, function_of, member_of, tensor_names
from kernelsight.fuzz.worker.loading import load_module
from kernelsight.fuzz.worker.packing import unpacked
from kernelsight.sanitizer.comparing import tested
from kernelsight.sanitizer.device import stand_in_gpu
from kernelsight.sanitizer.gradients import FiniteDifferences
from kernelsight.sanitizer.oracles import Oracles, unreached_lines, writes_inputs
from kernelsight.sanitizer.reference import AgainstReference, ReferenceRefuses, UnfitReference
from kernelsight.sanitizer.running import built, causes_of, is_refusal, outcome_of
from kernelsight.sanitizer.watching import REACHED, REPLACED, Inconclusive, Observed, Watcher
from kernelsight.witness import TensorInput, Trial

_SHRINKING_SECONDS = 15
_WARMING_SECONDS = 30
_REPEATS = 500
"""After so many inputs in a row that were tried before, there are no others."""


class _Fault(NamedTuple):
    trial: Trial
    watcher: str
    """As source."""
    observed: Observed

    @property
    def kind(self) -> str:
        return self.observed.kind


def search(job: dict[str, Any], send: Callable[[object], None]) -> None:
    if not unpacked(job["families"]):
        return
    os.environ.pop("TRITON_INTERPRET", None)
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    torch.set_num_threads(1)
    stand_in_gpu(*job["gpu"])
    try:
        found = _Search(job, send)
    except (Exception, SystemExit) as error:
        send({"error": f"importing it raises {_described(error)}"})
        return
    gc.freeze()  # The libraries' objects all stay, and would slow every collection.
    try:
        found.run()
    except UnfitReference as error:
        send({"error": str(error)})


def _described(error: BaseException) -> str:
    root = causes_of(error)[-1]
    text = str(getattr(root, "error_message", None) or root).strip().partition("\n")[0]
    return f"{type(root).__name__}: {text}".rstrip(": ")


def _reason(error: BaseException) -> str:
    """Why an input is skipped."""
    if isinstance(error, Inconclusive):
        return str(error).partition("\n")[0]
    last = traceback.extract_tb(error.__traceback__)[-1]
    if is_refusal(error):
        return f"the code refuses it at {Path(last.filename).name}:{last.lineno}: {last.line}"
    return f"the call fails with {_described(error)}"


def _doubts(case: Case, fault: Observed) -> list[str]:
    """The parameters whose guessed shapes may be all that is wrong."""
    if fault.kind == "compile error":
        return list(case.guessed)
    if fault.kind not in ("stray access", "unwritten"):
        return []
    names, number = tensor_names(case.trial), fault.input_number
    left = [] if number is None else names[number : number + 1]
    steering = [
        name
        for name, value in case.trial.arguments
        if isinstance(value, TensorInput) and value.contents.kind in ("listed", "indices")
    ]
    return [name for name in (*left, *steering) if name in case.guessed]


class _Late(BaseException):
    """No `Inconclusive`, which an oracle may take for the outcome of one of its runs."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """In the processor's time, so that a busy machine judges the same inputs as an idle one."""

    def stop(_: int, frame: FrameType | None) -> None:
        # An import that is cut short would leave the library broken for every later input.
        if not any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
            raise _Late

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class _Search:
    def __init__(self, job: dict[str, Any], send: Callable[[object], None]) -> None:
        self.job, self.send, self.families = job, send, unpacked(job["families"])
        self.module = self._load(job["target"])
        self.scope = {"torch": torch, "built": built, "tested": tested, "subject": self.module}
        self.scope |= {each.__name__: each for each in (Oracles, AgainstReference, FiniteDifferences)}
        if against := job["against"]:
            is_beside = against["path"] == job["target"]["path"]
            self.scope["reference"] = self.module if is_beside else self._load(against)

    @staticmethod
    def _load(target: dict[str, Any]) -> Any:
        module = load_module(target["path"], target["module"], target["search_path"])
        member_of(module, target["name"])
        return module

    def run(self) -> None:
        job, tried, repeats = self.job, set[str](), 0
        durations: list[float] = []
        began = None
        for seed in itertools.count(job["seed"], job["step"]):
            # The first input pays for the lazy imports of torch and Triton, so it is off the clock.
            left = (
                None
                if job["seconds"] is None
                else job["seconds"] - (time.monotonic() - began if began else 0)
            )
            is_late = left is not None and left <= 0
            if is_late or repeats > _REPEATS or (job["stop"] is not None and seed >= job["stop"]):
                return
            self.send({"trying": seed, "left": left})
            start, case = time.process_time(), draw(self.families, seed)
            repeats = repeats + 1 if repr(case.trial) in tried else 0
            if not repeats:
                tried.add(repr(case.trial))
                if fault := self._examine(case, self._allowance(durations)):
                    self.send({"finding": self._shrunk(case, fault, seed)})
                    return
                durations.append(time.process_time() - start)
                began = began or time.monotonic()
            self.send({"counts": {"seeds": 1}})

    def _allowance(self, durations: list[float]) -> float:
        """Against the clock, an input that is far slower than the rest must not crowd them out."""
        timeout: float = self.job["timeout"]
        if not durations:
            return timeout + _WARMING_SECONDS
        if self.job["seconds"] is None:
            return timeout
        return min(timeout, max(1, 4 * statistics.median(durations), sum(durations[1:]) / 4))

    def _watchers(self, trial: Trial) -> Iterator[str]:
        yield f"Oracles(overwrites={writes_inputs(function_of(self.module, trial))})"
        if against := self.job["against"]:
            yield f"AgainstReference(reference=reference.{against['name']})"
        elif trial.backward:
            yield "FiniteDifferences()"

    def _watched(self, watcher: Watcher, call: str, backward: bool, seconds: float) -> BaseException | None:
        try:
            with _time_limit(seconds):
                return outcome_of(watcher, [eval(call, self.scope)], backward)
        except _Late:
            return Inconclusive("the interpreter ran out of time")

    def _outcome(self, trial: Trial, source: str, seconds: float) -> BaseException | None:
        watcher = eval(source, self.scope)
        outcome = self._watched(watcher, call_source(self.module, trial, "subject."), trial.backward, seconds)
        if outcome is None and isinstance(watcher, Oracles) and not watcher.launches:
            return Inconclusive("the call launches no kernel")
        return outcome

    def _examine(self, case: Case, seconds: float) -> _Fault | None:
        trial, fault, outcome = case.trial, None, None
        for watcher in self._watchers(trial):
            if (outcome := self._outcome(trial, watcher, seconds)) is not None:
                if isinstance(outcome, Observed):
                    fault = _Fault(trial, watcher, outcome)
                break
        if isinstance(outcome, UnfitReference):
            raise outcome
        if fault and (refusal := self._refusal(case, fault, seconds)):
            fault, outcome = None, refusal
        key = hashlib.sha256(repr(trial).encode()).hexdigest()[:16]
        result = {"ran": key} if fault or outcome is None else {"skipped": key, "why": _reason(outcome)}
        lines = {"reached": list(REACHED), "unreached": unreached_lines()}
        self.send(result | lines | {"replaced": list(REPLACED)})
        return fault

    def _refusal(self, case: Case, fault: _Fault, seconds: float) -> BaseException | None:
        """Why the input may not be one that the launcher has to handle."""
        if (guesses := _doubts(case, fault.observed)) and not self._suits_reference(case.trial, seconds):
            return Inconclusive(f"the shape of `{guesses[0]}` is not stated, and the guess may not fit")
        if not self.job["against"] or fault.watcher.startswith("AgainstReference("):
            return None
        *_, comparison = self._watchers(fault.trial)
        outcome = self._outcome(fault.trial, comparison, seconds)
        return outcome if isinstance(outcome, ReferenceRefuses) else None

    def _suits_reference(self, trial: Trial, seconds: float) -> bool:
        """Whether it takes the call and stays within the tensors, which bears out their shapes."""
        if not (against := self.job["against"]):
            return False
        own, other = f"subject.{self.job['target']['name']}", f"reference.{against['name']}"
        call = call_source(self.module, trial, "subject.").replace(own, other, 1)
        return self._watched(Oracles(only="stray access"), call, trial.backward, seconds) is None

    def _shrunk(self, case: Case, fault: _Fault, seed: int) -> dict[str, object]:
        deadline, tried = time.monotonic() + _SHRINKING_SECONDS, {repr(case.trial)}
        if fault.watcher.startswith("Oracles("):
            fault = fault._replace(watcher=f"{fault.watcher[:-1]}, only={fault.kind!r})")
        candidates = simpler(self.families, case)
        self.send({"so far": self._finding(fault, seed), "phase": "Shrinking"})
        while (left := deadline - time.monotonic()) > 0 and (candidate := next(candidates, None)):
            if repr(candidate.trial) in tried:
                continue
            tried.add(repr(candidate.trial))
            outcome = self._outcome(candidate.trial, fault.watcher, left)
            if isinstance(outcome, Observed):
                smaller = _Fault(candidate.trial, fault.watcher, outcome)
                if smaller.kind == fault.kind and not self._refusal(candidate, smaller, left):
                    fault, candidates = smaller, simpler(self.families, candidate)
                    self.send({"so far": self._finding(fault, seed)})
        return self._finding(fault, seed)

    def _finding(self, fault: _Fault, seed: int) -> dict[str, object]:
        where = ("path", "line", "kernel", "program", "lane")
        return {name: getattr(fault.observed, name) for name in where} | {
            "kind": fault.kind,
            "message": str(fault.observed),
            "seed": seed,
            "call": str(fault.trial),
            "source": call_source(self.module, fault.trial, "subject."),
            "watcher": fault.watcher,
            "backward": fault.trial.backward,
        }

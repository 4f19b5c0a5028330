"""The convention of kernel benchmarks: a file stands for `Model(*get_init_inputs())(*get_inputs())`."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.interpreter.objects.sequences import items_of
from kernelsight.tensors.conventions import BENCHMARK_CLASS, BENCHMARK_FUNCTIONS, is_benchmark

__all__ = ["BENCHMARK_CLASS", "BENCHMARK_FUNCTIONS", "is_benchmark"]

BENCHMARK_ENTRY = "get_inputs()"


def benchmark_model(frame: Frame) -> Val:
    cls = frame.run.program.global_value(frame.module, BENCHMARK_CLASS)
    return frame.force(call(frame, cls, _listed_by(frame, BENCHMARK_FUNCTIONS[0])))


def benchmark_inputs(frame: Frame) -> Arguments:
    return _listed_by(frame, BENCHMARK_FUNCTIONS[1])


def _listed_by(frame: Frame, name: str) -> Arguments:
    function = frame.run.program.global_value(frame.module, name)
    return Arguments(list(items_of(frame, call(frame, function, Arguments([])))))

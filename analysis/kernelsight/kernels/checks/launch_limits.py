"""Launches that ask for more programs, or more threads in one, than the GPU has."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks.growth import Role, example, input_dims, keeps_wishes
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.grid import MOST_ON_LATER_AXES
from kernelsight.kernels.lanes import compared
from kernelsight.kernels.triton.forks import like_upstream
from kernelsight.kernels.triton.versions import gpu_of
from kernelsight.sizes import PRECONDITION, Dim, Symbol, pretty, symbols_of
from kernelsight.sizes.polynomial import terms_of
from kernelsight.trials.evaluation import size_at
from kernelsight.witness import Symptom

MOST_THREADS = 1024
MOST_TOKENS = 2**23


def check(survey: Survey) -> None:
    _check_warps(survey)
    if survey.entry is None or survey.launch.grid is None or like_upstream(survey.frame):
        return
    for axis, length in enumerate(survey.grid[1:], 1):
        for symbol in _token_counts(survey, length):
            if fault := _too_many(survey, axis, length, symbol):
                survey.report(fault, survey.launch.site)
                return


def _token_counts(survey: Survey, length: Dim) -> list[Symbol]:
    """The sizes in `length` that run that high: rows, tokens, or a batch times its heads."""
    dims = {symbol: role for symbol, role in input_dims(survey).items() if symbol in symbols_of(length)}
    is_product = any(len(term) > 1 for term in terms_of(length))
    long = (Role.ROWS, Role.SEQUENCE, Role.BATCH) if is_product else (Role.ROWS, Role.SEQUENCE)
    return [symbol for symbol, role in dims.items() if role in long]


def _too_many(survey: Survey, axis: int, length: Dim, symbol: Symbol) -> Fault | None:
    base = survey.sample()
    for power in range(12, MOST_TOKENS.bit_length()) if base else ():
        near = {**(base or {}), symbol: 2**power}
        if (size_at(length, near) or 0) <= MOST_ON_LATER_AXES:
            continue
        sample = survey.sampler.sample(compared("eq", symbol.size, 2**power), near=near)
        if sample is None or (count := size_at(length, sample) or 0) <= MOST_ON_LATER_AXES:
            return None
        if not keeps_wishes(survey, base or {}, sample):
            return None
        return Fault(
            "launch-grid",
            f"Grid axis {axis} grows with {pretty(symbol.size)} past the {MOST_ON_LATER_AXES:,} programs "
            f"that CUDA allows there, as for {example(sample, length)} with {count:,}",
            PRECONDITION,
            advice="Put the long axis first.",
            witness=survey.witness(Symptom("launch limit"), sample),
            precondition=f"{pretty(length)} is at most {MOST_ON_LATER_AXES:,}",
        )
    return None


def _check_warps(survey: Survey) -> None:
    """A tuner skips the configs that do not fit, so only a launch that has no other fails."""
    launch, gpu = survey.launch, gpu_of(survey.frame)
    asked = [config.options.get("num_warps") for config in launch.configs] or [
        launch.options.get("num_warps")
    ]
    counts = [each for each in map(survey.frame.force, asked) if type(each) is int]
    if launch.kernel.wrapped or len(counts) < len(asked) or min(counts) * gpu.warp_size <= MOST_THREADS:
        return
    fault = Fault(
        "launch-arguments",
        f"num_warps={min(counts)} makes {min(counts) * gpu.warp_size:,} threads, "
        f"but a program on the {gpu.title} has at most {MOST_THREADS:,}",
        like_upstream(survey.frame),
        advice=f"Use at most {MOST_THREADS // gpu.warp_size} warps.",
    )
    survey.report(fault, launch.site)

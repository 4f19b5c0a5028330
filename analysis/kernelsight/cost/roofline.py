"""The least time that a GPU's peak rates allow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from kernelsight.cost.reading import Reading
from kernelsight.cost.totals import Total
from kernelsight.gpus import Gpu
from kernelsight.interpreter.core.trace import Work
from kernelsight.kernels.indexing import distinct_bytes
from kernelsight.kernels.launch import Launch
from kernelsight.sizes import Dim
from kernelsight.tensors.nn.functional.attention import Causal
from kernelsight.tensors.tensor import Tensor

# What runs in place of a precision that a GPU lacks.
_FALLBACKS = {"float8": "float16", "int8": "float16", "bfloat16": "float16"}


class Demand(NamedTuple):
    """What a run asks of any GPU. FLOPs are by precision."""

    matmul_flops: Mapping[str, int]
    other_flops: Mapping[str, int]
    traffic: int


class Roofline(NamedTuple):
    gpu: Gpu
    bound: Literal["compute", "memory"]
    seconds: float
    intensity: float
    """FLOPs for each byte of traffic."""
    precision: str
    """That of most of the FLOPs."""


def demand_of(
    rows: Sequence[tuple[Work, Total]], read: Reading, distinct: Dim | None = None
) -> Demand | None:
    """None while a size is open. `distinct` is the bytes that a kernel touches."""
    matmul, other, traffic = Counter[str](), Counter[str](), 0
    for work, (calls, products, others, moved) in rows:
        if isinstance(work.detail, Causal):
            products -= read(work.detail.masked_flops * work.times)
        elif isinstance(work.detail, Launch):
            once = distinct_bytes(work.detail, read, read.aside())
            moved = _through_cache(moved, once * calls)
        if not (isinstance(products, int) and isinstance(others, int) and isinstance(moved, int)):
            return None
        if products or others:
            precision = _precision(work, read)
            matmul[precision] += products
            other["float32" if precision == "tf32" else precision] += others
        traffic += moved
    through = traffic if distinct is None else _through_cache(traffic, distinct)
    return Demand(+matmul, +other, through) if isinstance(through, int) and through else None


def _through_cache(moved: Dim, distinct: Dim) -> Dim:
    """Programs of a kernel load the same tiles, but each byte has to come from memory only once."""
    return min(moved, distinct) if isinstance(moved, int) and isinstance(distinct, int) else distinct


def _precision(work: Work, read: Reading) -> str:
    if isinstance(work.detail, Launch):
        work = next((inner for inner in work.detail.trace if inner.matmul_flops != 0), work)
    operands = [*work.reads[:2], *work.writes[:1]]
    dtypes = [read.facts.known.get(operand.dtype, operand.dtype) for operand in operands]
    known = [dtype for dtype in dtypes if dtype.known and dtype.category == "float"]
    if work.matmul_flops != 0 and not known and any(dtype.bits == 8 for dtype in dtypes):
        return "int8"
    narrowest = min(known, key=lambda dtype: dtype.bits, default=None)
    if narrowest and narrowest.bits != 32:
        return "float8" if narrowest.bits <= 8 else str(narrowest.name)
    # By default tl.dot and cuDNN round float32 to TF32, and torch's matmuls do not.
    in_kernel = any(not isinstance(operand, Tensor) for operand in operands)
    return "tf32" if in_kernel or work.name.startswith(("conv", "lstm", "gru", "rnn")) else "float32"


def roofline(demand: Demand, gpu: Gpu) -> Roofline | None:
    """Matrix units, vector units and memory can all work at once, so the slowest sets the bound."""
    flops = Counter(demand.matmul_flops) + Counter(demand.other_flops)
    try:
        compute = max(
            _seconds(demand.matmul_flops, gpu.matmul_tflops), _seconds(demand.other_flops, gpu.other_tflops)
        )
        memory = demand.traffic / (gpu.bandwidth_gbs * 1e9)
        intensity = flops.total() / demand.traffic
    except OverflowError:
        return None
    precision = max(demand.matmul_flops, key=flops.__getitem__, default="")
    return Roofline(
        gpu, "compute" if compute > memory else "memory", max(compute, memory), intensity, precision
    )


def _seconds(flops: Mapping[str, int], tflops: Mapping[str, float]) -> float:
    def peak(precision: str) -> float:
        return tflops.get(precision) or tflops.get(_FALLBACKS.get(precision, "")) or tflops["float32"]

    return sum(count / (peak(precision) * 1e12) for precision, count in flops.items())

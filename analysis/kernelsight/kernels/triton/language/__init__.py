"""`triton.language`: one rule for each operation. Importing this package registers them."""

from kernelsight.kernels.triton.language import (
    compile_time,
    creation,
    descriptors,
    dot,
    elementwise,
    memory,
    reductions,
    reshaping,
    tiles,
)

__all__ = [
    "compile_time",
    "creation",
    "descriptors",
    "dot",
    "elementwise",
    "memory",
    "reductions",
    "reshaping",
    "tiles",
]

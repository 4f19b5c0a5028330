"""The one abstract interpreter. It knows Python; tensors, blocks and fx nodes plug in as kinds of value."""

from kernelsight.interpreter.stdlib import (
    builtins,
    inspection,
    iteration_tools,
    modules,
    process,
    reflection,
    scalars,
)

__all__ = ["builtins", "inspection", "iteration_tools", "modules", "process", "reflection", "scalars"]

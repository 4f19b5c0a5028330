"""The one abstract interpreter. It knows Python; tensors, blocks and fx nodes plug in as kinds of value."""

from kernelsight.interpreter.stdlib import builtins, iteration_tools, modules, process, reflection, scalars

__all__ = ["builtins", "iteration_tools", "modules", "process", "reflection", "scalars"]

"""Runs an operation's rule and the real operation on the same arguments, and says how they differ."""

import ast
import functools
import tempfile
from pathlib import Path

import torch

from kernelsight import Workspace
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.run import Run
from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Arguments
from kernelsight.interpreter.objects.containers import List
from kernelsight.interpreter.objects.sequences import has_gap, items_of
from kernelsight.sizes import Kind, Symbol, substitute
from kernelsight.tensors.calls import is_sequence
from kernelsight.tensors.dtypes import DTYPES
from kernelsight.tensors.layout import is_row_major, strides_of
from kernelsight.tensors.tensor import Tensor, unknown_tensor


@functools.cache
def _program_and_module():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.py")
        path.write_text("")
        program = Workspace(Path(folder))._analyser.program
        return program, program.index.module_at(path)


def dtype_of(dtype):
    return DTYPES[str(dtype).removeprefix("torch.")]


class Trial:
    """One use of a rule. `knowledge` says what it is told of tensors: everything, symbols or nothing."""

    def __init__(self, knowledge="concrete"):
        program, module = _program_and_module()
        self.frame = program.top_frame(Run(program, module, 10_000), module)
        self.frame.node = ast.parse("pass").body[0]
        self.knowledge = knowledge
        self.symbols = {}

    def _size(self, size):
        if self.knowledge == "concrete" or size < 2:
            return size
        return self.symbols.setdefault(size, Symbol(f"n{size}", Kind.INPUT, low=1)).size

    def abstract(self, value):
        if isinstance(value, torch.Tensor):
            if self.knowledge == "nothing":
                return unknown_tensor("x", Kind.INPUT)
            shape, dtype = tuple(map(self._size, value.shape)), dtype_of(value.dtype)
            if self.knowledge == "symbolic":
                return Tensor(shape, dtype, contiguous=value.is_contiguous() or None)
            return Tensor(
                shape, dtype, contiguous=is_row_major(shape, value.stride()), strides=value.stride()
            )
        if isinstance(value, tuple | list):
            items = tuple(map(self.abstract, value))
            return items if isinstance(value, tuple) else List(self.frame, items)
        if isinstance(value, torch.memory_format | torch.layout | torch.device):
            return LIBRARY.external(str(value))
        return dtype_of(value) if isinstance(value, torch.dtype) else value

    def apply(self, name, positional, keywords):
        """What the rule gives: a value, the fault that it finds, or None if it gives up."""
        arguments = Arguments(
            list(map(self.abstract, positional)), {key: self.abstract(each) for key, each in keywords.items()}
        )
        try:
            return LIBRARY.rules[name](self.frame, arguments)
        except Fault as fault:
            return fault
        except Undecided:
            return None

    def number(self, size):
        value = substitute(size, {symbol: value for value, symbol in self.symbols.items()})
        return value if isinstance(value, int) else None

    def compare(self, ours, real):
        """True if all is known and right, False if something is unknown. Asserts that nothing is wrong."""
        assert not isinstance(ours, Fault), f"rejected: {ours.detail}"
        if isinstance(real, tuple | list) and is_sequence(ours):
            items = items_of(self.frame, ours)
            if has_gap(items):
                return False
            assert len(items) == len(real), f"{len(items)} results for {len(real)}"
            return False not in [self.compare(*pair) for pair in zip(items, real, strict=True)]
        if not isinstance(ours, Tensor):
            return type(ours) is int and self._same(ours, real, "value")
        assert isinstance(real, torch.Tensor), f"a tensor for {type(real)}"
        assert not ours.dtype.known or ours.dtype is dtype_of(real.dtype), (
            f"{ours.dtype.name} for {real.dtype}"
        )
        shape = self.frame.facts.shape(ours.shape)
        if has_gap(shape):
            return False
        assert len(shape) == real.dim(), f"shape {shape} for {tuple(real.shape)}"
        known = [self._same(*pair, f"shape {shape}") for pair in zip(shape, real.shape, strict=True)]
        if all(known) and real.numel():
            for size, *pair in zip(
                real.shape, strides_of(ours, self.frame.facts), real.stride(), strict=True
            ):
                if size > 1:
                    self._same(*pair, "stride")
        return all(known) and ours.dtype.known

    def _same(self, ours, real, what):
        number = self.number(ours)
        assert number in (None, real), f"{what}: {number} for {real}"
        return number is not None

    def matmul_flops(self):
        return sum(self.number(work.matmul_flops) for work in self.frame.run.trace)

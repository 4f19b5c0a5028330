"""Triton: kernels, their launches, and blocks as values. Importing this package registers the rules."""

from kernelsight.kernels import kernel, launch
from kernelsight.kernels.triton import language

__all__ = ["kernel", "language", "launch"]

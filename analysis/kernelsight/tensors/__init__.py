"""PyTorch: tensors as values, and one rule for each operation. Importing this package registers them."""

from kernelsight.tensors import dtypes, nn, operations, tensor

__all__ = ["dtypes", "nn", "operations", "tensor"]

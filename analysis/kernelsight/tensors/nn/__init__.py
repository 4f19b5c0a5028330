"""`torch.nn`. Each layer is a few lines of plain Python in `stubs/`, interpreted in the library's place.

Those files are data: nothing imports them. What Python cannot say in them, they take from the made-up module
`torch._kernelsight`, whose functions are the rules in this package.
"""

from kernelsight.tensors.nn import catalogue, parameters, tree

__all__ = ["catalogue", "parameters", "tree"]

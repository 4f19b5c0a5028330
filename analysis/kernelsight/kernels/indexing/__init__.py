"""From the work of one program to the work of a launch: counting the points of index spaces."""

from kernelsight.kernels.indexing.distinct import distinct_bytes, narrow_buffers
from kernelsight.kernels.indexing.works import Read, over_grid, per_program, rough

__all__ = ["Read", "distinct_bytes", "narrow_buffers", "over_grid", "per_program", "rough"]

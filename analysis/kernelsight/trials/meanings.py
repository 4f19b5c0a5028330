"""What an argument holds, where only its name and annotation say so."""

from __future__ import annotations

import re

_BOUNDARIES = re.compile(r"cu_\w*(seq|len)|indptr|start_loc|(^|_)offs(ets)?$", re.IGNORECASE)


def holds_boundaries(name: str) -> bool:
    """Whether a tensor lists where each of several sequences starts, and where the last ends."""
    return bool(_BOUNDARIES.search(name))

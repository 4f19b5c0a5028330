"""Room for the interpreter's own recursion."""

import sys
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

# One interpreted call is some twenty of ours, and Python-to-Python calls use no C stack.
RECURSION_LIMIT = 6000
_SLOTS = 2**17


def allow_recursion() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))


def with_deep_stack(action: Callable[[], Result]) -> Result:
    """CPython keeps frames in chunks of 16 KB, and unmaps a chunk as soon as it empties.

    A tree walk crosses those edges all the time, which costs a sixth of an analysis in page faults. This
    function's own frame is so large that it gets a chunk with a megabyte to spare.
    """
    return action()


with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=_SLOTS)

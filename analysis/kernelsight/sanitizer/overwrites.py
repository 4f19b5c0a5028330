"""Whether a function evidently means to write to its arguments."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable

_WRITTEN_NAMES = re.compile(
    r"(^|_)(o|out|outs|outputs?|dst|dest|acc|accum|buf|buffers?|workspace|states?|running|pool)(_|\d|$)"
    r"|cache|in_?place"
)
_SAYS_SO = re.compile(r"in[-_ ]?place|mark_dirty|overwrit|mutat", re.IGNORECASE)


def writes_inputs(entry: Callable[..., object]) -> bool:
    """By its name, its parameters' names, its words, or because it returns one of its parameters.

    `entry` is a function, a class with a `forward`, or the `apply` of one.
    """
    owner = getattr(entry, "__self__", entry) if getattr(entry, "__name__", "") == "apply" else entry
    try:
        source = textwrap.dedent(inspect.getsource(inspect.unwrap(getattr(owner, "forward", owner))))
        function = ast.parse(source).body[0]
    except (OSError, TypeError, SyntaxError):
        return True  # Without its source, nothing speaks against it.
    if not isinstance(function, ast.FunctionDef):
        return True
    names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    returned = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    returned += [item for value in returned if isinstance(value, ast.Tuple) for item in value.elts]
    return (
        function.name.endswith("_")
        or bool(_SAYS_SO.search(f"{source} {owner.__doc__ or ''}"))
        or any(_WRITTEN_NAMES.search(name.removesuffix("_states")) for name in names)
        or any(isinstance(value, ast.Name) and value.id in names for value in returned)
    )

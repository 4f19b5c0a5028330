"""Optional arguments that are left out when a function is read a second time."""

from __future__ import annotations

from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.functions import Function


def optional_flags(function: Function) -> dict[str, Val]:
    """The defaults that are None, True or False."""
    defaults = {name: function.default(name) for name in function.signature.defaults}
    return {name: value for name, value in defaults.items() if value is None or type(value) is bool}


def optional_objects(function: Function, used: dict[str, Val]) -> dict[str, Val]:
    """None for each optional argument that a run with `used` asked for a member, as `cache.update` does."""
    return {
        name: None
        for name, value in used.items()
        if isinstance(value, Opaque)
        and value.default is None
        and any(type(key) is str for key in value.parts)
    }

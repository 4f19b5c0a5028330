"""What the user says about sizes: `--input` and `--set`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kernelsight.checking.specs import EXAMPLE, SpecReader, parsed
from kernelsight.interpreter.core.values import Val
from kernelsight.results import UsageError


class Request:
    """Raises `UsageError` for a spec that cannot be read. `sizes` outrank the file's `declared` ones."""

    def __init__(
        self,
        inputs: Sequence[str] = (),
        sizes: Mapping[str, int] | None = None,
        declared: Mapping[str, int] | None = None,
    ) -> None:
        self._specs = inputs
        self.asked = sizes or {}
        self.sizes = {**(declared or {}), **self.asked}
        reader = SpecReader(self.sizes)
        self.used = reader.used
        """The values of `sizes` that inputs mention."""
        self.inputs: dict[str, Val] = {}
        for spec in inputs:
            name, colon, text = (part.strip() for part in spec.partition(":"))
            problem = f"--input {spec!r} is not a name and a value, {EXAMPLE}"
            if not colon or not name.isidentifier():
                raise UsageError(problem)
            if name in self.inputs:
                raise UsageError(f"--input gives {name!r} twice")
            self.inputs[name] = reader.value(parsed(text, problem), name, f"--input {spec!r}")

    def over(self, declared: Mapping[str, int]) -> Request:
        return Request(self._specs, self.asked, declared)

"""What has happened to memory that was allocated empty or zeroed, in order to be filled."""

from __future__ import annotations

from dataclasses import dataclass

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Site

_REDUCTIONS = frozenset({"sum", "mean", "prod", "amax", "amin", "max", "min", "logsumexp", "norm"})


@dataclass(eq=False, slots=True)
class Blank:
    """No branch takes these back, so a writer on any path counts."""

    frame: Frame
    """Of the function that allocated it."""
    site: Site
    is_empty: bool
    writers: int = 0
    """The launches that were given it, and the operations that changed it in place."""
    has_escaped: bool = False
    """Whether code that we do not follow may have written it."""
    use: Site | None = None
    """An operation that read all of it, just as its first writer left it."""
    is_reduced: bool = False
    """Whether that use lets every element bear on its result."""

    @property
    def has_one_writer(self) -> bool:
        return self.writers == 1 and not self.has_escaped

    def note_use(self, operation: str, site: Site) -> None:
        if self.has_one_writer and not self.is_reduced:
            self.use, self.is_reduced = site, operation in _REDUCTIONS

"""Whether a file can have anything to do with tensors, kernels or passes, going by its words and imports."""

import re

from kernelsight.source.imports import imports_of
from kernelsight.source.index import Index
from kernelsight.source.module import Module

_OUR_WORDS = re.compile(
    r"torch|triton|einops|jaxtyping|kernelsight|EdgeProgramManager"
    r"|\.(?:shape\b|(?:size|view|permute|unsqueeze)\()"
)
_OUR_PACKAGES = frozenset({"torch", "triton", "executorch", "einops", "jaxtyping"})


class Relevance:
    """Reads text and parses nothing. Make a new one whenever a file changes."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._unrelated: set[Module] = set()

    def concerns_us(self, module: Module) -> bool:
        """True if the file names one of our libraries, or any chain of its imports leads to one."""
        if _OUR_WORDS.search(module.text):
            return True
        reached, seen = [module], {module}
        for importer in reached:
            for statement in imports_of(importer):
                if statement.package in _OUR_PACKAGES:
                    return True
                for name in statement.candidates():
                    imported = self._index.resolve(importer, name, statement.level)
                    if imported and imported not in seen and imported not in self._unrelated:
                        seen.add(imported)
                        reached.append(imported)
        self._unrelated |= seen
        return False

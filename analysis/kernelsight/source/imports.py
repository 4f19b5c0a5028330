"""The import statements of a text, found without parsing it. Comments and strings hold none."""

import re
from itertools import accumulate
from typing import NamedTuple

from kernelsight.source.module import Module, per_module

_GAP = r"(?:[ \t\f]|\\\r?\n)"
_STRINGS = [
    *(rf"{q}{q}{q}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{q}{q}" for q in "\"'"),
    *(rf"{q}(?:[^{q}\\\r\n]++|\\\r\n|\\.)*+{q}?" for q in "\"'"),
]
_STATEMENT = (
    rf"[\r\n;:][ \t\f]*+(?:lazy{_GAP}++)?"
    rf"(?:from\b{_GAP}*+(?P<dots>[. ]*+)(?P<source>(?!import\b)[\w.]++)?{_GAP}*+)?import\b{_GAP}*+"
    r"(?:\((?P<bracketed>(?:#[^\r\n]*+|[\w\s,\\])*+)|(?P<names>(?:\\\r?\n|[\w \t\f.,*])*+))"
)
_TOKEN = re.compile("|".join([r"#[^\r\n]*+", *_STRINGS, _STATEMENT]), re.DOTALL)
_NOT_A_NAME = re.compile(r"#[^\r\n]*|\bas[\s\\]+\w+")
_NAME = re.compile(r"[\w.]+|\*")


class Import(NamedTuple):
    """`import module`, or `from module import names` with `level` dots before the module."""

    module: str
    level: int = 0
    names: tuple[str, ...] = ()

    @property
    def package(self) -> str | None:
        """The top-level package of an absolute import."""
        return None if self.level else self.module.partition(".")[0]

    def candidates(self) -> list[str]:
        """Each dotted name, after `level` dots, that it may load as a module."""
        parents = accumulate(self.module.split("."), "{}.{}".format)
        return [*parents, *(f"{self.module}.{name}".lstrip(".") for name in self.names if name != "*")]


def scan_imports(text: str) -> list[Import]:
    """At any depth, in the order written. The text need not be valid Python."""
    found: list[Import] = []
    # Most of a file lies after its last import.
    last = text.rfind("import")
    for token in _TOKEN.finditer("\n" + text.removeprefix("\ufeff")):
        if token.start() > last:
            break
        if token.lastgroup is None:
            continue
        names = tuple(_NAME.findall(_NOT_A_NAME.sub("", token[token.lastgroup])))
        if token["dots"] is None:
            found += map(Import, names)
        else:
            found.append(Import(token["source"] or "", token["dots"].count("."), names))
    return found


@per_module
def imports_of(module: Module) -> list[Import]:
    return scan_imports(module.text)


def imported_packages(module: Module) -> set[str]:
    """The top-level packages that a module's absolute imports name."""
    return {each.package for each in imports_of(module) if each.package}

"""A dependency slice: a definition and exactly the project code that it needs, as one module's text."""

import ast
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsight.checking.targets import require_definition
from kernelsight.results import UsageError
from kernelsight.slicing.origins import Defined, External, Origins, Symbol
from kernelsight.slicing.pieces import Collector, Piece
from kernelsight.slicing.text import PieceWriter
from kernelsight.source.file import Definition
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.names import scope_statements
from kernelsight.source.newer_syntax import parse


@dataclass(frozen=True)
class Slice:
    """`names` says what each symbol is called in `imports` and `code`."""

    future_annotations: bool
    standard_imports: tuple[str, ...]
    imports: tuple[str, ...]
    code: str
    names: Mapping[Symbol, str]
    kernels: Mapping[ast.FunctionDef, Module]
    unresolved: tuple[str, ...]

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.code)

    @property
    def text(self) -> str:
        future = ["from __future__ import annotations"] if self.future_annotations else []
        return "\n".join([*future, *self.standard_imports, *self.imports]) + f"\n\n\n{self.code}\n"


def find_target(module: Module, name: str) -> tuple[Definition, str]:
    """The definition to slice and the path from it to `name`: a method comes with its class."""
    require_definition(module, name)
    parts = name.split(".")
    end = len(parts)
    while end > 1 and isinstance(module.definitions.get(".".join(parts[: end - 1])), ast.ClassDef):
        end -= 1
    return _implemented(module, module.definitions[".".join(parts[:end])]), ".".join(parts[end:])


def _implemented(module: Module, last: Definition) -> Definition:
    """After `if has_triton():`, the `else` often defines the same names again, only to raise."""
    for top in module.file.tree.body:
        twins = [s for s in scope_statements([top]) if isinstance(s, Definition) and s.name == last.name]
        if last in twins:
            real = (twin for twin in reversed(twins) if not _only_raises(twin))
            return next(real, last)
    return last


def _only_raises(definition: Definition) -> bool:
    body = definition.body[1:] if ast.get_docstring(definition) else definition.body
    return bool(body) and isinstance(body[0], ast.Raise)


def slice_of(
    origins: Origins,
    wanted: Iterable[Symbol],
    *,
    reserved: Iterable[str] = (),
    imported: Iterable[str] = (),
    bare: Iterable[Definition] = (),
    configs: Mapping[Definition, str] | None = None,
    keep_decorators: bool = False,
    keep_configs: bool = False,
) -> Slice:
    """Earlier `wanted` symbols have first claim on their names, and nothing takes a `reserved` name.

    `bare` kernels keep only `jit` and `heuristics`. Other tuned kernels get one config: that of `configs`
    (the arguments of `triton.Config`), or else their first. With `keep_decorators`, every decorator stays.
    With `keep_configs`, `triton.autotune` stays whole, and replaces wrappers that are called like it.
    The names that the import statements of `imported` bind are given to nothing else.
    """
    collector = Collector(origins, frozenset(bare), configs or {}, keep_decorators, keep_configs)
    wanted = list(wanted)
    try:
        for symbol in wanted:
            collector.collect(symbol)
    except RecursionError:
        raise UsageError("the code is nested too deeply to extract") from None
    pieces = list(collector.pieces.values())
    _keep_known_annotations(collector, pieces)
    names = _choose_names(collector, wanted, set(reserved), {line.split()[-1]: line for line in imported})
    texts = [
        f"# {place(origins.index, piece.module, piece.statement.lineno)}\n"
        + PieceWriter(collector, piece, names).text()
        for piece in _in_order(pieces)
    ]
    imports = {symbol.statement(name) for symbol, name in names.items() if isinstance(symbol, External)}
    imports |= {f"import {name}" for name in collector.submodule_imports}
    ordered = merged_imports(imports)
    standard = [line for line in ordered if line.split()[1].partition(".")[0] in sys.stdlib_module_names]
    return Slice(
        future_annotations=any(_postpones_annotations(piece.module) for piece in pieces),
        standard_imports=tuple(standard),
        imports=tuple(line for line in ordered if line not in standard),
        code="\n\n\n".join(texts),
        names=names,
        kernels=collector.kernels,
        unresolved=tuple(f"{place(origins.index, m, line)}: {why}" for m, line, why in collector.unresolved),
    )


def place(index: Index, module: Module, line: int) -> str:
    """A source place that gives away nothing of the author's machine and is safe in a comment."""
    path = module.path
    root = index.root if path.is_relative_to(index.root) else index.project_root(path)
    if root is None or module.in_environment:
        relative = Path(*path.parts[-len(module.name.split(".")) - module.is_package :])
    else:
        relative = path.relative_to(root)
    return "".join(c if c.isprintable() else "?" for c in f"{relative.as_posix()}:{line}")


def merged_imports(imports: set[str]) -> list[str]:
    """Sorted, with one statement for all that comes from one module."""
    members: dict[str, list[str]] = {}
    for line in sorted(line for line in imports if line.startswith("from ")):
        start, _, member = line.partition(" import ")
        members.setdefault(start, []).append(member)
    plain = sorted(line for line in imports if line.startswith("import "))
    return [*plain, *(f"{start} import {', '.join(names)}" for start, names in members.items())]


def _postpones_annotations(module: Module) -> bool:
    imports = (module.file.tree.body[position] for position in module.bindings.get("annotations", ()))
    return any(isinstance(s, ast.ImportFrom) and s.module == "__future__" for s in imports)


def _keep_known_annotations(collector: Collector, pieces: list[Piece]) -> None:
    """An annotation stays if the slice defines what it names anyway."""
    for piece in pieces:
        for use in list(piece.annotation_uses):
            assert isinstance(use.symbol, Defined)
            module, name = use.symbol.module, use.symbol.name
            sources = (collector.pieces.get((module, position)) for position in module.bindings.get(name, ()))
            if defining := [source for source in sources if source and name in source.wanted]:
                piece.annotation_uses.remove(use)
                piece.uses.append(use)
                piece.needs.update((source, True) for source in defining if source.module is not piece.module)


def _choose_names(
    collector: Collector, wanted: list[Symbol], taken: set[str], outer: Mapping[str, str]
) -> dict[Symbol, str]:
    hidden_by: dict[Symbol, set[str]] = {}
    for piece in collector.pieces.values():
        for use in piece.uses:
            hidden_by.setdefault(use.symbol, set()).update(use.reference.local_names - {use.reference.name})
    imported = [s for s in collector.symbols if isinstance(s, External)]
    at_home = [s for s in collector.symbols if s.module is collector.origins.home]
    taken |= collector.builtins
    spoken_for = {symbol.name for symbol in collector.symbols}
    names: dict[Symbol, str] = {}
    third_party: dict[tuple[str, str], str] = {}
    for symbol in dict.fromkeys([*wanted, *imported, *at_home, *collector.symbols]):
        hidden = hidden_by.get(symbol, set())
        same = _third_party_identity(collector, symbol)
        if same in third_party and third_party[same] not in hidden:
            names[symbol] = third_party[same]
            continue
        name, number = symbol.name, 1
        if name in outer and not (same and same[0] == _imported_by(outer[name])):
            taken.add(name)
        while name in taken or name in hidden or (number > 1 and name in spoken_for):
            number += 1
            name = f"{symbol.name}_{number}"
        taken.add(name)
        names[symbol] = name
        if same is not None:
            third_party[same] = name
    return names


def _imported_by(statement: str) -> str:
    words = statement.split()
    return f"{words[1]}.{words[3]}" if words[0] == "from" else words[1]


def _third_party_identity(collector: Collector, symbol: Symbol) -> tuple[str, str] | None:
    """`import torch.nn as nn`, `from torch import nn` and `try: import torch.nn as nn` can share a name."""
    if isinstance(symbol, External):
        return symbol.dotted, symbol.name
    if dotted := collector.origins.only_import(symbol):
        return dotted, symbol.name
    return None


def _in_order(pieces: list[Piece]) -> list[Piece]:
    """Modules come after those that they use, each in its own order, unless loading needs otherwise."""
    by_module: dict[Module, list[Piece]] = {}
    for piece in pieces:
        by_module.setdefault(piece.module, []).append(piece)
    modules: list[Module] = []
    seen: set[Module] = set()

    def visit(module: Module) -> None:
        if module not in seen:
            seen.add(module)
            by_module[module].sort(key=lambda piece: piece.position)
            for piece in by_module[module]:
                for needed in piece.needs:
                    visit(needed.module)
            modules.append(module)

    for module in by_module:
        visit(module)
    queues = [by_module[module] for module in modules]
    placed: dict[Piece, None] = {}

    def is_ready(piece: Piece) -> bool:
        return all(n in placed or n.module is piece.module for n, loading in piece.needs.items() if loading)

    while queues:
        queue = next((queue for queue in queues if is_ready(queue[0])), queues[0])
        placed[queue.pop(0)] = None
        queues = [queue for queue in queues if queue]
    return list(placed)

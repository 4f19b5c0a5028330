"""Plain PyTorch functions and modules that a launcher may be meant to equal. Only their text is read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kernelsight.checking.targets import require_definition
from kernelsight.results import Reference, UsageError
from kernelsight.source.imports import imported_packages
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.names import scope_statements

MOST_TEST_FILES = 12
MOST_REFERENCES = 8
_TELLING_WORDS = frozenset(
    {"ref", "reference", "naive", "native", "torch", "pytorch", "eager", "baseline", "expected", "golden"}
)
_IDLE_WORDS = frozenset({"forward", "fwd", "function", "fn", "fused", "triton", "kernel", "op"})
_BACKWARD_WORDS = frozenset({"backward", "bwd"})


class _Signature(NamedTuple):
    """Without `self` or `ctx`."""

    names: list[str]
    required: list[str]

    def takes_calls_of(self, launcher: _Signature) -> bool:
        return len(launcher.required) <= len(self.names) and 0 < len(self.required) <= len(launcher.names)


def likely_references(index: Index, module: Module, name: str) -> list[Reference]:
    """From the launcher's file and the tests that mention it, the likeliest first."""
    launcher = require_definition(module, name)
    wanted = _signature(launcher)
    if wanted is None:
        return []
    own_words, scored = _words(name) - _IDLE_WORDS, []
    for home in (module, *_tests_of(index, module, name)):
        is_near = _is_named_after(home.path, module) or name in home.bindings
        for other, node in home.definitions.items():
            if "." in other or node is launcher or other.lower().startswith("test"):
                continue
            signature = _signature(node)
            if signature is None or not signature.takes_calls_of(wanted):
                continue
            words = _words(other)
            shared = len(words & own_words)
            if words.isdisjoint(_BACKWARD_WORDS) != own_words.isdisjoint(_BACKWARD_WORDS):
                continue
            signs = bool(words & _TELLING_WORDS) + (signature.required == wanted.required)
            is_likely = (signs and (is_near or shared)) or (is_near and shared > 1)
            if is_likely and not _reaches_kernel(index, home, other, set()):
                scored.append((2 * signs + shared, Reference(home.path, other)))
    scored.sort(key=lambda pair: -pair[0])
    return [reference for _, reference in scored[:MOST_REFERENCES]]


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def _signature(node: ast.AST) -> _Signature | None:
    """That of a function, or of a class's `forward`. None if it returns nothing to compare."""
    bound = 0
    if isinstance(node, ast.ClassDef):
        methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        # An `autograd.Function` with `setup_context` has no `ctx`.
        node, bound = methods.get("forward", node), "setup_context" not in methods
    if not isinstance(node, ast.FunctionDef):
        return None
    if not any(isinstance(each, ast.Return) and each.value for each in scope_statements(node.body)):
        return None
    positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    keywords = dict(zip((each.arg for each in node.args.kwonlyargs), node.args.kw_defaults, strict=True))
    required = positional[bound : len(positional) - len(node.args.defaults)]
    required += [keyword for keyword, default in keywords.items() if default is None]
    return _Signature([*positional[bound:], *keywords], required)


def _tests_of(index: Index, module: Module, name: str) -> Iterator[Module]:
    """Those that mention the launcher or its file, as a test of a wrapper does. Its namesakes come first."""
    project = index.project_of(module)
    paths = dict.fromkeys(
        path
        for word in (name, module.path.stem)
        for path in index.words.files_with(project, word)
        if path != module.path and _is_test(path.relative_to(project))
    )
    for path in sorted(paths, key=lambda path: not _is_named_after(path, module))[:MOST_TEST_FILES]:
        try:
            yield index.module_at(path)
        except UsageError:
            continue


def _is_named_after(path: Path, module: Module) -> bool:
    return _words(path.stem) - {"test"} == _words(module.path.stem)


def _is_test(path: Path) -> bool:
    return path.suffix == ".py" and any(_words(part) & {"test", "tests", "testing"} for part in path.parts)


def _reaches_kernel(index: Index, module: Module, name: str, seen: set[tuple[Module, str]]) -> bool:
    """Whether a top-level name leads to a Triton kernel, through what the project defines and imports."""
    if (module, name) in seen or module.in_environment:
        return False
    seen.add((module, name))
    for position in module.bindings.get(name, ()):
        statement = module.statement(position)
        if any("jit" in _words(ast.unparse(each)) for each in getattr(statement, "decorator_list", ())):
            return "triton" in imported_packages(module)
        if any(_reaches_kernel(index, *each, seen) for each in _mentioned(index, module, name, statement)):
            return True
    return False


def _mentioned(index: Index, module: Module, name: str, statement: ast.stmt) -> Iterator[tuple[Module, str]]:
    """The top-level names that a statement which binds `name` uses, each with its module."""
    for node in ast.walk(statement):
        match node:
            case ast.ImportFrom(module=source, level=level, names=aliases):
                home = index.resolve(module, source or "", level)
                for alias in aliases:
                    if home and (node is not statement or name == (alias.asname or alias.name)):
                        yield home, alias.name
            case ast.Attribute(value=ast.Name(id=owner), attr=member):
                if home := _imported_module(index, module, owner):
                    yield home, member
            case ast.Name(id=used, ctx=ast.Load()):
                yield module, used


def _imported_module(index: Index, module: Module, name: str) -> Module | None:
    for position in module.bindings.get(name, ()):
        statement = module.statement(position)
        for alias in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
            if name != (alias.asname or alias.name):
                continue
            if not isinstance(statement, ast.ImportFrom):
                return index.resolve(module, alias.name)
            package = index.resolve(module, statement.module or "", statement.level)
            return package and index.submodule(package, alias.name)
    return None

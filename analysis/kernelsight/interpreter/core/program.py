"""All the code that a run can reach: the globals of each module, worked out one name at a time."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Sequence
from heapq import nlargest
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.domain import Domain, Hooks
from kernelsight.interpreter.core.frame import Dialect, Frame, Scope
from kernelsight.interpreter.core.journal import UNBOUND, LastingWrite
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.policy import CHECK, Policy
from kernelsight.interpreter.core.run import Run
from kernelsight.interpreter.core.signals import Fault, OutOfSteps, Raised, Undecided
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.interpreter.objects.containers import CONTENTS, OPEN, Dict, List
from kernelsight.interpreter.objects.sequences import unknown_items
from kernelsight.results import Interrupted
from kernelsight.source.index import Index
from kernelsight.source.module import Module
from kernelsight.source.names import bound_names, scope_statements

if TYPE_CHECKING:
    from kernelsight.interpreter.objects.functions import Function

# `Model = documented(Model)` gets this part of its steps: whatever takes longer is writing a docstring.
DECORATING_SHARE = 20
MOST_STAR_IMPORTS = 100
MOST_LIKELY_STARS = 12


class ModuleValue(Value):
    __slots__ = ("module",)

    def __init__(self, module: Module) -> None:
        self.module = module

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ModuleValue) and other.module is self.module

    def __hash__(self) -> int:
        return hash(self.module)

    def attribute(self, frame: Frame, name: str) -> Val:
        value = frame.run.program.member(self.module, name)
        return NotImplemented if value is UNBOUND else value


class _Globals:
    def __init__(self) -> None:
        self.scopes: dict[int, Scope | None] = {}
        """What each top-level statement bound; None while it is being worked out."""
        self.final: dict[str, Val] = {}
        self.imports: set[Module] = set()
        self.long_decorators: set[ast.AST] = set()


class Program:
    def __init__(
        self,
        index: Index,
        python: Dialect,
        domains: Sequence[Domain],
        policy: Policy = CHECK,
        on_call: Callable[[Frame, Val], None] | None = None,
        skips: Callable[[Function, dict[str, Val]], bool] | None = None,
    ) -> None:
        self.index = index
        self.python = python
        self.library = LIBRARY
        self.domains = domains
        self.hooks = Hooks(domains)
        self.policy = policy
        self.on_call = on_call
        """Told the caller's frame and the callee, for every call."""
        self.skips = skips
        """Whether a function, given these arguments, is left unread, as a search for callers wants."""
        self._hooks_of: dict[tuple[Domain, ...], Hooks] = {}
        self.project_readers: set[Module] = set()
        """Checked files whose findings rest on the text of files that no import of theirs has needed."""
        self._globals: dict[Module, _Globals] = {}
        self._writes: list[tuple[Module, LastingWrite]] = []
        """What each module's top level did to shared objects, such as another's registry. Oldest first."""
        self._stubs: dict[Path, Module] = {}
        self._searching: set[tuple[Module, str]] = set()

    def with_policy(self, policy: Policy) -> Program:
        """The same code, read afresh in another way."""
        return Program(self.index, self.python, self.domains, policy)

    def hooks_for(self, module: Module) -> Hooks:
        """Those of the domains that take part in checking a file."""
        domains = tuple(domain for domain in self.domains if domain.concerns(module))
        if domains not in self._hooks_of:
            self._hooks_of[domains] = Hooks(domains)
        return self._hooks_of[domains]

    def _of(self, module: Module) -> _Globals:
        if module not in self._globals:
            self._globals[module] = _Globals()
        return self._globals[module]

    def stubbed(self, path: Path, name: str) -> Val:
        """A global of one of our stubs of a library."""
        if path not in self._stubs:
            self._stubs[path] = self.index.module_at(path)
        return self.global_value(self._stubs[path], name)

    def loaded(self, name: str) -> Module | None:
        return next((module for module in self._globals if module.name == name), None)

    def is_installed(self, importer: Module, name: str) -> bool:
        package = name.partition(".")[0]
        is_known = package in LIBRARY.packages or package in sys.stdlib_module_names
        return is_known or self.index.resolve(importer, package, 0) is not None

    def long_decorators(self, module: Module) -> set[ast.AST]:
        return self._of(module).long_decorators

    def imports_of(self, module: Module) -> set[Module]:
        """Those that have been needed so far."""
        return self._of(module).imports

    def forget(self, stale: Module) -> set[Module]:
        """Drop what was worked out from a module that changed. Gives every module that this affects."""
        affected = {stale}
        self._stubs.pop(stale.path, None)
        while more := [
            m for m, known in self._globals.items() if m not in affected and known.imports & affected
        ]:
            affected.update(more)
        for module in affected:
            self._globals.pop(module, None)
        for writer, write in reversed(self._writes):
            if writer in affected:
                write.undo()
        self._writes = [each for each in self._writes if each[0] not in affected]
        return affected

    def _keep_writes(self, writer: Module, run: Run) -> None:
        self._writes += [(writer, write) for write in run.journal.lasting_writes()]

    def top_frame(self, run: Run, module: Module) -> Frame:
        return Frame(run, module, Scope(run.journal, None), self.python)

    def _quiet_run(self) -> Run:
        return Run(self, None, self.policy.statement_steps)

    def quietly(self, frame: Frame, action: Callable[[Frame], Val]) -> Val:
        """Work out something that many runs share, apart from all of them, in the scope of `frame`."""
        run = self._quiet_run()
        try:
            return action(frame.nested(run))
        except (Fault, Undecided, Raised, OutOfSteps):
            return Opaque()
        except Interrupted:
            run.journal.undo_all()
            raise
        finally:
            self._keep_writes(frame.module, run)

    def import_module(self, frame: Frame, name: str, level: int = 0) -> Val:
        package = name.partition(".")[0]
        if level or (package not in LIBRARY.packages and package not in sys.stdlib_module_names):
            if module := self.index.resolve(frame.module, name, level):
                self._of(frame.module).imports.add(module)
                return ModuleValue(module)
            if level:
                return Opaque()
        return LIBRARY.value(frame, LIBRARY.canonical(name))

    def member(self, module: Module, name: str) -> Val:
        """`module.name`: a global or a submodule, or `UNBOUND`."""
        ours = LIBRARY.replaced.get(name)
        if ours and "." in module.name and ours.endswith(f"{module.name}.{name}"):
            return LIBRARY.external(ours)
        is_hub = len(module.star_imports) > MOST_STAR_IMPORTS and name not in module.bindings
        inner = self.index.submodule(module, name) if is_hub and module.is_package else None
        value = UNBOUND if inner else self.global_value(module, name)
        if value is UNBOUND and module.is_package and (inner := self.index.submodule(module, name)):
            self._of(module).imports.add(inner)
            return ModuleValue(inner)
        return value

    def global_value(self, module: Module, name: str, before: int | None = None) -> Val:
        """A global as the statements before index `before` leave it, or `UNBOUND`."""
        known = self._of(module)
        if before is None and name in known.final:
            return known.final[name]
        if (module, name) in self._searching and before is None:
            return UNBOUND
        outermost = (module, name) not in self._searching
        self._searching.add((module, name))
        try:
            value, complete = self._find(module, name, before)
        finally:
            if outermost:
                self._searching.discard((module, name))
        if before is None and complete and value is not UNBOUND:
            if self.policy.follows_globals and type(value) is bool and not _calls_itself(module):
                return value  # A switch that importing the module leaves alone.
            known.final[name] = value = _as_functions_see_it(module, name, value)
        return value

    def _find(self, module: Module, name: str, before: int | None) -> tuple[Val, bool]:
        complete = True
        for index in reversed(module.bindings.get(name, ())):
            if before is None or index < before:
                scope = self._statement_scope(module, index)
                if scope is None:
                    complete = False
                elif name in scope:
                    return settled(scope[name]), complete
        for index, statement in _stars_to_search(module, name):
            if before is None or index < before:
                frame = self.top_frame(self._quiet_run(), module)
                if (value := self._from_star(frame, statement, name)) is not UNBOUND:
                    return value, complete
        return UNBOUND, complete

    def _from_star(self, frame: Frame, statement: ast.ImportFrom, name: str) -> Val:
        source = self.import_module(frame, statement.module or "", statement.level)
        if isinstance(source, ModuleValue):
            if not source.module.may_define(name):
                return UNBOUND
            exported = source.module.exported
            if exported is None:
                return UNBOUND if name.startswith("_") else self.global_value(source.module, name)
            return self.member(source.module, name) if name in exported else UNBOUND
        dotted = LIBRARY.canonical(f"{statement.module}.{name}")
        is_known = dotted in LIBRARY.rules or dotted in LIBRARY.constants or dotted in LIBRARY.stubs
        return LIBRARY.value(frame, dotted) if is_known else UNBOUND

    def _statement_scope(self, module: Module, index: int) -> Scope | None:
        scopes = self._of(module).scopes
        if index in scopes:
            return scopes[index]
        scopes[index] = None
        frame = self.top_frame(self._quiet_run(), module)
        frame.before = index
        statement = module.file.tree.body[index]
        if _decorates(statement):
            frame.run.steps //= DECORATING_SHARE
        try:
            if not isinstance(
                statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom | ast.Assign
            ):
                # A branch may leave a name as it was, so the earlier values have to be in the scope.
                for name in bound_names([statement]):
                    if module.bindings.get(name, [index])[0] < index:
                        frame.write(frame.scope, name, self.global_value(module, name, index))
            self.python.block(frame, [statement])
        except (Raised, OutOfSteps):
            for name in bound_names([statement]):
                frame.scope[name] = Opaque(name)
        except BaseException:
            frame.run.journal.undo_all()
            del scopes[index]
            raise
        self._keep_writes(module, frame.run)
        scopes[index] = frame.scope
        return frame.scope


def _stars_to_search(module: Module, name: str) -> list[tuple[int, ast.ImportFrom]]:
    """The last first. Of a package that gathers hundreds of modules, only those named like `name`."""
    stars = module.star_imports[::-1]
    if len(stars) <= MOST_STAR_IMPORTS:
        return stars
    wanted = name.replace("_", "").lower()

    def likeness(star: tuple[int, ast.ImportFrom]) -> int:
        source = (star[1].module or "").rpartition(".")[2].replace("_", "").lower()
        if source in wanted:
            return len(source) + 2
        return next(count for count in range(len(source), -1, -1) if wanted.startswith(source[:count]))

    return [star for star in nlargest(MOST_LIKELY_STARS, stars, key=likeness) if likeness(star) > 2]


def _decorates(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name(id=target)], ast.Call(args=[ast.Name(id=first), *_])):
            return target == first and target[0].isupper() and not target.isupper()
    return False


def _calls_itself(module: Module) -> bool:
    """Whether a statement at the top level is a call to one of the module's own functions."""
    statements = (
        each.value for each in scope_statements(module.file.tree.body) if isinstance(each, ast.Expr)
    )
    return any(
        isinstance(each, ast.Call) and getattr(each.func, "id", None) in module.definitions
        for each in statements
    )


def _as_functions_see_it(module: Module, name: str, value: Val) -> Val:
    """Functions run later, when other functions may have rebound a global or filled a registry."""
    if name in module.rebound:
        return Opaque(name)
    if isinstance(value, Dict) and not value.cells:
        value.cells[OPEN] = True
    elif isinstance(value, List) and value.cells[CONTENTS] == ():
        value.cells[CONTENTS] = unknown_items()
    return value

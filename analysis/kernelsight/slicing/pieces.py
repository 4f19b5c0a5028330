"""Collects the top-level statements that a target depends on, and the parts of each that matter."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kernelsight.slicing.origins import (
    Builtin,
    Defined,
    External,
    Missing,
    Origin,
    Origins,
    Symbol,
    is_main_guard,
)
from kernelsight.slicing.references import Import, Reference, References
from kernelsight.source.file import Definition
from kernelsight.source.module import Module
from kernelsight.source.names import (
    add_bound_names,
    add_mutated_names,
    blocks_of,
    bound_names,
    imported_name,
    scope_statements,
)

MAX_PIECES = 2000
_AUTOTUNE_KEYWORDS = {
    *("configs", "key", "prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook"),
    *("warmup", "rep", "use_cuda_graph", "do_bench", "cache_results", None),
}


@dataclass(frozen=True, slots=True)
class Occurrence:
    """An expression that names a symbol, and is rewritten to the symbol's name in the slice."""

    node: ast.expr
    symbol: Symbol
    reference: Reference


@dataclass(eq=False, slots=True)
class Piece:
    module: Module
    position: int
    wanted: set[str] = field(default_factory=set)
    kept: set[ast.stmt] = field(default_factory=set)
    uses: list[Occurrence] = field(default_factory=list)
    # Annotations are kept only if something else needs what they name.
    annotation_uses: list[Occurrence] = field(default_factory=list)
    unusable_annotations: set[ast.expr] = field(default_factory=set)
    imports: dict[ast.alias, Origin] = field(default_factory=dict)
    local_imports: list[Import] = field(default_factory=list)
    global_statements: list[ast.Global] = field(default_factory=list)
    dropped_decorators: list[ast.expr] = field(default_factory=list)
    # A tuning decorator, the expression for its configs, and the one config to put in their place, if known.
    pinned: list[tuple[ast.expr, ast.expr, str | None]] = field(default_factory=list)
    tuners: list[ast.expr] = field(default_factory=list)  # Wrappers that give way to `triton.autotune`.
    needs: dict["Piece", bool] = field(default_factory=dict)  # True if needed while the module loads.

    @property
    def statement(self) -> ast.stmt:
        return self.module.file.tree.body[self.position]


class Collector:
    """`bare` kernels keep only `jit` and `heuristics`; other kernels are pinned to one config."""

    def __init__(
        self,
        origins: Origins,
        bare: frozenset[Definition],
        configs: Mapping[Definition, str],
        keep_decorators: bool = False,
        keep_configs: bool = False,
        most: int = MAX_PIECES,
    ) -> None:
        self.origins = origins
        self.pieces: dict[tuple[Module, int], Piece] = {}
        self.symbols: dict[Symbol, None] = {}
        self.kernels: dict[ast.FunctionDef, Module] = {}
        self.builtins: set[str] = set()
        self.submodule_imports: set[str] = set()
        self.unresolved: dict[tuple[Module, int, str], None] = {}
        self._bare = bare
        self._most = most
        self._keep_decorators = keep_decorators
        self._keep_configs = keep_configs
        self._configs = configs
        self._pending: list[Piece] = []

    def collect(self, symbol: Symbol) -> None:
        self._need(symbol, None, deferred=True)
        while self._pending:
            piece = self._pending.pop()
            self._keep(piece, piece.statement, always=False)

    def _need(self, symbol: Symbol, user: Piece | None, deferred: bool) -> None:
        self.symbols[symbol] = None
        if isinstance(symbol, External):
            return
        module, name = symbol.module, symbol.name
        positions = module.bindings.get(name, [])
        if user is not None and user.module is module and not deferred:
            is_compound = bool(blocks_of(user.statement))
            positions = [p for p in positions if p < user.position + is_compound] or positions
        for position in reversed(positions):
            statement = module.file.tree.body[position]
            if is_main_guard(statement) or isinstance(statement, ast.Delete):
                continue
            self._want(module, position, name, user, deferred)
            is_final = isinstance(statement, ast.Assign | ast.AnnAssign | Definition | Import)
            if is_final and name in bound_names([statement]):
                break

    def _want(self, module: Module, position: int, name: str, user: Piece | None, deferred: bool) -> None:
        if (module, position) not in self.pieces and len(self.pieces) >= self._most:
            why = f"the slice was cut short at {self._most} statements"
            self.unresolved[self.origins.home, 1, why] = None
            return
        piece = self.pieces.setdefault((module, position), Piece(module, position))
        if user is not None and user is not piece:
            user.needs[piece] = user.needs.get(piece, False) or not deferred
        if name not in piece.wanted:
            piece.wanted.add(name)
            self._pending.append(piece)

    def _keep(self, piece: Piece, statement: ast.stmt, always: bool) -> None:
        """Branches keep only what binds a wanted name. A loop, or what a `try` attempts, stays whole."""
        if not always and not piece.wanted & _touched(statement):
            return
        if isinstance(statement, Import):
            self._keep_import(piece, statement, always)
            return
        if statement not in piece.kept:
            piece.kept.add(statement)
            self._follow(piece, statement)
        for block in blocks_of(statement):
            is_tried = isinstance(statement, ast.Try) and block is statement.body
            whole = is_tried or not isinstance(statement, ast.If | ast.Try)
            for inner in block:
                self._keep(piece, inner, (always or whole) and not isinstance(inner, Definition))

    def _keep_import(self, piece: Piece, statement: Import, always: bool) -> None:
        for alias in statement.names:
            if alias in piece.imports or alias.name == "*":
                continue
            origin = self.origins.of_import(piece.module, statement, alias)
            name = imported_name(alias)
            if isinstance(origin, Module) or not (
                name in piece.wanted or (always and isinstance(origin, External))
            ):
                continue
            piece.kept.add(statement)
            piece.imports[alias] = origin
            self.symbols[Defined(piece.module, name)] = None
            if isinstance(origin, Defined):
                self._need(origin, piece, deferred=False)
            elif isinstance(origin, Missing):
                self.unresolved[piece.module, statement.lineno, origin.why] = None

    def _follow(self, piece: Piece, statement: ast.stmt) -> None:
        module = piece.module
        own: set[str] = set()
        add_bound_names(statement, own)
        self.symbols.update(dict.fromkeys(Defined(module, name) for name in sorted(own)))
        inner = [s for block in blocks_of(statement) for s in block]
        kernels = [] if inner else [n for n in ast.walk(statement) if is_kernel(self.origins, module, n)]
        skipped = [node for kernel in kernels for node in self._strip_tuning(piece, kernel)]
        for node in () if inner else ast.walk(statement):
            if isinstance(node, Definition) and node not in kernels:
                plumbing = [d for d in node.decorator_list if self.origins.stays_behind(module, d)]
                piece.dropped_decorators += plumbing
                skipped += plumbing
        references = References([*inner, *skipped])
        references.visit(statement)
        piece.local_imports += references.local_imports
        piece.global_statements += references.global_statements
        for reference in references.found:
            self._follow_reference(
                piece, reference, optional=reference.annotation is not None and not kernels
            )
        for line in range(statement.lineno, (statement.end_lineno or 0) + 1) if not inner else ():
            if line in module.file.damaged:
                self.unresolved[module, line, "this line does not parse"] = None

    def _follow_reference(self, piece: Piece, reference: Reference, optional: bool) -> None:
        module, root = piece.module, reference.chain[0]
        if reference.local_import and self.is_third_party(module, *reference.local_import):
            return
        if len(reference.chain) == 1 and isinstance(root.ctx, ast.Store) and not reference.deferred:
            piece.uses.append(Occurrence(root, Defined(module, reference.name), reference))
            self.symbols[Defined(module, reference.name)] = None
            if isinstance(piece.statement, ast.AugAssign):
                self._need(Defined(module, reference.name), piece, deferred=False)
            return
        origin, used = self.origins.of_reference(module, reference)
        if isinstance(origin, Missing) and not used and reference.name in module.rebound:
            origin = Defined(module, reference.name)
        if isinstance(origin, Builtin):
            self.builtins.add(origin.name)
        elif optional and reference.annotation is not None and isinstance(origin, Missing | Module):
            piece.unusable_annotations.add(reference.annotation)
        elif isinstance(origin, Missing):
            if reference.name != "__unknown__":
                self.unresolved[module, root.lineno, origin.why] = None
        elif isinstance(origin, Module):
            self.unresolved[module, root.lineno, f"the module {origin.name} is used as a value"] = None
        elif optional and isinstance(origin, Defined):
            piece.annotation_uses.append(Occurrence(reference.chain[used], origin, reference))
        else:
            piece.uses.append(Occurrence(reference.chain[used], origin, reference))
            self._need(origin, piece, reference.deferred)
            if not used and origin != Defined(module, reference.name):
                self._follow_imported(piece, reference, origin)

    def _follow_imported(self, piece: Piece, reference: Reference, origin: Symbol) -> None:
        """What this module did to a name that it imported: `import a.b`, or `TABLE[key] = value`."""
        module = piece.module
        path = ".".join(n.attr if isinstance(n, ast.Attribute) else n.id for n in reference.chain)
        for position in module.bindings.get(reference.name, ()):
            statement = module.file.tree.body[position]
            if isinstance(statement, ast.Import) and isinstance(origin, External):
                dotted = (a.name for a in statement.names if "." in a.name and not a.asname)
                self.submodule_imports.update(name for name in dotted if f"{path}.".startswith(f"{name}."))
            elif isinstance(origin, Defined):
                only_changes = reference.name not in bound_names([statement])
                if only_changes and not is_main_guard(statement):
                    self._want(module, position, reference.name, piece, deferred=True)

    def is_third_party(self, module: Module, statement: Import, alias: ast.alias) -> bool:
        """Whether an import can stay as it is written."""
        if isinstance(statement, ast.Import):
            return self.origins.project_module(module, alias.name, 0) is None
        return not statement.level and self.origins.project_module(module, statement.module or "", 0) is None

    def _strip_tuning(self, piece: Piece, kernel: ast.AST) -> Iterator[ast.AST]:
        """Yields the nodes that stay behind."""
        assert isinstance(kernel, ast.FunctionDef)
        self.kernels[kernel] = piece.module
        for decorator in () if self._keep_decorators else kernel.decorator_list:
            name = self.origins.dotted(piece.module, decorator) or ""
            if _is_jit(name) or name.endswith(".heuristics"):
                continue
            configs = tuning_configs(decorator, name)
            if kernel in self._bare or (configs is None and not _sets_arguments(decorator)):
                piece.dropped_decorators.append(decorator)
                yield decorator
            elif configs is not None and self._keep_configs and _suits_autotune(decorator):
                assert isinstance(decorator, ast.Call)
                piece.tuners.append(decorator.func)
                self.symbols[External("triton", None, "triton")] = None
                yield decorator.func
            elif configs is not None:
                assert isinstance(decorator, ast.Call)
                config = self._configs.get(kernel)
                piece.pinned.append((decorator, configs, config))
                self.symbols[External("triton", None, "triton")] = None
                parts = [decorator.func, *decorator.args, *(keyword.value for keyword in decorator.keywords)]
                yield from (part for part in parts if config is not None or part is not configs)


def is_kernel(origins: Origins, module: Module, node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and any(
        _is_jit(origins.dotted(module, decorator) or "") for decorator in node.decorator_list
    )


def tuning_configs(decorator: ast.expr, name: str) -> ast.expr | None:
    """The configs given to `triton.autotune`, or to a wrapper that is called like it."""
    if not isinstance(decorator, ast.Call):
        return None
    for keyword in decorator.keywords:
        if keyword.arg == "configs":
            return keyword.value
    is_tuner = "tune" in (name or ast.unparse(decorator.func)) or any(
        k.arg == "key" for k in decorator.keywords
    )
    return decorator.args[0] if decorator.args and is_tuner else None


def _suits_autotune(decorator: ast.expr) -> bool:
    keywords = {keyword.arg for keyword in decorator.keywords} if isinstance(decorator, ast.Call) else set()
    has_key = "key" in keywords or (isinstance(decorator, ast.Call) and len(decorator.args) > 1)
    return has_key and keywords <= _AUTOTUNE_KEYWORDS


def _sets_arguments(decorator: ast.expr) -> bool:
    """A wrapper that is given a table of functions, as `triton.heuristics` is, cannot be left out."""
    return any(isinstance(node, ast.Dict) for node in ast.walk(decorator))


def _is_jit(name: str) -> bool:
    return name.startswith("triton.") and name.endswith(".jit")


def _touched(top: ast.stmt) -> set[str]:
    names: set[str] = set()
    for statement in scope_statements([top]):
        add_bound_names(statement, names)
        add_mutated_names(statement, names)
    return names

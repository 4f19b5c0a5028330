"""Writes one piece of a slice: the author's own text, with only the edits that moving it requires."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from kernelsight.results import Span
from kernelsight.slicing.origins import Defined, External, Origin, Symbol
from kernelsight.slicing.pieces import Collector, Piece
from kernelsight.slicing.references import Import
from kernelsight.source.file import Definition
from kernelsight.source.names import blocks_of, imported_name


class PieceWriter:
    def __init__(self, collector: Collector, piece: Piece, names: Mapping[Symbol, str]) -> None:
        self._collector = collector
        self._piece = piece
        self._names = names
        self._file = piece.module.file
        self._edits: list[tuple[Span, str]] = []

    def text(self) -> str:
        piece = self._piece
        self._prune(piece.statement)
        self._rewrite_names()
        self._rewrite_decorators()
        for statement in piece.local_imports:
            stay = [a for a in statement.names if self._collector.is_third_party(piece.module, statement, a)]
            if stay != statement.names:
                self._edit(statement, ast.unparse(ast.Import(stay)) if stay else "pass")
        whole = self._extent(piece.statement)
        indent = self._file.line(whole.line)[: whole.column - 1]
        text = self._edited(whole)
        if not indent.isspace():
            return text
        return "\n".join(line.removeprefix(indent) for line in text.split("\n"))

    def _name(self, name: str) -> str:
        return self._names.get(Defined(self._piece.module, name), name)

    def _edit(self, node: ast.AST, text: str) -> None:
        self._edits.append((self._file.span(node), text))

    def _prune(self, statement: ast.stmt) -> None:
        if isinstance(statement, Definition):
            self._edits.append((self._file.name_span(statement), self._name(statement.name)))
        elif isinstance(statement, Import):
            imports = self._piece.imports
            lines = [self._import(statement, a, imports[a]) for a in statement.names if a in imports]
            self._edit(statement, "; ".join(lines) or "pass")
        for block in blocks_of(statement):
            needs_filler = not any(inner in self._piece.kept for inner in block)
            for inner in block:
                if inner in self._piece.kept:
                    self._prune(inner)
                else:
                    self._drop(inner, needs_filler)
                    needs_filler = False

    def _drop(self, statement: ast.stmt, needs_filler: bool) -> None:
        span = self._extent(statement)
        is_elif = isinstance(statement, ast.If) and self._file.segment(statement).startswith("elif")
        before = self._file.line(span.line)[: span.column - 1]
        shares_line = before.strip() or self._file.line(span.end_line)[span.end_column - 1 :].strip()
        if (needs_filler and not is_elif) or shares_line:
            self._edits.append((span, "pass"))
        else:
            self._drop_lines(span.line, span.end_line)

    def _drop_lines(self, first: int, last: int) -> None:
        self._edits.append((Span(self._file.path, first, 1, last + 1, 1), ""))

    def _import(self, statement: Import, alias: ast.alias, origin: Origin) -> str:
        name = self._name(imported_name(alias))
        if isinstance(origin, Defined):
            return f"{name} = {self._names[origin]}"
        if not isinstance(origin, External):
            return f"raise ImportError({alias.name!r})"
        if isinstance(statement, ast.Import) and "." in alias.name and not alias.asname:
            return f"import {alias.name}" + (f"; {origin.statement(name)}" if name != origin.name else "")
        return origin.statement(name)

    def _rewrite_names(self) -> None:
        piece = self._piece
        unusable = piece.unusable_annotations | {
            use.reference.annotation for use in piece.annotation_uses if use.reference.annotation
        }
        for annotation in unusable:
            self._edit(annotation, "object")
        for use in piece.uses:
            name = self._names[use.symbol]
            if not (isinstance(use.node, ast.Name) and use.node.id == name):
                self._edit(use.node, name)
        for statement in piece.global_statements:
            self._edit(statement, "global " + ", ".join(map(self._name, statement.names)))

    def _rewrite_decorators(self) -> None:
        for decorator in self._piece.dropped_decorators:
            self._drop_lines(self._decorator_line(decorator), decorator.end_lineno or decorator.lineno)
        for tuner in self._piece.tuners:
            self._edit(tuner, f"{self._names[External('triton', None, 'triton')]}.autotune")
        for decorator, configs, config in self._piece.pinned:
            triton = self._names[External("triton", None, "triton")]
            if config is not None:
                self._edit(decorator, f"{triton}.autotune(configs=[{triton}.Config({config})], key=[])")
                continue
            whole, inner = self._file.span(decorator), self._file.span(configs)
            before = replace(whole, end_line=inner.line, end_column=inner.column)
            after = replace(whole, line=inner.end_line, column=inner.end_column)
            self._edits += [(before, f"{triton}.autotune(configs=list("), (after, ")[:1], key=[])")]

    def _decorator_line(self, decorator: ast.expr) -> int:
        line = decorator.lineno
        while line > 1 and not self._file.line(line).lstrip().startswith("@"):
            line -= 1
        return line

    def _extent(self, statement: ast.stmt) -> Span:
        """With its decorators, the comments directly above it and the comment after it."""
        file = self._file
        span = file.span(statement)
        line, column = span.line, span.column
        if isinstance(statement, Definition) and statement.decorator_list:
            line = self._decorator_line(statement.decorator_list[0])
        indent = file.line(line)[: column - 1]
        if not indent.strip():
            first = line
            while file.line(first - 1).startswith(f"{indent}#") and not _ends_string(file.line(first - 1)):
                first -= 1
            line = first if first > 1 else line  # What opens a file is about the file.
        rest = file.line(span.end_line)[span.end_column - 1 :]
        end_column = span.end_column + (len(rest) if rest.lstrip().startswith("#") else 0)
        return replace(span, line=line, column=column, end_column=end_column)

    def _edited(self, whole: Span) -> str:
        lines = self._file.lines[whole.line - 1 : whole.end_line]
        starts = [0]
        for line in lines:
            starts.append(starts[-1] + len(line) + 1)
        text = "\n".join(lines)
        cursor, end = whole.column - 1, starts[-2] + whole.end_column - 1
        if not text[:cursor].strip():
            cursor = 0
        edits = [
            (
                starts[s.line - whole.line] + s.column - 1,
                starts[s.end_line - whole.line] + s.end_column - 1,
                new,
            )
            for s, new in self._edits
        ]
        parts = []
        for start, stop, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= cursor:  # An edit inside one already made has nothing left to change.
                parts += [text[cursor:start], new]
                cursor = stop
        return "".join([*parts, text[cursor:end]]).rstrip()


def _ends_string(line: str) -> bool:
    return line.rstrip().endswith(('"""', "'''"))

"""The share of the loads and stores in three kernel libraries whose bounds Kernelsight knows.

An access counts if, in some launch from its own file, its offsets, mask and grid hold no unknown value.
"""

import argparse
import ast
import sys
from pathlib import Path

from corpus import add_corpus_option, corpus

from kernelsight.checking import Analyser
from kernelsight.interpreter.core.conditions import Truth
from kernelsight.kernels.execution import Access, Execution
from kernelsight.kernels.lanes import conjuncts, sizes_in
from kernelsight.sizes import Dim, Kind, symbols_of
from kernelsight.source.index import Index

PACKAGES = ["fla", "liger_kernel", "torchao"]


def _is_known(access: Access, execution: Execution) -> bool:
    def has_no_unknown(size: Dim) -> bool:
        return all(symbol.kind is not Kind.UNKNOWN for symbol in symbols_of(execution.resolved(size)))

    def is_about_sizes(part: Truth) -> bool:
        return part is False or bool(list(sizes_in(part)))

    if access.offset is None or access.shape is None or not all(map(is_about_sizes, conjuncts(access.mask))):
        return False
    trips = [loop.trips for loop in access.place.loops]
    return all(
        map(has_no_unknown, (access.offset, *access.shape, *sizes_in(access.mask), *trips, *execution.grid))
    )


def _written(tree: ast.AST) -> set[ast.AST]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {call for call in calls if ast.unparse(call.func) in ("tl.load", "tl.store")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    root = corpus(PACKAGES, parser.parse_args().corpus)
    analyser = Analyser(Index(root, Path(sys.executable)))
    for package in PACKAGES:
        total = known = 0
        for path in sorted((root / package).rglob("*.py")):
            if "ascend" in path.as_posix() or b"tl.load" not in path.read_bytes():
                continue
            module = analyser.index.module_at(path)
            written = _written(module.file.tree)
            executions = [
                launch.execution for launch in analyser.analyse(module).launches if launch.execution
            ]
            found = {a.site.node for each in executions for a in each.accesses if _is_known(a, each)}
            total, known = total + len(written), known + len(found & written)
        print(f"{package}: {known:,} of {total:,} ({known / total:.0%})")


if __name__ == "__main__":
    main()

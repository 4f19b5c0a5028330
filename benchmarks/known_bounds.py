"""The share of the loads and stores in three kernel libraries whose bounds Kernelsight knows.

An access counts if, in some launch from its own file, its offsets, mask and grid hold no unknown value. The
launches include those of trials, which decide a launcher's options. Two things are not unknown:

- A size that an undecided test picks from two known ones, since bounds are then proved case by case.
- A loaded index whose buffer and offset are known, if it is a position along an axis of another buffer, as
  sorted offsets, chunk indices and block tables are. That axis bounds it. A loaded length or flag is unknown.
"""

import argparse
import ast
import sys
from pathlib import Path

from corpus import add_corpus_option, corpus

from kernelsight.checking import Analyser
from kernelsight.interpreter.core.conditions import Truth
from kernelsight.kernels.execution import Access, Execution
from kernelsight.kernels.indexing.roles import roles_in
from kernelsight.kernels.lanes import conjuncts, sizes_in
from kernelsight.sizes import Dim, Kind, symbols_of
from kernelsight.sizes.alternatives import Cases, Side
from kernelsight.source.index import Index

PACKAGES = ["fla", "liger_kernel", "torchao"]


def _known_sites(execution: Execution) -> set[ast.AST]:
    bounded = {buffer.contents for buffer, role in roles_in(execution).items() if role.target}
    cases = Cases()

    def has_no_unknown(size: Dim) -> bool:
        symbols = symbols_of(execution.resolved(cases(execution.resolved(size))))
        return all(each.kind is not Kind.UNKNOWN or isinstance(each, Side) for each in symbols - bounded)

    def is_about_sizes(part: Truth) -> bool:
        return part is False or bool(list(sizes_in(part)))

    def is_known(access: Access) -> bool:
        if (
            access.offset is None
            or access.shape is None
            or not all(map(is_about_sizes, conjuncts(access.mask)))
        ):
            return False
        trips = [loop.trips for loop in access.place.loops]
        sizes = (access.offset, *access.shape, *sizes_in(access.mask), *trips, *execution.grid)
        return all(map(has_no_unknown, sizes))

    return {access.site.node for access in execution.accesses if is_known(access)}


def _written(tree: ast.AST) -> set[ast.AST]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {call for call in calls if ast.unparse(call.func) in ("tl.load", "tl.store")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    root = corpus(PACKAGES, parser.parse_args().corpus)
    analyser = Analyser(Index(root, Path(sys.executable)))
    all_total = all_known = 0
    for package in PACKAGES:
        total = known = 0
        for path in sorted((root / package).rglob("*.py")):
            if "ascend" in path.as_posix() or b"tl.load" not in path.read_bytes():
                continue
            module = analyser.index.module_at(path)
            written = _written(module.file.tree)
            analysis = analyser.analyse(module)
            launches = (*analysis.launches, *analysis.trial_launches)
            found = {site for each in launches if each.execution for site in _known_sites(each.execution)}
            total, known = total + len(written), known + len(found & written)
        print(f"{package}: {known:,} of {total:,} ({known / total:.0%})")
        all_total, all_known = all_total + total, all_known + known
    print(f"all: {all_known:,} of {all_total:,} ({all_known / all_total:.0%})")


if __name__ == "__main__":
    main()

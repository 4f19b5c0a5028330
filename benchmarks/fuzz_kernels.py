"""How many sampled launchers of liger_kernel and fla can be fuzzed, and how many planted faults are found."""

import argparse
import ast
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corpus import add_corpus_option, corpus

from kernelsight import Workspace
from kernelsight.fuzzing import FuzzOptions, KernelReport, run_campaign

PACKAGES = ["fla", "liger_kernel"]
OTHER_HARDWARE = "ascend"
LEAST_INPUTS = 10
RUNNING_SHARE, FOUND_SHARE = 0.7, 0.85
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult}


class Launcher(NamedTuple):
    path: Path
    name: str
    kernels: list[ast.FunctionDef]


class Plant(NamedTuple):
    kind: str
    node: ast.expr
    replacement: ast.expr


def launchers_in(path: Path) -> Iterator[Launcher]:
    """They are found in the text, so that what Kernelsight understands has no say in the choice."""
    functions = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.FunctionDef)]
    kernels = [each for each in functions if any("triton.jit" in ast.unparse(d) for d in each.decorator_list)]
    for function in functions if kernels else ():
        callees = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
        names = {ast.unparse(callee.value) for callee in callees if isinstance(callee, ast.Subscript)}
        if launched := [kernel for kernel in kernels if kernel.name in names]:
            yield Launcher(path, function.name, launched)


def plants_in(node: ast.AST) -> Iterator[Plant]:
    match node:
        case ast.Compare(left, [ast.Lt()], [bound]):
            yield Plant("bound", node, ast.Compare(left, [ast.LtE()], [bound]))
        case ast.Call(func, args, keywords) if any(each.arg == "mask" for each in keywords):
            kept = [each for each in keywords if each.arg not in ("mask", "other")]
            yield Plant("mask", node, ast.Call(func, args, kept))
        case ast.Name(name, ast.Load()) if "stride" in name:
            yield Plant("stride", node, ast.BinOp(node, ast.Add(), ast.Constant(1)))
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            yield Plant("operator", node, ast.BinOp(left, OPERATORS[type(op)](), right))


def planted(source: bytes, plant: Plant) -> bytes:
    node, lines = plant.node, source.splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
    return source[:start] + f"({ast.unparse(plant.replacement)})".encode() + source[end:]


def fuzz(root: Path, path: Path, name: str, seconds: float, against: Path | None = None) -> KernelReport:
    plan = Workspace(root).fuzz_plan(path, name, against and (against, name))
    return run_campaign(plan, FuzzOptions(seed=0, seconds=seconds, jobs=1))


def finds_plant(
    root: Path, launcher: Launcher, clean: KernelReport, seconds: float, seed: int
) -> bool | None:
    """Plants one fault that compiles, on a line that the clean run reached. None if there is no such one."""
    chance = random.Random(f"{seed} {launcher.name}")
    unreached = {span.line for span in clean.unreached if span.path == launcher.path}
    plants = [
        plant
        for kernel in launcher.kernels
        for statement in ast.walk(kernel)
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) and statement.lineno not in unreached
        for node in ast.walk(statement)
        for plant in plants_in(node)
    ]
    kinds = sorted({plant.kind for plant in plants})
    copy = launcher.path.with_stem(f"{launcher.path.stem}_planted")
    for kind in chance.sample(kinds, len(kinds)):
        plant = chance.choice([each for each in plants if each.kind == kind])
        copy.write_bytes(planted(launcher.path.read_bytes(), plant))
        finding = fuzz(root, copy, launcher.name, seconds, against=launcher.path).finding
        copy.unlink()
        if not finding or finding.kind != "compile error":
            change = (
                f"line {plant.node.lineno}, {ast.unparse(plant.node)} -> {ast.unparse(plant.replacement)}"
            )
            print(f"    {f'found ({finding.kind})' if finding else 'MISSED'}: {change}", flush=True)
            return finding is not None
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=40, help="launchers to sample")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=30, help="for each campaign")
    parser.add_argument("--plant", action="store_true", help="also plant a fault in each that runs clean")
    add_corpus_option(parser)
    args = parser.parse_args()
    source, running, verdicts = corpus(PACKAGES, args.corpus), 0, []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        for package in PACKAGES:
            shutil.copytree(source / package, root / package)
        files = sorted(
            path for path in root.rglob("*.py") if OTHER_HARDWARE not in str(path.relative_to(root))
        )
        launchers = [launcher for path in files for launcher in launchers_in(path)]
        random.Random(args.seed).shuffle(launchers)
        for launcher in launchers[: args.count]:
            report = fuzz(root, launcher.path, launcher.name, args.seconds)
            running += report.inputs >= LEAST_INPUTS
            counts = f"{report.inputs} ran, {report.skipped} skipped"
            print(f"{launcher.path.relative_to(root)} ({counts}): {report.summary}", flush=True)
            if report.finding:
                print(f"    {report.finding.call}", flush=True)
            elif args.plant and not report.untested:
                verdicts.append(finds_plant(root, launcher, report, args.seconds, args.seed))
    print(f"{running} of {args.count} launchers ran their kernels on {LEAST_INPUTS} or more distinct inputs")
    found, plants = verdicts.count(True), len(verdicts) - verdicts.count(None)
    if args.plant:
        print(f"{found} of {plants} planted faults were found")
    return int(running < RUNNING_SHARE * args.count or found < FOUND_SHARE * plants)


if __name__ == "__main__":
    raise SystemExit(main())

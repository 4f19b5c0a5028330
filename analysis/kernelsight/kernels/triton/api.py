"""Whether the project's release of `triton.language` has a name, and takes the arguments of a call."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import Method
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Arguments
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.kernels.block_pointers import Window
from kernelsight.kernels.triton.api_table import OLDEST, ROWS
from kernelsight.kernels.triton.forks import is_fork, like_upstream
from kernelsight.kernels.triton.versions import RELEASES, Release, like_table, release_name, version_of
from kernelsight.sizes import Assumed, Assumption
from kernelsight.source.file import lines_of
from kernelsight.source.module import Module, per_module

LANGUAGE = "triton.language."
_NAMESPACES = ("", "math", "extra.libdevice")
# Every other member of a block has the name of a function of the language.
_OWN_MEMBERS = frozenset(
    {"T", "dtype", "handle", "item", "logical_and", "logical_or", "numel", "shape", "to", "type"}
)
_TORCH_CASTS = ("bool", "double", "float", "half", "int", "long", "astype", "type_as")
_VERSION_TEST = re.compile(r"hasattr|getattr|(?<!con)(?<!in)version|triton_?\d", re.IGNORECASE)
_LOOKUP_OR_PATCH = re.compile(r"(has|get|set)attr|\b(tl|triton)\.[\w.]+\s*[:,=]")
_DESCRIPTORS = "Use `tl.make_tensor_descriptor`, or blocks of pointers with a mask."
_SUCCESSORS = dict.fromkeys(
    ("make_block_ptr", "advance", "_experimental_descriptor_load", "_experimental_descriptor_store"),
    _DESCRIPTORS,
) | {"_experimental_make_tensor_descriptor": "Use `tl.make_tensor_descriptor`."}


class Misfit(NamedTuple):
    text: str
    keyword: str | None = None


@cache
def table() -> dict[str, dict[Release, list[str]]]:
    """For each name, the releases that have it, with its parameters there: one list for each back end."""
    names: dict[str, dict[Release, list[str]]] = {}
    for row in ROWS.splitlines():
        name, minors, *parameters = row.split()
        for release in RELEASES if minors == "all" else [(OLDEST[0], int(m)) for m in minors.split(",")]:
            names.setdefault(name, {}).setdefault(release, []).extend(parameters)
    return names


def check_name(frame: Frame, dotted: str, node: ast.expr) -> None:
    name = dotted.removeprefix(LANGUAGE)
    if len(table().get(name, ())) == len(RELEASES):
        return
    having = list(table().get(name, ()))
    space, _, last = name.rpartition(".")
    if space not in _NAMESPACES or last.startswith("__"):
        return
    # `tl.core.x` is read as `tl.x`, though `core` has more names than `tl` exports.
    if not space and ast.unparse(node) not in (f"tl.{name}", dotted):
        having += table().get(f"core.{name}", ())
    version, written = version_of(frame), ast.unparse(node)
    if not having:
        siblings = [own.rpartition(".")[2] for own in table() if own.rpartition(".")[0] == space]
        advice = _suggestion(last, siblings) or "Check the name against Triton's documentation."
        if f"extra.libdevice.{last}" in table():
            advice = f"Use `{last}` from `triton.language.extra.libdevice`."
        detail = f"`{written}` is in no release of Triton from {_span(RELEASES)}"
        _report(frame, Fault("kernel-undefined-name", detail, like_table(frame), advice=advice), last)
    elif version and version.nearest not in having:
        detail = f"`{written}` is not in Triton {release_name(version.nearest)}: it is in {_span(having)}"
        successor = _SUCCESSORS.get(name) if version.nearest > max(having) else None
        _report(frame, Fault("api-not-in-version", detail, like_table(frame), advice=successor), last)


def check_member(frame: Frame, node: ast.Attribute) -> None:
    """An attribute of a block. PyTorch's methods, such as `.float()` and `.mean()`, are a common slip."""
    name = node.attr
    if name not in _OWN_MEMBERS and name not in table() and not name.startswith("_"):
        advice = "Convert with `.to(tl.float32)` and the like." if name in _TORCH_CASTS else None
        advice = advice or "Use the functions of `triton.language`."
        fault = Fault("kernel-undefined-name", f"A block has no `.{name}`", like_table(frame), advice=advice)
        _report(frame, fault, name)


def check_call(frame: Frame, dotted: str, node: ast.Call, arguments: Arguments) -> None:
    if isinstance(node.func, ast.Name):
        # Any other binding, such as an import under `try` or from a shim, may depend on the release.
        statements = [frame.module.statement(at) for at in frame.module.binders(node.func.id)]
        source = getattr(statements[0], "module", None) if len(statements) == 1 else None
        if not f"{source}.".startswith(LANGUAGE):
            return
        check_name(frame, dotted, node.func)
    _check_arguments(frame, dotted, node, arguments)


def check_method_call(frame: Frame, method: Method, node: ast.Call, arguments: Arguments) -> None:
    """A block's method takes what the function of its name takes after the block."""
    given = Arguments([method.receiver, *arguments.positional], arguments.keywords, arguments.open)
    _check_arguments(frame, method.name, node, given)


def _check_arguments(frame: Frame, dotted: str, node: ast.Call, arguments: Arguments) -> None:
    name = dotted.removeprefix(LANGUAGE)
    if name not in table() or arguments.open or has_gap(tuple(arguments.positional)):
        return
    misfits = _misfits(name, len(arguments.positional), tuple(arguments.keywords))
    if not any(misfits.values()):
        return
    version = version_of(frame)
    fitting = [release for release, misfit in misfits.items() if not misfit]
    release = version.nearest if version else max(misfits)
    misfit = misfits.get(release)
    # Where block pointers are gone, saying so once is enough.
    on_window = any(isinstance(frame.force(value), Window) for value in arguments.positional[:1])
    if not misfit or (fitting and (version is None or on_window)):
        return
    detail = f"`{ast.unparse(node.func)}` {misfit.text}"
    at = next((keyword for keyword in node.keywords if keyword.arg == misfit.keyword), None)
    if fitting:
        detail += f" in Triton {release_name(release)}: this call fits {_span(fitting)}"
        fault = Fault("api-not-in-version", detail, like_table(frame), node=at)
    else:
        names = re.findall(r"\w+", table()[name][release][0])
        advice = _suggestion(misfit.keyword or "", names) or f"Its parameters are: {', '.join(names)}."
        assumes = like_table(frame) if misfit.keyword or version else ()
        fault = Fault("kernel-call-arguments", detail, assumes, advice=advice, node=at)
    _report(frame, fault, name.rpartition(".")[2])


@cache
def _misfits(name: str, count: int, keywords: tuple[str, ...]) -> dict[Release, Misfit | None]:
    found = {}
    for release, signatures in table()[name].items():
        each = [_misfit(signature, count, keywords) for signature in signatures]
        found[release] = each[0] if each and all(each) else None
    return found


def _misfit(signature: str, count: int, keywords: tuple[str, ...]) -> Misfit | None:
    parts = [part for part in signature.strip("()").split(",") if part]
    star = next((place for place, part in enumerate(parts) if part[0] == "*"), len(parts))
    takes_more = any(re.match(r"\*\w", part) for part in parts)
    names = [part.rstrip("=") for part in parts]
    filled = names[: min(count, star)]
    for keyword in keywords:
        if keyword in filled:
            return Misfit(f"is given `{keyword}` twice")
        if keyword not in names and "**" not in parts and not keyword.startswith("_"):
            return Misfit(f"has no parameter `{keyword}`", keyword)
    if count > star and not takes_more:
        return Misfit(f"takes at most {star} by position, but it is given {count} arguments")
    missing = [part for part in parts if part.isidentifier() and part not in (*filled, *keywords)]
    return Misfit(f"is not given `{missing[0]}`") if missing else None


def _report(frame: Frame, fault: Fault, name: str) -> None:
    """Code that asks what Triton has may never be compiled with this release."""
    if is_fork(frame):
        return
    fault.assumes += like_upstream(frame)
    for outer in frame.stack():
        if _is_provided_for(outer.module, outer.node, name):
            return
    # A flag that we cannot decide may be how the host chooses between releases.
    if fault.rule == "api-not-in-version" and any(o.guards for o in frame.stack() if o.context):
        fault.assumes += (Assumption(Assumed.FRAGILE, "this branch is compiled with that release"),)
    frame.report(fault)


def _is_provided_for(module: Module, use: ast.AST, name: str) -> bool:
    """Whether `use` is under a test of the version, or its file looks for `name` or supplies it."""
    line = getattr(use, "lineno", 0)
    return name in _provided_names(module) or _is_under_version_test(module, line)


@per_module
def _is_under_version_test(module: Module, line: int) -> bool:
    return any(
        line in lines_of(node)
        for node in module.file.nodes_on_lines_with(_VERSION_TEST)
        if isinstance(node, ast.If | ast.IfExp) and _VERSION_TEST.search(ast.unparse(node.test))
    )


@per_module
def _provided_names(module: Module) -> frozenset[str]:
    """The attributes that the file looks for, or sets on Triton's modules."""
    found = set[str]()
    for node in module.file.nodes_on_lines_with(_LOOKUP_OR_PATCH):
        match node:
            case ast.Call(ast.Name("hasattr" | "getattr" | "setattr"), [_, ast.Constant(str(name)), *_]):
                found.add(name)
            case ast.Attribute(ctx=ast.Store()) if ast.unparse(node).startswith(("tl.", "triton.")):
                found.add(node.attr)
    return frozenset(found)


def _suggestion(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    close = get_close_matches(name, list(known), 1)
    return f"Did you mean `{close[0]}`?" if close else None


def _span(releases: Iterable[Release]) -> str:
    ordered = sorted(releases)
    return " to ".join(dict.fromkeys(map(release_name, (ordered[0], ordered[-1]))))

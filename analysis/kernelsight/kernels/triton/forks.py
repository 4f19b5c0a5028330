"""Vendors' forks of Triton, which add names and launch options and lift limits."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.sizes import Assumed, Assumption
from kernelsight.source.module import Module, per_module

_DISTRIBUTIONS = ("triton-ascend", "triton-cpu", "triton-mlu", "triton-musa", "flagtree", "fbtriton")
_VENDORS = frozenset({"ascend", "npu", "cann", "cambricon", "mlu", "mthreads", "musa", "kunlunxin", "metax"})
_VENDOR_WORDS = _VENDORS | {"tlx", "tle"}
_EXTENSIONS = frozenset(
    """insert_slice extract_slice get_element compile_hint multibuffer parallel async_tasks
    sync_block_set sync_block_wait sync_block_all""".split()  # noqa: SIM905
)
# What the upstream compiler refuses, and another may well accept.
_COMPILER_RULES = frozenset(
    """api-not-in-version block-dtype block-indexing block-not-power-of-two block-too-large descriptor-limit
    dot-dtype-mismatch dot-too-small kernel-plain-global kernel-unsupported-syntax""".split()  # noqa: SIM905
)
_UPSTREAM = Assumption(Assumed.UPSTREAM, "this vendor's fork is like upstream Triton")
_FORK_WORD = re.compile("|".join(sorted(_VENDOR_WORDS | _EXTENSIONS)))


def is_fork(frame: Frame) -> bool:
    """Whether the project, or any file on the way to this code, shows that it is for a fork."""
    return (
        _is_declared(frame)
        or any(map(frame.run.program.index.installed_version, _DISTRIBUTIONS))
        or any(_uses_fork(outer.module) for outer in frame.stack())
    )


def may_be_fork(frame: Frame) -> bool:
    return is_fork(frame) or any(is_for_fork(outer.module) for outer in frame.stack())


def _is_declared(frame: Frame) -> bool:
    return frame.run.program.index.settings_for((frame.run.module or frame.module).path).triton_fork


def like_upstream(frame: Frame) -> tuple[Assumption, ...]:
    """What is assumed in holding this code to a limit of the upstream compiler."""
    if _is_declared(frame):
        return (Assumption(Assumed.DENIED),)
    return (_UPSTREAM,) if may_be_fork(frame) else ()


def is_for_fork(module: Module) -> bool:
    """A vendor's word in the module's dotted name is a guess, which weakens findings and hides none."""
    return _names_vendor(module.name) or _uses_fork(module)


@per_module
def _uses_fork(module: Module) -> bool:
    """It is in a vendor's back end, such as `ascend` or `triton_ascend`, or has the vendor's imports."""
    parts = (part.strip("_").removeprefix("triton_") for part in module.name.split("."))
    nodes = module.file.nodes_on_lines_with(_FORK_WORD)
    return not _VENDORS.isdisjoint(parts) or any(map(_shows_fork, nodes))


def _names_vendor(dotted: str) -> bool:
    return not _VENDOR_WORDS.isdisjoint(re.split(r"[._]", dotted))


def _shows_fork(node: ast.AST) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = (f"{getattr(node, 'module', None) or ''}.{each.name}".lstrip(".") for each in node.names)
        return any(name.startswith(("triton", "torch_", "tlx")) and _names_vendor(name) for name in names)
    if isinstance(node, ast.Attribute) and (node.attr in _EXTENSIONS or node.attr in _VENDOR_WORDS):
        return ast.unparse(node.value).removesuffix(".extra") in ("tl", "triton.language")
    return False


def rests_on_upstream(fault: Fault) -> bool:
    if fault.rule == "launch-arguments":
        return isinstance(fault.node, ast.keyword) and (fault.node.arg or "").islower()
    # A guess about bounds rests on how GPU code is tiled; ports often launch whole tiles and tails apart.
    return fault.rule in _COMPILER_RULES or (fault.rule == "out-of-bounds" and bool(fault.assumes))

"""Vendors' forks of Triton, which add names and launch options and lift limits."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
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
_FORK_WORD = re.compile("|".join(sorted(_VENDOR_WORDS | _EXTENSIONS)))


def is_fork(frame: Frame) -> bool:
    """Whether the project, or any file on the way to this code, is for a fork."""
    index = frame.run.program.index
    return (
        index.settings_for((frame.run.module or frame.module).path).triton_fork
        or any(map(index.installed_version, _DISTRIBUTIONS))
        or any(is_for_fork(outer.module) for outer in frame.stack())
    )


@per_module
def is_for_fork(module: Module) -> bool:
    return _names_vendor(module.name) or any(map(_shows_fork, module.file.nodes_on_lines_with(_FORK_WORD)))


def _names_vendor(dotted: str) -> bool:
    return not _VENDOR_WORDS.isdisjoint(re.split(r"[._]", dotted))


def _shows_fork(node: ast.AST) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = (f"{getattr(node, 'module', None) or ''}.{each.name}".lstrip(".") for each in node.names)
        return any(name.startswith(("triton", "torch_", "tlx")) and _names_vendor(name) for name in names)
    if isinstance(node, ast.Attribute) and (node.attr in _EXTENSIONS or node.attr in _VENDOR_WORDS):
        return ast.unparse(node.value).removesuffix(".extra") in ("tl", "triton.language")
    return False


def may_be_legal(frame: Frame, fault: Fault) -> bool:
    is_option = isinstance(fault.node, ast.keyword) and (fault.node.arg or "").islower()
    doubtful = fault.rule in _COMPILER_RULES or (fault.rule == "launch-arguments" and is_option)
    # A warning about bounds rests on how GPU code is tiled; ports often launch whole tiles and tails apart.
    doubtful = doubtful or (fault.rule == "out-of-bounds" and fault.severity != "error")
    return doubtful and is_fork(frame)

"""Fuzzes one target. The work is in `fuzz/worker/`, imported from the parent's copy of Kernelsight."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def main(job: dict[str, Any], send: Callable[[object], None]) -> None:
    for package in job["needs"]:
        if find_spec(package) is None:
            send({"error": f"{sys.executable} does not have {package}; install it there"})
            return
    # A bare package: the project's interpreter need not have what its `__init__` file imports, and
    # the folder that holds ours must not shadow the project's own libraries.
    sys.modules["kernelsight"] = ModuleType("kernelsight")
    sys.modules["kernelsight"].__path__ = [job["package"]]
    import_module(f"kernelsight.fuzz.worker.{job['search']}").search(job, send)

"""Imports a file of the project, as part of its package if that can be imported."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any


def load_module(path: str, module: str, search_path: list[str]) -> Any:
    sys.path[:0] = search_path
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError) as package_error:
        try:
            return _import_alone(path)
        except ImportError as error:
            # An error that names no module is a relative import's, which only follows from the package's.
            raise (error if error.name else package_error) from None
    if spec and spec.origin and Path(spec.origin).resolve() == Path(path).resolve():
        return importlib.import_module(module)
    return _import_alone(path)


def _import_alone(path: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"fuzzed_{Path(path).stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded

"""Records of plain data as text, for a worker whose Python may be another release."""

import base64
import io
import pickle
from pathlib import Path
from typing import Any


class _Packer(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        """Releases keep the class of a path in different modules."""
        return str(value) if isinstance(value, Path) else None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, text: str) -> Path:
        return Path(text)


def packed(value: object) -> str:
    _Packer(stream := io.BytesIO(), protocol=5).dump(value)
    return base64.b64encode(stream.getvalue()).decode()


def unpacked(text: str) -> Any:
    return _Unpacker(io.BytesIO(base64.b64decode(text))).load()

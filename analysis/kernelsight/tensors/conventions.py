"""Every guess that tensor rules make from a name. Names prove nothing, so each applies only to unknowns."""

import re

_CONFIG = re.compile(r"\w*(config|cfg)|args|params|hparams")


def is_config_name(name: str) -> bool:
    """Whether a parameter holds a model's settings."""
    return _CONFIG.fullmatch(name) is not None


def is_shape_name(name: str | None) -> bool:
    """Whether it holds several sizes and not one."""
    return (name or "").lower().endswith(("shape", "sizes", "dims"))


def is_device_name(name: str | None) -> bool:
    return "device" in (name or "").lower()


def is_dtype_name(name: str | None) -> bool:
    return "dtype" in (name or "")

"""Which release of Triton a project uses, and what follows for a fault that only some releases have."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import packaging.version

from kernelsight.gpus import Gpu
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.triton.api_table import NEWEST, OLDEST
from kernelsight.sizes import Assumed, Assumption
from kernelsight.source.settings import Settings

Release = tuple[int, int]
RELEASES: tuple[Release, ...] = tuple((OLDEST[0], minor) for minor in range(OLDEST[1], NEWEST[1] + 1))
_NIGHTLY_DISTRIBUTIONS = ("pytorch-triton", "triton-nightly")
_DISTRIBUTIONS = (
    "triton-rocm",
    "triton-xpu",
    "pytorch-triton-rocm",
    "pytorch-triton-xpu",
    "triton-windows",
    "triton",
)


class Version(NamedTuple):
    release: Release
    is_nightly: bool
    """A build between releases, or past the newest that we know."""

    @property
    def is_tabled(self) -> bool:
        return not self.is_nightly and self.release in RELEASES

    @property
    def nearest(self) -> Release:
        return max(OLDEST, min(self.release, NEWEST))


@cache
def _parsed(text: str, is_nightly: bool = False) -> Version | None:
    try:
        parsed = packaging.version.Version(text)
    except packaging.version.InvalidVersion:
        return None
    release = parsed.major, parsed.minor
    return Version(release, is_nightly or parsed.is_prerelease or bool(parsed.local) or release > NEWEST)


def _settings(frame: Frame) -> Settings:
    return frame.run.program.index.settings_for((frame.run.module or frame.module).path)


def version_of(frame: Frame) -> Version | None:
    installed = frame.run.program.index.installed_version
    if chosen := _settings(frame).triton_version:
        return _parsed(chosen)
    # A nightly is unpacked over the release, so where both are listed either may be there.
    nightly = next(filter(None, map(installed, _NIGHTLY_DISTRIBUTIONS)), None)
    return _parsed(nightly or next(filter(None, map(installed, _DISTRIBUTIONS)), ""), bool(nightly))


def gpu_of(frame: Frame) -> Gpu:
    return _settings(frame).gpu


def release_of(frame: Frame) -> Release | None:
    """None when it is not known: then only what holds in every release is reported."""
    version = version_of(frame)
    return None if version is None or version.is_nightly else version.release


def is_since(frame: Frame, release: Release) -> bool:
    own = release_of(frame)
    return own is not None and own >= release


def release_name(release: Release) -> str:
    return "{}.{}".format(*release)


def like_table(frame: Frame) -> tuple[Assumption, ...]:
    """What is assumed in taking the table of releases to describe the project's Triton."""
    version = version_of(frame)
    if version and version.is_tabled:
        return ()
    known = f"release {release_name(version.nearest)}" if version else "a known release"
    return (Assumption(Assumed.NEAREST, f"the project's Triton is like {known}"),)


def failing_where(frame: Frame, fails: Callable[[Release], bool]) -> tuple[Assumption, ...] | None:
    """What a fault of the releases for which `fails` is true assumes. None if the project is spared it."""
    if all(map(fails, RELEASES)):
        return ()
    version = version_of(frame)
    return like_table(frame) if version and fails(version.nearest) else None


def require(frame: Frame, since: Release, rule: str, feature: str, advice: str) -> None:
    """Report `feature` if the project's release is older than `since`."""
    version = version_of(frame)
    if version and (assumes := failing_where(frame, lambda release: release < since)) is not None:
        own = release_name(version.release)
        detail = f"{feature} needs Triton {release_name(since)}, but the project has {own}"
        frame.report(Fault(rule, detail, assumes, advice=advice))

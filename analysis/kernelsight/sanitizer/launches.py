"""Watchers of launches: the target's limits, devices, recompilation, and calls that fail."""

import linecache
import traceback
from collections.abc import Mapping
from dataclasses import dataclass

import torch
import triton

from kernelsight.sanitizer.device import DEVICES, device_of
from kernelsight.sanitizer.running import causes_of, is_refusal
from kernelsight.sanitizer.watching import Call, Launch, Observed, Patches, Run, Watcher, tensors_in


class LaunchLimits(Watcher):
    needs_programs = False

    def launched(self, launch: Launch) -> None:
        driver = triton.runtime.driver.active
        for axis, (count, most) in enumerate(zip(launch.grid, (2**31 - 1, 65535, 65535), strict=True)):
            if count > most:
                raise Observed(f"{launch.name} has {count} programs on axis {axis}, where {most} fit")
        if (threads := launch.options.num_warps * driver.get_current_target().warp_size) > 1024:
            raise Observed(f"{launch.name} has {threads} threads in a program, where 1024 fit")
        most = driver.utils.get_device_properties(0)["max_shared_mem"]
        if (shared := launch.compile().metadata.shared) > most:
            raise Observed(f"{launch.name} compiles to {shared} bytes of shared memory, where {most} fit")


class MixedDevices(Watcher):
    """The inputs are on the second GPU, while the first is the current one."""

    def examine(self, run: Run, calls: list[Call]) -> None:
        with Patches() as patches:
            patches.set(DEVICES, "inputs", torch.device("cuda", 1))
            super().examine(run, calls)

    def launched(self, launch: Launch) -> None:
        names = {device_of(tensor): name for name, tensor in tensors_in(launch.arguments).items()}
        if len(names) > 1:
            given = " and ".join(f"`{name}` on {device}" for device, name in names.items())
            raise Observed(f"{launch.name} is given {given}")


class Recompilations(Watcher):
    """Each call brings constants or a tuning key that no earlier one had."""

    needs_programs = False

    def examine(self, run: Run, calls: list[Call]) -> None:
        seen: set[str] = set()
        for call in calls:
            self.keys: set[str] = set()
            run(call)
            if self.keys <= seen:
                return
            seen |= self.keys
        if len(calls) > 1:
            raise Observed(f"each of {len(calls)} calls compiles or tunes again: {'; '.join(sorted(seen))}")

    def tuned(self, key: Mapping[str, object]) -> None:
        wanted = {name: value for name, value in key.items() if self.parameter in ("", name)}
        self.keys |= {", ".join(f"{name}={value}" for name, value in wanted.items())} - {""}

    def launched(self, launch: Launch) -> None:
        self.tuned({p.name: launch.arguments[p.name] for p in launch.kernel.params if p.is_constexpr})


@dataclass
class Failures(Watcher):
    """An error counts if it arises on one of `lines`, which are given by their text.

    With `in_autograd`, so does one that autograd raises over what a `backward` has returned.
    """

    lines: tuple[str, ...] = ()
    in_autograd: bool = False

    def explains(self, error: Exception) -> bool:
        frames = traceback.extract_tb(error.__traceback__)
        if self.in_autograd and frames[-1].name == "_engine_run_backward":
            return True
        texts = [linecache.getline(frame.filename, frame.lineno or 0) for frame in frames]
        for cause in causes_of(error):
            if isinstance(cause, triton.CompilationError) and hasattr(cause.node, "lineno") and cause.src:
                texts.append(cause.src.splitlines()[cause.node.lineno - 1])
        return any(text.strip() in self.lines for text in texts)

    def passes_over(self, error: Exception) -> bool:
        """What one kernel refuses, those before it often refuse as well."""
        if self.explains(error) or is_refusal(error):
            return False
        self.others.append(error)
        return True

    def examine(self, run: Run, calls: list[Call]) -> None:
        self.others: list[Exception] = []
        super().examine(run, calls)
        if self.others:
            raise self.others[0]

"""An update that autotuning repeats, because it times every config on the caller's own tensors."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels import repairs
from kernelsight.kernels.checks.survey import Survey, name_of, tensor_of
from kernelsight.kernels.execution import Access
from kernelsight.kernels.lanes import conjuncts
from kernelsight.kernels.tuning import names_in
from kernelsight.sizes import UNINTENDED


def check(survey: Survey) -> None:
    frame, tuner = survey.frame, survey.launch.kernel.tuner
    if tuner is None or len(tuner.configs) < 2 or not tuner.all_run or tuner.has_hooks:
        return
    protected: set[str] = set()
    for setting in ("reset_to_zero", "restore_value"):
        names = names_in(frame, frame.force(tuner.settings.get(setting)))
        if not names and tuner.settings.get(setting) is not None:
            return
        protected.update(names)
    for position, access in enumerate(survey.execution.accesses):
        name = access.buffer and access.buffer.name
        if name and name not in protected and access.is_reached and _compounds(survey, access, position):
            setting = "reset_to_zero" if access.kind == "atomic" else "restore_value"
            fault = Fault(
                "autotune-side-effect",
                f"Tuning runs this update of {name_of(access)} many times before the real launch",
                UNINTENDED,
                advice=f'Add `{setting}=["{name}"]` to the decorator.',
                related=[tuner.site.note(f"{len(tuner.configs)} configs are timed")],
                fix=repairs.restored(tuner.site, setting, name),
            )
            survey.report(fault, access.site)
            protected.add(name)


def _compounds(survey: Survey, access: Access, position: int) -> bool:
    earlier = [other for other in survey.execution.accesses[:position] if _shares_memory(access, other)]
    if access.kind == "load" or any(other.kind == "store" for other in earlier):
        return False
    if access.kind == "atomic":
        return not access.is_repeatable
    if _changes_nothing_more(access, earlier):
        return False
    guards = set(conjuncts(access.place.active))
    return any(
        other.kind == "load"
        and (other.pointers is access.pointers if access.offset is None else other.offset == access.offset)
        and other.is_reached
        and guards.issuperset(conjuncts(other.place.active))
        for other in earlier
    )


def _changes_nothing_more(store: Access, earlier: list[Access]) -> bool:
    """An in-place ReLU, say. A swap also stores what it loaded, but from somewhere else."""
    return store.is_repeatable and all(other.offset == store.offset for other in earlier)


def _shares_memory(one: Access, other: Access) -> bool:
    tensor = tensor_of(one)
    return one.buffer is other.buffer or (tensor is not None and tensor is tensor_of(other))

"""The witness of a fault that raises, and that needs no survey of a launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kernelsight.interpreter.core.conditions import Truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.trials.entries import ENTRY_CALLS
from kernelsight.trials.inputs import Change, sizes_of, trial_of
from kernelsight.trials.sampler import Sampler
from kernelsight.witness import Input, Symptom, Witness


def failing_call(
    frame: Frame, changes: Mapping[str, Change | Input] | None = None, conditions: Sequence[Truth] = ()
) -> Witness | None:
    """A call of the entry that gets this far, with sizes that also meet `conditions`."""
    if not (entries := frame.run.notes[ENTRY_CALLS]):
        return None
    entry, facts = entries[-1], frame.facts
    sizes = [size for value in entry.arguments.values() for size in sizes_of(frame.force(value), facts)]
    if (sample := Sampler(facts, sizes).sample(*conditions)) is None:
        return None
    return Witness((trial_of(entry, facts, sample, changes or {}),), Symptom("raises"))

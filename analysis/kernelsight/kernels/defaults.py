"""Faults in a kernel that may come only from a default which the host's callers always replace."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.sizes import Assumed, Assumption


def if_defaults_stay(frame: Frame, kind: Assumed) -> tuple[Assumption, ...]:
    """A guess of this kind, if the path rests on a default. Reading without the default discharges both."""
    if not any(each.kind is Assumed.DEFAULT for each in frame.facts.assumptions_behind(())):
        return ()
    guess = Assumption(kind)
    frame.presume(guess, about=())
    return (guess,)


def none_given(frame: Frame, detail: str) -> Fault:
    """A wrapper's default of None most often only holds a place."""
    assumes = if_defaults_stay(frame, Assumed.PLACEHOLDER)
    return Fault("block-dtype", detail, assumes, advice="Use it only where it is given.")

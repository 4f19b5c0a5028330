"""The guess that images or sequences of unknown rank are a batch, where one sample would do too."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.sizes import Assumed, Assumption, Shape, Symbol

BATCH = Assumption(Assumed.RANK, "that the input is a batch")
NOT_ONE_SAMPLE = Assumption(Assumed.HIGHER_RANK, "that the input is not a single sample")
_ABOUT_RANK = frozenset({"dim-out-of-range", "rank-mismatch", "unpack-count"})


class WrongRank(Fault):
    """A wrong number of dims, under whichever rule."""


def presume_batch(frame: Frame, shape: Shape) -> None:
    frame.presume(BATCH, about=shape[:1])
    frame.run.facts = frame.facts.knowing(("rank of batch", shape[0]), len(shape))


def confirm_batch(frame: Frame, shape: Shape) -> None:
    """The code needs every dim of `shape`, so it is not written for one sample."""
    facts = frame.facts
    if facts.assumed and shape and facts.known.get(("rank of batch", shape[0])) == len(shape):
        frame.run.facts = facts.knowing(("is batch", shape[0]), True)


def assumed_of_rank(frame: Frame, fault: Fault) -> tuple[Assumption, ...]:
    """Code that has the wrong number of dims for a presumed batch may be right for one sample."""
    if not isinstance(fault, WrongRank) and fault.rule not in _ABOUT_RANK:
        return ()
    facts = frame.facts
    sizes = (size for guess in facts.assumed if guess.assumption == BATCH for size in guess.about or ())
    if any(isinstance(size, Symbol) and ("is batch", size.size) not in facts.known for size in sizes):
        return NOT_ONE_SAMPLE, BATCH
    return ()

"""Looking up a callable by a name that is not known, as in `ACTIVATIONS[config.activation]`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.results import Interrupted
from kernelsight.source.queries import Shared

if TYPE_CHECKING:
    from kernelsight.interpreter.core.frame import Frame
    from kernelsight.interpreter.objects.containers import Dict

MOST_ENTRIES = 48


def common_entry(frame: Frame, table: Dict, key: Val, look_up: Callable[[Val, Frame], Val]) -> Val:
    """What stands for the result of `look_up` with any key of the table, or `NotImplemented`."""
    if not isinstance(key, Opaque) or table.open or frame.run.policy.follows_candidates:
        return NotImplemented
    entries = table.entries(frame.facts)
    if not 1 < len(entries) <= MOST_ENTRIES or any(type(name) is not str for name, _ in entries):
        return NotImplemented

    def summarised() -> Val:
        calls = [partial(look_up, name) for name, _ in entries]
        summaries = (summarise(frame, calls) for summarise in frame.run.hooks.summarise)
        return next((summary for summary in summaries if summary is not NotImplemented), NotImplemented)

    if table.summary is None or table.summary[0] != entries:
        table.summary = entries, Shared(lambda: NotImplemented)  # For an entry that looks in the table.
        try:
            table.summary = entries, Shared(summarised)
        except Interrupted:
            table.summary = None
            raise
    return table.summary[1].use()

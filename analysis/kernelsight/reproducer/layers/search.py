"""Looks for a draft that the interpreter can follow to its end, trying the likeliest changes first."""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence

from kernelsight.reproducer.layers.drafts import CALL, CONSTRUCTOR, Draft, Input, parts_of
from kernelsight.reproducer.layers.dry_run import DryRun, Failure
from kernelsight.reproducer.layers.revisions import additions, revisions

_COST_OF_STARTING_AGAIN = 3.2
_REWARD_FOR_PROGRESS = 4
_MOST_TRIES = 150
_MOST_PARAMETERS = 100_000_000
_MOST_ELEMENTS = 1 << 23


def best_draft(
    dry_run: DryRun,
    first: Draft,
    start_again: Callable[[], Draft],
    wanted_rule: str | None,
    wanted_lines: Sequence[str] = (),
) -> tuple[Draft, Failure | None]:
    """The first draft with no failure, or with a fault of the rule that is wanted; else the furthest.

    With `wanted_lines`, one that runs is only a start towards one that fails there.
    """
    running: Draft | None = None
    order = itertools.count()
    queue: list[tuple[float, int, Callable[[], Draft]]] = [(0, next(order), lambda: first)]
    queue.append((_COST_OF_STARTING_AGAIN, next(order), start_again))
    tried: set[str] = set()
    furthest: tuple[Draft, Failure] | None = None
    while queue and len(tried) < _MOST_TRIES:
        cost, _, make = heapq.heappop(queue)
        draft = make()
        text = str([draft.in_numbers(CONSTRUCTOR), draft.in_numbers(CALL)])
        if text in tried or (furthest and _has_large_input(draft)):
            continue
        tried.add(text)
        failure = dry_run.failure_of(draft)
        if furthest and dry_run.steps_left <= 0:
            break
        if wanted_lines and failure is None:
            running = running or draft
            for extra, revised in additions(draft):
                heapq.heappush(queue, (cost + extra - _REWARD_FOR_PROGRESS, next(order), revised))
            continue
        if failure is None or _is_wanted(failure, wanted_rule, wanted_lines):
            if furthest is None or dry_run.parameter_count(draft) <= _MOST_PARAMETERS:
                return draft, None
            continue
        if furthest is None or _reach(failure) > _reach(furthest[1]):
            cost -= _REWARD_FOR_PROGRESS * (furthest is not None)
            furthest = draft, failure
        for extra, revised in revisions(draft, failure):
            heapq.heappush(queue, (cost + extra, next(order), revised))
    if running:
        return running, None
    assert furthest
    return furthest


def _is_wanted(failure: Failure, rule: str | None, lines: Sequence[str]) -> bool:
    if lines:
        return failure.rule in (rule, None) and failure.line.strip() in lines
    return rule is not None and failure.rule == rule


def _reach(failure: Failure) -> tuple[bool, int]:
    return failure.stage == CALL, failure.progress


def _has_large_input(draft: Draft) -> bool:
    inputs = (part for part in parts_of(draft.arguments(CALL)) if isinstance(part, Input))
    return any(not 0 < math.prod(map(draft.number, each.shape)) <= _MOST_ELEMENTS for each in inputs)

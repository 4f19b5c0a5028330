"""Shares seeds among workers and adds up what they say. A worker that dies costs only one restart."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

from kernelsight import workers
from kernelsight.fuzz.campaigns.plan import FuzzOptions, FuzzPlan
from kernelsight.fuzz.campaigns.report import FuzzFinding, FuzzProgress, FuzzReport
from kernelsight.fuzz.campaigns.script import reproducer_script
from kernelsight.results import UsageError

_JOB = Path(__file__).with_name("job.py")
_IMPORT_SECONDS = 180
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.2

Message = dict[str, Any]


def job_of(plan: FuzzPlan, options: FuzzOptions) -> Message:
    """What a worker is told."""
    return asdict(options) | {
        "package": str(Path(__file__).parents[2]),
        "target": {
            "path": str(plan.span.path),
            "name": plan.name,
            "module": plan.module,
            "search_path": [str(folder) for folder in plan.search_path],
        },
        "matched": plan.matched,
        "dialect": options.dialect or plan.dialect,
        "step": options.jobs,
        "isolate": False,
    }


def run_campaign(
    plan: FuzzPlan,
    options: FuzzOptions | None = None,
    progress: Callable[[FuzzProgress], None] | None = None,
    cancel: Event | None = None,
) -> FuzzReport:
    """`progress` is called on the caller's thread. Every worker has ended by the time this returns."""
    options = options or FuzzOptions()
    job, tally, over = job_of(plan, options), Tally(plan, options), Event()
    inbox: SimpleQueue[Message] = SimpleQueue()
    seeds = range(options.seed, options.seed + options.jobs)
    told = 0.0

    def share(seed: int) -> None:
        with suppress(workers.Cancelled):
            for message in _messages(plan, job | {"seed": seed}, over):
                inbox.put(message)

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            shares = [pool.submit(share, s) for s in seeds if options.stop is None or s < options.stop]
            while tally.finding is None and not (all(each.done() for each in shares) and inbox.empty()):
                if cancel and cancel.is_set():
                    raise workers.Cancelled
                with suppress(Empty):
                    tally.add(inbox.get(timeout=_POLL_SECONDS))
                if progress and time.monotonic() - told > _PROGRESS_SECONDS:
                    told = time.monotonic()
                    progress(tally.progress())
        finally:
            over.set()
    if tally.finding is None:
        for each in shares:
            each.result()
    return tally.report()


def _messages(plan: FuzzPlan, job: Message, over: Event) -> Iterator[Message]:
    """After a death, the fatal seed is tried again by a worker that runs the pass in forks of itself."""
    while True:
        last: Message = {}
        try:
            with workers.Worker(plan.python, _JOB, job) as worker:
                for message in worker.messages(_IMPORT_SECONDS + job["timeout"], over, each=True):
                    if "error" in message:
                        raise UsageError(f"cannot fuzz {plan.name}: {message['error']}")
                    last = message if "trying" in message else last
                    yield message
            return
        except workers.WorkerFailed as failure:
            if not last or job["isolate"]:
                raise UsageError(f"cannot fuzz {plan.name}: {failure}") from None
            job = job | {"seed": last["trying"], "seconds": last["left"], "dialect": last["dialect"]}
            job["isolate"] = True


class Tally:
    def __init__(self, plan: FuzzPlan, options: FuzzOptions) -> None:
        self._plan, self._options = plan, options
        self._counts: Counter[str] = Counter()
        self._wanted: list[str] = []
        self._seen: set[str] = set()
        self._dialect = options.dialect or plan.dialect or "aten"
        self._phase = "Importing the pass"
        self._spent = 0.0
        self.finding: FuzzFinding | None = None

    def add(self, message: Message) -> None:
        if "wanted" in message:
            self._wanted, self._dialect = message["wanted"], message["dialect"]
        elif "trying" in message and self._options.seconds:
            self._spent = max(self._spent, 1 - message["left"] / self._options.seconds)
        elif "phase" in message:
            self._phase = message["phase"]
        elif "counts" in message:
            self._counts.update(message["counts"])
            self._seen.update(message["seen"])
            self._phase = ""
        elif found := message.get("finding"):
            self._dialect = message["dialect"]
            job = job_of(self._plan, self._options) | {"dialect": self._dialect}
            self.finding = FuzzFinding(**found, reproducer=reproducer_script(job, found))

    def progress(self) -> FuzzProgress:
        counts, stop = self._counts, self._options.stop
        tried = (counts["graphs"] + counts["skipped"]) / max(stop - self._options.seed, 1) if stop else 0
        text = self._phase or f"{counts['graphs']:,} graphs, {counts['changed']:,} changed"
        return FuzzProgress(min(max(self._spent, tried), 1), text)

    def report(self) -> FuzzReport:
        graphs, changed, skipped, unconfirmed = (
            self._counts[name] for name in ("graphs", "changed", "skipped", "unconfirmed")
        )
        missing = tuple(name for name in self._wanted if name not in self._seen)
        return FuzzReport(
            self._plan, self._dialect, graphs, changed, skipped, unconfirmed, missing, self.finding
        )

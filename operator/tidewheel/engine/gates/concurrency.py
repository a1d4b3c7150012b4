"""Queues a run until its Job, or its Backfill, has room for it."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict, object_blocker

GATE = Gate("Concurrency", 140, "Concurrency", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    if run.instance is None or run.instance.is_admitted_by(slots := run.instance.concurrency):
        return None
    progress = run.backfill_progress
    kind, key = (
        ("Backfill", progress.backfill.key) if progress and slots is progress.concurrency else ("Job", run.job.key)
    )
    message = f"{kind} {key[1]} is at its concurrency ({max(len(slots.holders), slots.limit)}/{slots.limit})"
    return Verdict(Phase.QUEUED, Reason.CONCURRENCY, message, object_blocker(kind, key))

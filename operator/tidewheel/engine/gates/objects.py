"""Holds a run until the objects of `waitForObjects` exist."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.trigger import AwaitedObject
from tidewheel.api.values import parse_duration, parse_time
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.scope import candidate_scope
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict, object_blocker
from tidewheel.periods.expressions import ExpressionError

GATE = Gate("Objects", 120, "Objects", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    awaited = run.compiled.awaited
    if not awaited or (run.backfill_spec and run.backfill_spec.ignore_objects):
        return None
    stored = run.instance and run.instance.status.get("waitingForObjectsSince")
    since = parse_time(stored) if stored else int(run.now)
    try:
        scope = candidate_scope(run, [address for _, address in awaited])
        addresses = [(entry, address.render(scope)) for entry, address in awaited]
    except ExpressionError as error:
        return Verdict(Phase.FAILED, Reason.EXPRESSION_ERROR, str(error))
    objections = [verdict for entry, address in addresses if (verdict := _check_one(run, entry, address, since))]
    return min(objections, key=lambda verdict: verdict.phase != Phase.FAILED, default=None)


def _check_one(run: Candidate, entry: AwaitedObject, address: str, since: int) -> Verdict | None:
    assert run.pollers is not None
    connection = run.job.key[0], entry.connection
    poller = run.pollers.poller_for((connection, address, max(parse_duration(entry.interval), 1)), run.waiter)
    run.subscribe(poller.waiters, 0, 0)
    if poller.found:
        return None
    cause = f": {poller.problem.message}" if poller.problem else ""
    if entry.timeout:
        deadline = since + parse_duration(entry.timeout) + 1
        # Only a poll that began after the deadline can tell that the object has not come.
        if poller.polled_at < deadline:
            poller.next_poll = min(poller.next_poll, deadline)
        elif not poller.polling:
            return Verdict(Phase.FAILED, Reason.OBJECT_TIMEOUT, f"{address} did not come within {entry.timeout}{cause}")
    blocker = object_blocker("Secret", connection) if poller.problem else None
    return Verdict(Phase.WAITING, Reason.OBJECT, f"waiting for {address}{cause}", blocker, {"object": address}, since)

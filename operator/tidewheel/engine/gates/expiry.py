"""Cancels a run that has waited for longer than `expireAfter`."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_duration, parse_time
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("Expiry", 30, "Expiry")


def check(run: Candidate) -> Verdict | None:
    setting = run.job.spec and run.job.spec.expire_after
    limit = None if setting == "Never" else parse_duration(setting) if setting else run.default_expiry
    if run.instance is None or limit is None:
        return None
    status = run.instance.status
    expiry = max(run.instance.due_time, _requested_at(run.instance)) + limit + 1
    if expiry > run.now:
        run.recheck_at(expiry)
        return None
    last = status.get("message") if status.get("phase") != Phase.SCHEDULED else None
    return Verdict(Phase.CANCELED, Reason.EXPIRED, "waited past expireAfter" + (f": {last}" if last else ""))


def _requested_at(instance: Instance) -> int:
    if "requestedAt" in instance.status:
        return parse_time(instance.status["requestedAt"])
    return instance.job.meta.created if instance.is_live and instance.job.meta else instance.meta.created

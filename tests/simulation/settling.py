"""What must hold once the faults have stopped and the schedules have ended."""

from tests.simulation.ledger import is_open, require
from tests.simulation.safety import may_pass_over
from tidewheel.api import labels
from tidewheel.api.instance import FINISHED
from tidewheel.api.job import JobSpec
from tidewheel.api.values import format_time, parse_time
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import PeriodClass, recurrence_of, timetable
from tidewheel.ports.requests import USUAL_TIMEOUT

_STUCK_FOR_GOOD = ("JobNotReady", "InvalidSteering", "UpstreamFailed", "Upstream", "PreviousPeriod", "Backfill")
_PHASES = {Outcome.DRY_RUN: "Succeeded", Outcome.MISSED: "Skipped"}


def check(world, ledger, most_waiting):
    nothing_is_left_over(world)
    for body in world.list("ji"):
        if is_open(body):
            waits_for_a_reason(world, ledger, body)
    for job in world.list("twjob"):
        if record := ledger.record(job):
            no_period_is_lost(world, ledger, job, record, most_waiting)
            the_record_is_true(ledger, job, record)
    for body in world.list("bf"):
        backfill_adds_up(world, ledger, body)
    is_quiet(world)
    nothing_is_overlooked(world)


def nothing_is_left_over(world):
    for kind in ("ji", "batch", "pod"):
        for body in world.list(kind):
            metadata = body["metadata"]
            held = kind != "ji" and (metadata.get("finalizers") or labels.ACTIVE in metadata["labels"])
            require(
                not held and "deletionTimestamp" not in metadata, "finalizers", f"{kind} {metadata['name']} is held"
            )
    for kind in ("twjob", "tg", "cal", "bf"):
        for body in world.list(kind):
            answered = body["status"]["observedGeneration"] == body["metadata"]["generation"]
            require(answered, "settles", f"the status of {kind} {body['metadata']['name']} is behind")
    for body in world.list("tg"):
        counts = body["status"]["running"], body["status"]["queued"]
        require(counts == (0, 0), "settles", f"group {body['metadata']['name']} counts {counts}")


def waits_for_a_reason(world, ledger, body):
    name, status = body["metadata"]["name"], body["status"]
    told = f"{name} is {status['phase']}, {status.get('reason')}: {status['message']}"
    require(status["phase"] == "Waiting" and status["reason"] in _STUCK_FOR_GOOD, "settles", told)
    blocker, chain = status.get("blockedBy", {}), [name]
    if blocker.get("kind") == "JobInstance" and status["gate"].get("needs") == "End":
        theirs = world.get("ji", blocker["name"])
        record = ledger.record(world.get("twjob", blocker["job"]))
        period = record.at(parse_time(blocker["planTime"]), extended=True)
        claimed = any(each["name"] == blocker["job"] for bf in world.list("bf") for each in bf["status"]["jobs"])
        unfinished = is_open(theirs) if theirs else period and period.outcome is Outcome.PENDING
        require(unfinished or claimed, "settles", f"{told}, which has ended")
    while blocker.get("kind") == "JobInstance" and (next_one := world.get("ji", blocker["name"])) and is_open(next_one):
        require(blocker["name"] not in chain, "settles", f"these wait for each other: {chain}")
        chain.append(blocker["name"])
        blocker = next_one["status"].get("blockedBy", {})


def owed_by_the_contract(world, ledger, job):
    """The plan times of each version of a Job, from when the operator recorded it until the next was applied."""
    uid, name = job["metadata"]["uid"], job["metadata"]["name"]
    applied = [(time, version[1]) for time, version in ledger.specs["Job", name] if version and version[0] == uid]
    terms = [(spec.get("schedule"), spec.get("timeZone")) for _, spec in applied]
    # To its history, a Job that comes back with another schedule has been edited.
    before = [version[1] for _, version in ledger.specs["Job", name] if version and version[0] != uid]
    terms += [(spec.get("schedule"), spec.get("timeZone")) for spec in before]
    edited = terms.count(terms[0]) != len(terms)
    for index, (time, written) in enumerate(applied):
        spec = JobSpec.model_validate(written)
        if (
            spec.calendar
            and spec.calendar.non_workdays == "Omit"
            and len(ledger.specs["SchedulingCalendar", "office"]) > 1
        ):
            continue
        periods = timetable(recurrence_of(spec.schedule, spec.time_zone, spec.calendar), ledger.calendar("office"))
        if edited:
            time = ledger.recorded[uid].get(index + 1, [world.now])[0]
            if periods.period_class >= PeriodClass.DAY:
                time += 4 * 86400 if spec.calendar else 86400  # an earlier schedule may have dealt with the date
        until = applied[index + 1][0] if index + 1 < len(applied) else world.now
        if not edited or index + 1 in ledger.recorded[uid]:
            yield from periods.between(int(time) + 1, int(until) - 1)


def no_period_is_lost(world, ledger, job, record, most_waiting):
    name = job["metadata"]["name"]
    crowded = sum(body["spec"]["job"] == name and is_open(body) for body in world.list("ji")) >= most_waiting
    for plan_time in owed_by_the_contract(world, ledger, job):
        told, period = f"{name} at {format_time(plan_time)}", record.at(plan_time)
        require(period and not period.virtual, "no loss", f"{told} is not in the record")
        known = ledger.periods.get((name, plan_time))
        exists = known and (body := world.get("ji", known.body["metadata"]["name"])) and body is known.body
        if period.outcome is Outcome.PENDING:
            require(exists or crowded, "no loss", f"{told} is due and has no instance")
        elif not may_pass_over(ledger, name):
            ended = known and any(phase in FINISHED for _, phase in known.phases)
            deleted = known and known.body["metadata"]["uid"] in ledger.deleted_by_people
            forced = ledger.was_forced_by_backfill(name, plan_time)
            require(ended or deleted or forced, "no loss", f"{told} is recorded as {period.outcome}, and never ended")


def the_record_is_true(ledger, job, record):
    name = job["metadata"]["name"]
    for span in record.spans:
        for plan_time in span.periods() if span.outcome in (Outcome.SUCCEEDED, Outcome.FAILED) else ():
            known, told = ledger.periods.get((name, plan_time)), f"{name} at {format_time(plan_time)}"
            how = known.endings if known else set()
            if span.facts.detail is Detail.FORCED and ledger.was_forced_by_backfill(name, plan_time):
                continue
            require((span.outcome, span.facts.detail) in how, "recorded as run", f"{told} is {span}, and ended {how}")
    for (job_name, plan_time), known in ledger.periods.items():
        status = known.body["status"]
        if job_name == name and known.runs and not is_open(known.body):
            period = record.at(plan_time, extended=True)
            if period and period.facts.detail is Detail.FORCED and ledger.was_forced_by_backfill(name, plan_time):
                continue
            recorded = period and _PHASES.get(period.outcome, period.outcome)
            told = f"{known.body['metadata']['name']} ended as {status['phase']} and is recorded as {recorded}"
            require(recorded == status["phase"], "true results", told)


def backfill_adds_up(world, ledger, body):
    name, spec, status = body["metadata"]["name"], body["spec"], body["status"]
    told = f"{name} is {status['phase']}: {status['message']}"
    if status["phase"] in ("Pending", "Running"):
        not_ready = status["reason"] in ("JobNotReady", "JobUnscheduled")
        held = any(is_open(instance) for instance in world.list("ji"))
        require(not_ready if status["phase"] == "Pending" else held, "settles", told)
        return
    jobs = [timeline for (kind, _), timeline in ledger.specs.items() if kind == "Job"]
    if "total" not in status or any(version is None for timeline in jobs for _, version in timeline):
        return
    ran, claimed = status["succeeded"] + status["failed"], len(ledger.claims[body["metadata"]["uid"]])
    terms = [[(spec.get("schedule"), spec.get("timeZone")) for _, (_, spec) in timeline] for timeline in jobs]
    steady = all(each.count(each[0]) == len(each) for each in terms if each)
    steady &= len(ledger.specs["SchedulingCalendar", "office"]) == 1
    if spec.get("forceSuccess"):
        done = ran + status["kept"] == status["total"]
        require(done or not steady or spec.get("cancel"), "backfill counts", f"{told}, of {status['total']}")
    elif steady and not (spec.get("cancel") or spec.get("stopOnFailure")):
        require(ran == claimed, "backfill counts", f"{told}, and it took {claimed} periods")
        require(ran + status["kept"] == status["total"], "backfill counts", f"{told}, of {status['total']}")
    else:  # a period that it was taking as it ended is canceled without a pod, and not counted
        require(ran <= claimed, "backfill counts", f"{told}, and it took {claimed} periods")


def is_quiet(world):
    sent = len(world.requests)
    world.run("1h")
    require(len(world.requests) == sent, "quiet", world.requests[sent:][:3])


def nothing_is_overlooked(world):
    """A new process decides everything afresh, so whatever it changes is something that an idle one overlooked."""

    def facts():
        bodies = [body for kind in ("ji", "bf") for body in world.list(kind) if "event" not in body["spec"]]
        return {body["metadata"]["name"]: _standing(body["status"]) for body in bodies}

    before, asks_outside = (
        facts(),
        any({"trigger", "waitForObjects"} & job["spec"].keys() for job in world.list("twjob")),
    )
    # It would also ask the outside sooner, and may hear news.
    if asks_outside or not world.clock.is_idle_for(USUAL_TIMEOUT + 1):
        return
    world.restart()
    world.run(0.015)
    for name, told in facts().items():
        require(
            before.get(name) == told,
            "nothing overlooked",
            f"a restart turned {name} from {before.get(name)} into {told}",
        )


def _standing(status):
    """An instance may be in two queues, and name either."""
    return status.get("phase"), None if status.get("phase") == "Queued" else status.get("reason")

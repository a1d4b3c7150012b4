"""A table for each gate. The first object of a case is the run that is asked about, and it is Wednesday at 01:00."""

from typing import NamedTuple

import pytest

from tests.unit.engine.builders import (
    DAILY,
    MONDAY,
    NAMESPACE,
    THURSDAY,
    TUESDAY,
    WEDNESDAY,
    backfill,
    calendar,
    candidate,
    job,
    load,
    manual,
    period,
    succeeded_with,
    task_group,
)
from tidewheel.api.reasons import Cause
from tidewheel.api.values import parse_time
from tidewheel.engine import gates
from tidewheel.engine.attempts.tracking import add_attempt
from tidewheel.engine.gates.task_group import check_task_group
from tidewheel.engine.model.workloads import AttemptResult

SECOND_BEFORE_WEDNESDAY = "2027-01-06T00:59:59Z"
TUESDAY_NOON = "2027-01-05T12:00:00Z"
WEDNESDAY_NOON = "2027-01-06T12:00:00Z"
HOUR_AFTER_WEDNESDAY = "2027-01-06T02:00:00Z"
JUST_OVER_AN_HOUR_AFTER_WEDNESDAY = "2027-01-06T02:00:01Z"
JUST_OVER_SIXTY_DAYS_AFTER_WEDNESDAY = "2027-03-07T01:00:01Z"
FAILS_ON_WEDNESDAY = "1 // (6 - (planDate | day)) == 1"
NEEDS_END = {"needs": "End"}


class Answer(NamedTuple):
    """A gate's verdict with its blocker as kind/name, and when it asked to be checked again."""

    phase: str | None = None
    reason: str = ""
    message: str = ""
    blocker: str | None = None
    gate: dict | None = None
    waiting_since: int | None = None
    needs_backfill: bool = False
    behind_blocked_period: bool = False
    recheck: int | None = None


PASSES = Answer()


def answer(run, check):
    verdict = check(run)
    if verdict is None:
        return Answer(recheck=run.recheck)
    blocker = verdict.blocker and f"{verdict.blocker['kind']}/{verdict.blocker['name']}"
    return Answer(**{**verdict._asdict(), "blocker": blocker}, recheck=run.recheck)


def check_of(gate):
    return next(check for each, check in gates._checks().items() if each.name == gate)


def ask(gate, bodies, now=WEDNESDAY):
    return answer(candidate(load(*bodies, now=now), bodies[0]), check_of(gate))


def case(name, *bodies, now=WEDNESDAY, gives=PASSES):
    return pytest.param(bodies, now, gives, id=name)


def table(*cases):
    return pytest.mark.parametrize(("bodies", "now", "expected"), cases)


def test_the_gates_have_one_order():
    assert [gate.name for gate in gates.all_gates()] == [
        "DueTime",
        "LatestOnly",
        "Expiry",
        "EarlierPods",
        "JobReady",
        "Steering",
        "BackfillClaim",
        "Dependencies",
        "PreviousPeriod",
        "Mode",
        "Confirmation",
        "Objects",
        "BackfillActive",
        "Concurrency",
        "RerunStored",
        "InputSize",
        "TaskGroup",
    ]
    positions = [gate.position for gate in gates.all_gates()]
    assert positions == sorted(set(positions))


@pytest.mark.parametrize(
    ("mended", "gate"),
    [
        (0, "DueTime"),
        (1, "Steering"),
        (2, "Dependencies"),
        (3, "PreviousPeriod"),
        (4, "Confirmation"),
        (5, "Concurrency"),
    ],
)
def test_the_first_objection_wins_and_names_its_gate(mended, gate):
    """Six gates object to this run, and each case removes the causes of the first few."""
    now = SECOND_BEFORE_WEDNESDAY if mended < 1 else WEDNESDAY
    run = period(skipNodes=["typo"] if mended < 2 else [], ignoreDependencies=mended >= 3, confirmed=mended >= 5)
    outcomes = {MONDAY: "Succeeded", TUESDAY: "Failed" if mended < 4 else "Succeeded"}
    held = job(dependencies=[{"job": "raw"}], crossCycle="SelfDependent", requireConfirmation=True, outcomes=outcomes)

    verdict = gates.first_objection(candidate(load(run, held, job("raw"), now=now), run))

    assert verdict.gate["name"] == gate
    assert verdict.gate.get("field") == ("skipNodes" if gate == "Steering" else None)


def test_a_run_that_no_gate_objects_to_may_start():
    state = load(period(), job())
    run = candidate(state, period())
    assert gates.first_objection(run).gate == {"name": "Concurrency"}  # nobody is admitted on joining a queue
    run.job.concurrency.admit_waiters()
    assert gates.first_objection(candidate(state, period())) is None


@table(
    case("at its plan time", period(), job()),
    case("long after it", period(), job(), now=THURSDAY),
    case(
        "a second early",
        period(),
        job(),
        now=SECOND_BEFORE_WEDNESDAY,
        gives=Answer("Scheduled", "", "waiting for its plan time", recheck=parse_time(WEDNESDAY)),
    ),
    case(
        "moved by its calendar",
        period(status={"dueTime": THURSDAY}),
        job(calendar={"name": "office", "nonWorkdays": "NextWorkday"}),
        calendar(holidays=["2027-01-06"]),
        gives=Answer("Scheduled", "", f"due at {THURSDAY}", recheck=parse_time(THURSDAY)),
    ),
)
def test_due_time(bodies, now, expected):
    assert ask("DueTime", bodies, now) == expected


@table(
    case("the latest period", period(), job(crossCycle="LatestOnly")),
    case(
        "a later one is due",
        period(),
        job(crossCycle="LatestOnly"),
        now=THURSDAY,
        gives=Answer("Canceled", "Superseded", "superseded by load-20270107-0100"),
    ),
    case("another policy", period(), job(), now=THURSDAY),
    case("a rerun", period(run=2), job(crossCycle="LatestOnly"), now=THURSDAY),
    case("a manual run", manual(), job(crossCycle="LatestOnly"), now=THURSDAY),
    case(
        "the later one was missed",
        period(TUESDAY),
        job(crossCycle="LatestOnly", outcomes={MONDAY: "Succeeded", WEDNESDAY: "Missed"}),
    ),
    case(
        "the later one was moved by its calendar",
        period(TUESDAY),
        job(
            crossCycle="LatestOnly",
            calendar={"name": "office", "nonWorkdays": "NextWorkday"},
            outcomes={MONDAY: "Succeeded"},
        ),
        calendar(holidays=["2027-01-06"]),
        gives=Answer(recheck=parse_time(THURSDAY)),
    ),
)
def test_latest_only(bodies, now, expected):
    assert ask("LatestOnly", bodies, now) == expected


EXPIRED = Answer("Canceled", "Expired", "waited past expireAfter")


@table(
    case(
        "exactly at the limit",
        period(),
        job(expireAfter="1h"),
        now=HOUR_AFTER_WEDNESDAY,
        gives=Answer(recheck=parse_time(JUST_OVER_AN_HOUR_AFTER_WEDNESDAY)),
    ),
    case("past the limit", period(), job(expireAfter="1h"), now=JUST_OVER_AN_HOUR_AFTER_WEDNESDAY, gives=EXPIRED),
    case(
        "it says what it waited for",
        period(status={"phase": "Waiting", "message": "waiting for raw"}),
        job(expireAfter="1h"),
        now=THURSDAY,
        gives=EXPIRED._replace(message="waited past expireAfter: waiting for raw"),
    ),
    case("the operator's default", period(), job(), now=JUST_OVER_SIXTY_DAYS_AFTER_WEDNESDAY, gives=EXPIRED),
    case("never", period(), job(expireAfter="Never"), now=JUST_OVER_SIXTY_DAYS_AFTER_WEDNESDAY),
    case(
        "a rerun counts from its request",
        period(MONDAY, run=2, status={"requestedAt": WEDNESDAY}),
        job(expireAfter="1h"),
        gives=Answer(recheck=parse_time(JUST_OVER_AN_HOUR_AFTER_WEDNESDAY)),
    ),
    case(
        "a manual run for a past time counts from its creation",
        manual(planTime=TUESDAY_NOON, created=WEDNESDAY),
        job(expireAfter="1h"),
        gives=Answer(recheck=parse_time(JUST_OVER_AN_HOUR_AFTER_WEDNESDAY)),
    ),
)
def test_expiry(bodies, now, expected):
    assert ask("Expiry", bodies, now) == expected


@pytest.mark.parametrize(
    ("attempt_run", "stopped", "expected"),
    [
        (1, False, Answer("Waiting", "Stopping", "waiting for the pods of an earlier run to stop")),
        (1, True, PASSES),
        (2, False, PASSES),
    ],
)
def test_earlier_pods(attempt_run, stopped, expected):
    state = load(period(run=2), job())
    run = candidate(state, period())
    attempt = add_attempt(state, run.instance, attempt_run, "main", 1, None)
    attempt.result = AttemptResult(None) if stopped else None
    assert answer(run, check_of("EarlierPods")) == expected


def not_ready(cause):
    return Answer("Waiting", "JobNotReady", f"Job load is not ready: {cause}", "Job/load", {"name": "JobReady"})


@table(
    case("ready", period(), job()),
    case("suspended", period(), job(suspend=True)),
    case("missing", manual(), gives=not_ready("there is no Job load in this namespace; apply it")),
    case(
        "its upstream is missing",
        period(),
        job(dependencies=[{"job": "raw"}]),
        gives=not_ready("dependencies[raw]: Job raw does not exist; apply it, or correct the name"),
    ),
)
def test_job_ready(bodies, now, expected):
    assert ask("JobReady", bodies, now) == expected


def mistake(field, problem):
    return Answer("Waiting", "InvalidSteering", f"{field}: {problem}", gate={"field": field})


@table(
    case("none", period(), job()),
    case(
        "all of it is declared",
        period(skipNodes=["main"], rerunFrom="main", parameters={"REGION": "eu"}),
        job(parameters={"REGION": "all"}),
    ),
    case("every node", period(rerunFrom="*"), job()),
    case(
        "an unknown node to skip",
        period(skipNodes=["typo"]),
        job(),
        gives=mistake("skipNodes", "the Job has no node typo; it has main"),
    ),
    case(
        "an unknown node to redo",
        period(rerunFrom="typo"),
        job(nodes=[{"name": "a"}, {"name": "b"}]),
        gives=mistake("rerunFrom", "the Job has no node typo; it has a, b"),
    ),
    case(
        "unknown parameters",
        period(parameters={"B": "", "A": ""}),
        job(),
        gives=mistake("parameters", "the Job does not declare A, B; declare or remove it"),
    ),
)
def test_steering(bodies, now, expected):
    assert ask("Steering", bodies, now) == expected


@table(
    case("no Backfill", period(), job()),
    case("outside its range", period(), job(), backfill({"load": (MONDAY, TUESDAY)})),
    case(
        "about to be claimed",
        period(),
        job(),
        backfill({"load": (MONDAY, WEDNESDAY)}),
        gives=Answer("Waiting", "Backfill", "waiting for Backfill fill", "Backfill/fill"),
    ),
    case("claimed", period(claimed_by="fill"), job(), backfill({"load": (MONDAY, WEDNESDAY)})),
    case("a manual run", manual(), job(), backfill({"load": (MONDAY, WEDNESDAY)})),
)
def test_backfill_claim(bodies, now, expected):
    assert ask("BackfillClaim", bodies, now) == expected


def after_raw(**dependency):
    return job(dependencies=[{"job": "raw", **dependency}])


def upstream(monday="Succeeded", tuesday="Succeeded", wednesday=None, name="raw"):
    outcomes = {MONDAY: monday, TUESDAY: tuesday, WEDNESDAY: wednesday}
    return job(name, outcomes={time: outcome for time, outcome in outcomes.items() if outcome})


RAW_TUESDAY, RAW_WEDNESDAY = "raw-20270105-0100", "raw-20270106-0100"
SINCE_TUESDAY = {"from": "-1d", "until": "1d"}


def waits_for(name, which=""):
    return Answer("Waiting", "Upstream", f"waiting for {name}{which}", f"JobInstance/{name}", NEEDS_END)


def failed(name, ending="failed", phase="Waiting"):
    return Answer(phase, "UpstreamFailed", f"{name} {ending}", f"JobInstance/{name}")


@table(
    case("succeeded", period(), after_raw(), upstream(wednesday="Succeeded")),
    case("was a dry run", period(), after_raw(), upstream(wednesday="DryRun")),
    case("unfinished", period(), after_raw(), upstream(), gives=waits_for(RAW_WEDNESDAY)),
    case(
        "being rerun",
        period(),
        after_raw(),
        upstream(wednesday="Succeeded"),
        period(job="raw", rerun=True, status={"phase": "Succeeded"}),
        gives=waits_for(RAW_WEDNESDAY),
    ),
    case("failed", period(), after_raw(), upstream(wednesday="Failed"), gives=failed(RAW_WEDNESDAY)),
    case("missed", period(), after_raw(), upstream(wednesday="Missed"), gives=failed(RAW_WEDNESDAY, "was missed")),
    case("failed, under Continue", period(), after_raw(onFailure="Continue"), upstream(wednesday="Failed")),
    case(
        "failed, under Cancel",
        period(),
        after_raw(onFailure="Cancel"),
        upstream(wednesday="Failed"),
        gives=failed(RAW_WEDNESDAY, phase="Canceled"),
    ),
    case(
        "from before the upstream existed",
        period(),
        after_raw(),
        job("raw", created=WEDNESDAY_NOON, outcomes={}),
        now=WEDNESDAY_NOON,
        gives=failed(
            RAW_WEDNESDAY,
            "is from before raw was created: backfill raw, give it a later schedule.start, "
            "or set ignoreDependencies here",
        )._replace(needs_backfill=True),
    ),
    case("ignored", period(ignoreDependencies=True), after_raw(), upstream(wednesday="Failed")),
    case("a manual run", manual(), after_raw(), upstream(wednesday="Failed")),
    case(
        "a window needs all",
        period(),
        after_raw(window=SINCE_TUESDAY),
        upstream(tuesday="Failed", wednesday="Succeeded"),
        gives=failed(RAW_TUESDAY),
    ),
    case("any, and one succeeded", period(), after_raw(window=SINCE_TUESDAY, require="Any"), upstream()),
    case(
        "any, and one still could",
        period(),
        after_raw(window=SINCE_TUESDAY, require="Any"),
        upstream(tuesday="Failed"),
        gives=waits_for(RAW_WEDNESDAY),
    ),
    case(
        "any, and all failed",
        period(),
        after_raw(window=SINCE_TUESDAY, require="Any"),
        upstream(tuesday="Failed", wednesday="Failed"),
        gives=failed(RAW_TUESDAY),
    ),
    case(
        "no period in a Natural window",
        period(),
        after_raw(),
        job("raw", schedule=DAILY | {"start": THURSDAY}, outcomes={}),
    ),
    case(
        "no period in a Traditional window",
        period(),
        after_raw(rule="Traditional"),
        job("raw", schedule=DAILY | {"start": THURSDAY}, outcomes={}),
        gives=Answer("Canceled", "NoUpstreamPeriod", "raw has no period in its Traditional window"),
    ),
    case(
        "the cycle before is unfinished",
        period(),
        after_raw(afterPreviousCycle=True),
        upstream(wednesday="Succeeded"),
        period(TUESDAY, "raw", run=2, status={"phase": "Running"}),
        gives=waits_for(RAW_TUESDAY, " of the cycle before"),
    ),
    case(
        "the cycle before failed",
        period(),
        after_raw(afterPreviousCycle=True),
        upstream(tuesday="Failed", wednesday="Succeeded"),
    ),
    case(
        "a failure is reported before a wait",
        period(),
        job(dependencies=[{"job": "raw"}, {"job": "fx"}]),
        upstream(),
        upstream(wednesday="Failed", name="fx"),
        gives=failed("fx-20270106-0100"),
    ),
    case(
        "a cancellation is reported before a failure",
        period(),
        job(dependencies=[{"job": "raw"}, {"job": "fx", "onFailure": "Cancel"}]),
        upstream(wednesday="Failed"),
        upstream(wednesday="Failed", name="fx"),
        gives=failed("fx-20270106-0100", phase="Canceled"),
    ),
    case(
        "the upstream's calendar is missing",
        period(),
        after_raw(),
        {**job("raw", calendar={"name": "office", "nonWorkdays": "Omit"}), "status": {}},
        gives=Answer("Waiting", "Upstream", "the periods of raw are unknown while its calendar is missing", "Job/raw"),
    ),
    case(
        "a Backfill ignores a failure",
        period(claimed_by="fill"),
        after_raw(),
        upstream(wednesday="Failed"),
        backfill({"load": (WEDNESDAY, WEDNESDAY)}, ignoreDependencies=True),
    ),
    case(
        "a Backfill never ignores what it is going to run",
        period(claimed_by="fill"),
        after_raw(),
        upstream(wednesday="Succeeded"),
        backfill({"raw": (WEDNESDAY, WEDNESDAY), "load": (WEDNESDAY, WEDNESDAY)}, ignoreDependencies=True),
        gives=waits_for(RAW_WEDNESDAY),
    ),
)
def test_dependencies(bodies, now, expected):
    assert ask("Dependencies", bodies, now) == expected


LOAD_TUESDAY = "load-20270105-0100"
TUESDAY_OPEN = {MONDAY: "Succeeded"}
TUESDAY_FAILED = {MONDAY: "Succeeded", TUESDAY: "Failed"}


def behind_tuesday(goal):
    message = f"waiting for {LOAD_TUESDAY} to {goal}"
    return Answer("Waiting", "PreviousPeriod", message, f"JobInstance/{LOAD_TUESDAY}", NEEDS_END)


@table(
    case("it succeeded", period(), job()),
    case("it failed", period(), job(outcomes=TUESDAY_FAILED)),
    case("it has no instance yet", period(), job(outcomes=TUESDAY_OPEN), gives=behind_tuesday("end")),
    case(
        "it is running",
        period(),
        job(outcomes=TUESDAY_OPEN),
        period(TUESDAY, status={"phase": "Running"}),
        gives=behind_tuesday("end"),
    ),
    case(
        "it is blocked",
        period(),
        job(outcomes=TUESDAY_OPEN),
        period(TUESDAY, status={"phase": "WaitingConfirmation", "reason": "NotConfirmed"}),
        gives=behind_tuesday("end; it is WaitingConfirmation")._replace(behind_blocked_period=True),
    ),
    case("it is being rerun", period(), job(), period(TUESDAY, run=2, status={"phase": "Running"})),
    case("there is room for both", period(), job(outcomes=TUESDAY_OPEN, concurrency=2)),
    case("a rerun does not wait", period(run=2), job(outcomes=TUESDAY_OPEN)),
    case("a manual run does not wait", manual(), job(outcomes=TUESDAY_OPEN, crossCycle="SelfDependent")),
    case("the first period", period(MONDAY), job(outcomes={})),
    case("self-dependent, the first period", period(MONDAY), job(outcomes={}, crossCycle="SelfDependent")),
    case("self-dependent, it succeeded", period(), job(crossCycle="SelfDependent")),
    case(
        "self-dependent, it is unfinished",
        period(),
        job(outcomes=TUESDAY_OPEN, crossCycle="SelfDependent"),
        gives=behind_tuesday("succeed"),
    ),
    case(
        "self-dependent, it failed",
        period(),
        job(outcomes=TUESDAY_FAILED, crossCycle="SelfDependent"),
        gives=Answer(
            "Waiting",
            "PreviousPeriod",
            f"the period before, {LOAD_TUESDAY}, failed: rerun or force it",
            f"JobInstance/{LOAD_TUESDAY}",
            behind_blocked_period=True,
        ),
    ),
)
def test_previous_period(bodies, now, expected):
    assert ask("PreviousPeriod", bodies, now) == expected


def rule(when, mode):
    return [{"name": "r", "when": when, "mode": mode}]


def reads_raw(**spec):
    return job(dependencies=[{"job": "raw"}], parameters={"ROWS": "{{ upstream.raw.outputs.rows }}"}, **spec)


WEDNESDAY_OFF = calendar(holidays=["2027-01-06"])
OFFICE = {"name": "office"}


@table(
    case("normal", period(), job()),
    case("dry", period(), job(mode="DryRun"), gives=Answer("Succeeded", "DryRun", "dry run, by the Job's mode")),
    case("skipped", period(), job(mode="Skip"), gives=Answer("Skipped", "Skipped", "skipped, by the Job's mode")),
    case(
        "a rule holds",
        period(),
        job(rules=rule("planDate | day == 6", "Skip")),
        gives=Answer("Skipped", "Skipped", "skipped, by rule r"),
    ),
    case("no rule holds", period(), job(rules=rule("planDate | day == 7", "Skip"))),
    case(
        "a day off",
        period(),
        job(calendar=OFFICE),
        WEDNESDAY_OFF,
        gives=Answer("Succeeded", "DryRun", "dry run, by calendar office"),
    ),
    case("a rule overrides a day off", period(), job(calendar=OFFICE, rules=rule("true", "Normal")), WEDNESDAY_OFF),
    case(
        "a rule cannot be evaluated",
        period(),
        job(rules=rule(FAILS_ON_WEDNESDAY, "Skip")),
        gives=Answer("Failed", "ExpressionError", f"`{FAILS_ON_WEDNESDAY}`: unable to calculate 1 // 0"),
    ),
    case(
        "the outputs that it reads are there",
        period(),
        reads_raw(),
        upstream(),
        period(job="raw", status=succeeded_with({"rows": 3})),
    ),
    case(
        "the outputs that it reads were pruned",
        period(),
        reads_raw(),
        upstream(wednesday="Succeeded"),
        gives=Answer(
            "Waiting",
            "Upstream",
            f"{RAW_WEDNESDAY} has no outputs (it was pruned, and the history no longer has them): rerun it",
            f"JobInstance/{RAW_WEDNESDAY}",
            {"needs": "Outputs"},
        ),
    ),
    case(
        "a manual run has no upstream period to read",
        manual(),
        reads_raw(),
        upstream(),
        gives=Answer(
            "Failed",
            "ExpressionError",
            "`upstream.raw.outputs.rows`: the outputs of raw are absent: no period of raw is matched; use default()",
        ),
    ),
)
def test_mode(bodies, now, expected):
    assert ask("Mode", bodies, now) == expected


@table(
    case("not required", period(), job()),
    case("given", period(confirmed=True), job(requireConfirmation=True)),
    case(
        "not given",
        period(),
        job(requireConfirmation=True),
        gives=Answer("WaitingConfirmation", "NotConfirmed", "needs confirmation before it can start"),
    ),
)
def test_confirmation(bodies, now, expected):
    assert ask("Confirmation", bodies, now) == expected


ADDRESS = "s3://lake/2027-01-06/_SUCCESS"
AWAITED = {"connection": "lake", "object": "s3://lake/{{ planDate }}/_SUCCESS", "timeout": "1h"}
WAITS_FOR_OBJECT = Answer(
    "Waiting", "Object", f"waiting for {ADDRESS}", gate={"object": ADDRESS}, waiting_since=parse_time(WEDNESDAY)
)


@table(
    case("none awaited", period(), job()),
    case("not polled yet", period(), job(waitForObjects=[AWAITED]), gives=WAITS_FOR_OBJECT),
    case(
        "a Backfill ignores them",
        period(claimed_by="fill"),
        job(waitForObjects=[AWAITED]),
        backfill({"load": (WEDNESDAY, WEDNESDAY)}, ignoreObjects=True),
    ),
    case(
        "its address cannot be evaluated",
        period(),
        job(waitForObjects=[{**AWAITED, "object": "s3://lake/{{ " + FAILS_ON_WEDNESDAY + " }}"}]),
        gives=Answer("Failed", "ExpressionError", f"`{FAILS_ON_WEDNESDAY}`: unable to calculate 1 // 0"),
    ),
)
def test_objects(bodies, now, expected):
    assert ask("Objects", bodies, now) == expected


@pytest.mark.parametrize(
    ("poll", "expected"),
    [
        pytest.param({"found": True}, PASSES, id="found"),
        pytest.param({"polled_at": parse_time(HOUR_AFTER_WEDNESDAY)}, WAITS_FOR_OBJECT, id="absent before the timeout"),
        pytest.param(
            {"polled_at": parse_time(JUST_OVER_AN_HOUR_AFTER_WEDNESDAY)},
            Answer("Failed", "ObjectTimeout", f"{ADDRESS} did not come within 1h"),
            id="absent after the timeout",
        ),
        pytest.param(
            {"polled_at": parse_time(JUST_OVER_AN_HOUR_AFTER_WEDNESDAY), "polling": True},
            WAITS_FOR_OBJECT,
            id="the last poll has no response yet",
        ),
        pytest.param(
            {"problem": Cause("AccessDenied", "access denied")},
            WAITS_FOR_OBJECT._replace(message=f"waiting for {ADDRESS}: access denied", blocker="Secret/lake"),
            id="the connection fails",
        ),
    ],
)
def test_objects_after_a_poll(poll, expected):
    waiting = period(status={"phase": "Waiting", "waitingForObjectsSince": WEDNESDAY})
    state = load(waiting, job(waitForObjects=[AWAITED]), now=WEDNESDAY_NOON)
    run = candidate(state, waiting)
    poller = state.pollers.poller_for(((NAMESPACE, "lake"), ADDRESS, 60), run.waiter)
    for name, value in poll.items():
        setattr(poller, name, value)
    assert answer(run, check_of("Objects")) == expected


SINCE_MONDAY = {"load": (MONDAY, WEDNESDAY)}


@table(
    case("it is running", period(claimed_by="fill"), job(), backfill(SINCE_MONDAY)),
    case(
        "it is suspended",
        period(claimed_by="fill"),
        job(),
        backfill(SINCE_MONDAY, suspend=True),
        gives=Answer("Waiting", "Backfill", "Backfill fill is suspended", "Backfill/fill"),
    ),
    case("not its run", period(), job(), backfill({"load": (MONDAY, TUESDAY)}, suspend=True)),
    case(
        "another period failed",
        period(claimed_by="fill"),
        job(),
        backfill(SINCE_MONDAY),
        period(TUESDAY, claimed_by="fill", status={"phase": "Failed"}),
    ),
    case(
        "another period failed, under stopOnFailure",
        period(claimed_by="fill"),
        job(),
        backfill(SINCE_MONDAY, stopOnFailure=True),
        period(TUESDAY, claimed_by="fill", status={"phase": "Failed"}),
        gives=Answer(
            "Waiting", "Backfill", "Backfill fill is stopping", "Backfill/fill", recheck=parse_time(WEDNESDAY) + 1
        ),
    ),
    case(
        "that period is being rerun",
        period(claimed_by="fill"),
        job(),
        backfill(SINCE_MONDAY, stopOnFailure=True),
        period(TUESDAY, claimed_by="fill", rerun=True, status={"phase": "Failed"}),
    ),
)
def test_backfill_active(bodies, now, expected):
    assert ask("BackfillActive", bodies, now) == expected


def queued(kind, name, used):
    return Answer("Queued", "Concurrency", f"{kind} {name} is at its concurrency ({used})", f"{kind}/{name}")


@pytest.mark.parametrize(
    ("bodies", "running", "expected"),
    [
        pytest.param([period(), job()], 0, PASSES, id="free"),
        pytest.param([period(), job()], 1, queued("Job", "load", "1/1"), id="full"),
        pytest.param([period(), job(concurrency=2)], 1, PASSES, id="room for two"),
        pytest.param([period(), job(concurrency=2)], 3, queued("Job", "load", "3/2"), id="the limit was lowered"),
        pytest.param([period(), job(), period(TUESDAY)], 0, queued("Job", "load", "1/1"), id="older goes first"),
        pytest.param([period(priority=1), job(), period(TUESDAY)], 0, PASSES, id="priority goes before age"),
        pytest.param(
            [period(TUESDAY, claimed_by="fill"), job(), backfill({"load": (TUESDAY, TUESDAY)}), period()],
            0,
            queued("Job", "load", "1/1"),
            id="live goes before backfilled",
        ),
        pytest.param(
            [period(claimed_by="fill"), job(), backfill(SINCE_MONDAY, concurrency=2)],
            2,
            queued("Backfill", "fill", "2/2"),
            id="a Backfill's own limit",
        ),
    ],
)
def test_concurrency(bodies, running, expected):
    state, check = load(*bodies), check_of("Concurrency")
    run = candidate(state, bodies[0])
    slots = run.instance.concurrency
    for holder in range(running):
        slots.hold(holder)
    for instance in state.instances.values():
        instance.is_admitted_by(instance.concurrency)
    slots.admit_waiters()
    assert answer(run, check) == expected


@pytest.mark.parametrize(
    ("stored", "decided", "expected"),
    [(1, 1, PASSES), (1, 2, Answer("Waiting", "Rerun", "about to run again")), (2, 2, PASSES)],
)
def test_rerun_stored(stored, decided, expected):
    rerun = period(run=decided, status={"run": stored})
    run = candidate(load(rerun, job()), rerun)
    run.instance.activate().status["run"] = decided
    assert answer(run, check_of("RerunStored")) == expected


def raw_wrote(kibibytes):
    return period(job="raw", status=succeeded_with({"rows": "x" * kibibytes * 1024}))


@table(
    case("just under the limit", period(), reads_raw(), upstream(), raw_wrote(191)),
    case(
        "over it",
        period(),
        reads_raw(),
        upstream(),
        raw_wrote(192),
        gives=Answer("Failed", "InvalidOutputs", "the upstream outputs that it reads exceed 192 KiB; write less"),
    ),
    case("over it, but not read", period(), after_raw(), upstream(), raw_wrote(192)),
)
def test_input_size(bodies, now, expected):
    assert ask("InputSize", bodies, now) == expected


@pytest.mark.parametrize(
    ("groups", "running", "message"),
    [
        pytest.param([task_group(2)], 1, None, id="free"),
        pytest.param([task_group(2)], 2, "group db is full (2/2)", id="full"),
        pytest.param([task_group(1)], 2, "group db is full (2/1)", id="the limit was lowered"),
        pytest.param([task_group(0)], 0, "group db is full (0/0)", id="closed"),
        pytest.param([], 0, "group db does not exist; apply the TaskGroup", id="missing"),
    ],
)
def test_task_group(groups, running, message):
    state = load(period(), job(taskGroup="db"), *groups)
    run, group = candidate(state, period()), state.group((NAMESPACE, "db"))
    step = run.compiled.definition.steps["main"]
    for holder in range(running):
        group.slots.hold(holder)
    check_task_group(run.instance, step, group)  # joins the queue
    group.slots.admit_waiters()

    assert check_task_group(run.instance, step, group) == (message and Cause("TaskGroup", message))
    assert group.slots.queued == (1 if message else 0)

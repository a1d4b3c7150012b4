"""The scheduled Jobs of the lifetimes histories, and what must hold for each of their periods."""

from tests.simulation.builders import backfill, daily, manifest
from tests.simulation.ledger import is_open, require, stored_record
from tests.simulation.lifetime_runs import Runs
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.values import format_time, parse_time
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome

START = parse_time("2027-01-05T10:00:00Z")  # a Tuesday
_DAY = 86400


class Periods(Runs):
    span = step = spec = None
    definitions = ()

    def __init__(self, life):
        super().__init__()
        self.life, self.random = life, life.random
        self.acts = (self.backfill,)
        self.backfills = []  # the range of each
        self.copied_back = set()  # the periods that were unfinished when an old instance was restored beside them
        self._ended_as = {}  # the outcomes of those that had ended then
        self._copied_histories, self._may_repeat = set(), set()

    def key(self, body):
        return parse_time(body["spec"]["planTime"])

    def due(self, plan_time):
        return plan_time

    def begin(self):
        """So that many first copies have a Backfill."""
        if self.random.random() < 0.4:
            self.backfill()
            self.world.run(self.random.choice((30, 3000)))

    def backfill(self):
        last = self.world.now
        first = max(START, last - self.random.uniform(0, 3) * self.step)
        self.backfills.append((int(first), last))
        name, existing = f"fill-{len(self.backfills)}", self.random.choice(("Rerun", "RerunUnsuccessful"))
        self.world.apply(backfill(name, [self.life.name], format_time(first), format_time(last), existing=existing))

    def restoring(self, objects):
        self._copied_histories = {body["metadata"]["name"] for kind, body in objects if kind == "jh"}
        self._may_repeat.clear()
        self._ended_as.clear()

    def asks_to_begin(self, plan_time):
        """A Job whose history is over 5 s late is a new one, and runs a coming period that has fallen due early."""
        super().asks_to_begin(plan_time)
        life, world = self.life, self.world
        job = world.get("twjob", life.name)
        created = parse_time(job["metadata"]["creationTimestamp"]) if job else None
        if job and self.due(plan_time) < created < plan_time and world.now >= created + 5:
            # An operator with a stalled watch cannot know that a history has come.
            unmerged = any(world.get("jh", name) for name in self._copied_histories) and len(world.list("jh")) > 1
            if life.histories_to_come or (life.faults.active and unmerged):
                self._may_repeat.add(plan_time)

    def restoring_in_place(self, body):
        period = self._record().at(self.key(body))
        is_later_run = period and is_open(body) and body["spec"]["run"] > max(period.facts.runs, 1)
        if period is None or period.outcome is Outcome.PENDING or is_later_run:
            self._ended_as.pop(self.key(body), None)
            self.copied_back.add(self.key(body))
        elif period.outcome is not Outcome.UNKNOWN:  # the copy may know how that one ended
            self._ended_as.setdefault(self.key(body), period.outcome)

    def starts_unasked(self, plan_time, told):
        if plan_time in self._may_repeat:
            self._may_repeat.remove(plan_time)
            return
        require(not self.askers[plan_time], "one run", told)
        require(self.world.now >= self.due(plan_time), "not early", told)
        require(not any(each.is_long for each in self._absences_after(plan_time)), "long gap", told)

    def check(self):
        record = self._record()
        for plan_time in range(START, START + self.span + 1, self.step):
            period = record.at(plan_time)
            require(period and not period.virtual, "no loss", f"{format_time(plan_time)} is not in the record")
            told = f"{format_time(plan_time)} is {period.outcome}, after {self.askers[plan_time]}"
            self._check_outcome(plan_time, period, told)
            self._check_gaps(plan_time, period, told)

    def _check_outcome(self, plan_time, period, told):
        life, outcome, pods = self.life, period.outcome, self.pods[plan_time]
        require(outcome is not Outcome.PENDING, "settles", told)
        if not (self._is_backfilled(plan_time) or self.reruns_asked[plan_time]):
            require(self._ended_as.get(plan_time, outcome) is outcome, "past is fact", told)
        require(outcome is not Outcome.SKIPPED, "no loss", told)
        require(outcome is not Outcome.SUCCEEDED or any(pod.succeeded for pod in pods), "recorded as run", told)
        require(outcome is not Outcome.FAILED or plan_time in self.begun, "recorded as run", told)
        if outcome is Outcome.UNKNOWN:
            may_have_run = min(plan_time, self.due(plan_time)) <= life.restored_until
            require(may_have_run or plan_time in self.copied_back, "no loss", told)
        if outcome is Outcome.CANCELED:
            could_be_interrupted = plan_time in self.begun | self.under_way or self.reruns_asked[plan_time]
            require((life.absences and could_be_interrupted) or self._is_backfilled(plan_time), "no loss", told)
        if pods and all(pod.succeeded for pod in pods):
            require(outcome is not Outcome.FAILED or self.batch_jobs[plan_time] > len(pods), "true results", told)
        if pods and pods[-1].succeeded and not life.restores:
            interrupted = life.absences and outcome in (Outcome.CANCELED, Outcome.UNKNOWN)
            require(outcome is Outcome.SUCCEEDED or interrupted, "true results", told)

    def _check_gaps(self, plan_time, period, told):
        outcome, absences = period.outcome, self._absences_after(plan_time)
        if outcome is Outcome.MISSED:
            # A restore undoes the record of a Backfill or a rerun that came after its copy.
            has_run = "nobody" in self.askers[plan_time] or set(self.pods[plan_time]) & set(self.world.executions)
            require(period.facts.detail is Detail.JOB_ABSENT and not has_run, "no loss", told)
            require(any(each.may_be_long for each in absences), "short gap", told)
        elif not (self._is_backfilled(plan_time) or self.reruns_asked[plan_time] or outcome is Outcome.UNKNOWN):
            require(not any(each.is_long and each.seen < self.due(plan_time) for each in absences), "long gap", told)

    def _absences_after(self, plan_time):
        """Those at whose end both the plan time and the due time had passed."""
        return [each for each in self.life.absences if max(plan_time, self.due(plan_time)) <= each.ended]

    def _is_backfilled(self, plan_time):
        return any(first <= plan_time <= last for first, last in self.backfills)

    def _record(self):
        calendars = {each["metadata"]["name"]: WorkCalendar(CalendarSpec(**each["spec"])) for each in self.definitions}
        return stored_record(self.world, self.life.name, calendars.get)


class Frequent(Periods):
    span = 8 * 3600

    def __init__(self, life):
        super().__init__(life)
        self.step = self.random.choice((1200, 1800, 3600))
        schedule = {"minutely": {"every": self.step // 60}} if self.step < 3600 else {"hourly": {}}
        self.spec = {"schedule": {**schedule, "end": format_time(START + self.span)}}


class Daily(Periods):
    """The period of a day off falls due on a working day. The first and the last day are working days."""

    span, step = 8 * _DAY, _DAY

    def __init__(self, life):
        super().__init__(life)
        policy, self._shift = self.random.choice((("PreviousWorkday", -_DAY), ("NextWorkday", _DAY)))
        holidays = [START + day * _DAY for day in self.random.sample((1, 2, 3, 6, 7), 2)]
        self._days_off = {*holidays, START + 4 * _DAY, START + 5 * _DAY}
        self.definitions = [manifest("SchedulingCalendar", "office", holidays=[format_time(t)[:10] for t in holidays])]
        self.spec = {
            "schedule": {**daily("10:00"), "end": format_time(START + self.span)},
            "calendar": {"name": "office", "nonWorkdays": policy},
        }

    def due(self, plan_time):
        while plan_time in self._days_off:
            plan_time += self._shift
        return plan_time

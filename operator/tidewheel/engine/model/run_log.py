"""A Job's last runs. They are kept packed, since most are never read again."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import cast

from tidewheel.api.base import Json
from tidewheel.api.history import LoggedRun, is_failure
from tidewheel.api.status import InstanceStatus, UpstreamUse, has_started
from tidewheel.api.values import parse_time
from tidewheel.engine.model.failure_log import FailureLog, pack_failures, unpack_failures
from tidewheel.periods.packing import pack, unpack
from tidewheel.ports.requests import encode

# Beyond this many characters the recent runs move into a page, so that each new run rewrites little.
_LONGEST_RECENT = 3000
# The failures count towards that, and must not cause a page for each run.
_SHORTEST_PAGE = 1000
_LARGEST_OUTPUTS = 1024


@dataclass(slots=True)
class Page:
    """Older periods or runs, in an object of their own that is never changed, only replaced."""

    text: str
    mark: int  # for periods, the time from which it holds them; for runs, how many
    name: str | None = None  # given when it is first written


@dataclass(slots=True)
class RunLog:
    recent: str = ""  # the runs that are in no page
    pages: list[Page] = field(default_factory=list)
    packed_failures: str = ""

    def failures(self) -> FailureLog:
        return unpack_failures(self.packed_failures)

    def set_failures(self, failures: FailureLog) -> None:
        self.packed_failures = pack_failures(failures)

    def runs(self) -> list[LoggedRun]:
        """Oldest first, and for reading only. It may hold more than the Job asks to keep."""
        if not self.pages:
            return _unpack_runs(self.recent)
        texts = (*(page.text for page in self.pages), self.recent)
        return _merged(run for text in texts for run in _unpack_runs(text))

    def last_of_period(self, plan_time: int, *, started: bool = False) -> LoggedRun | None:
        runs = (run for run in reversed(self.runs()) if run["planTime"] == plan_time and "manual" not in run)
        return next((run for run in runs if "startedAt" in run or not started), None)

    def lacks(self, instance: str, phase: str, finished_at: int, run: int, most: int) -> bool:
        """False also for a run that is too old to be among the last `most`."""
        runs = self.runs()
        if len(runs) >= most and (most == 0 or finished_at < runs[-most]["finishedAt"]):
            return False
        return not any(
            each["finishedAt"] == finished_at
            and (each["instance"], each["phase"]) == (instance, phase)
            and each["run"] >= run
            for each in reversed(runs)
        )

    def add(self, run: LoggedRun, most: int) -> None:
        recent = _merged([*_unpack_runs(self.recent), run])[-most:]
        while self.pages and len(recent) + sum(page.mark for page in self.pages[1:]) >= most:
            del self.pages[0]
        self.recent = _pack_runs(recent)
        if len(self.recent) > max(_LONGEST_RECENT - len(self.packed_failures), _SHORTEST_PAGE):
            self.pages.append(Page(self.recent, len(recent)))
            self.recent = ""

    def merge(self, other: "RunLog", most: int) -> None:
        runs = _merged([*other.runs(), *self.runs()])
        failures = self.failures().merged(other.failures())
        for run in runs:
            if not is_failure(run["phase"], run["reason"]):
                failures = failures.mended(run["instance"], run["finishedAt"])
        self.recent, self.pages = "", []
        self.set_failures(failures)
        for run in runs[-most:] if most else ():
            self.add(run, most)


def logged_run(name: str, plan_time: int, namespace: str, status: InstanceStatus, *, is_period: bool) -> LoggedRun:
    """Of a status that is finished or Paused."""
    nodes, steering = status.get("nodes", {}), status.get("steering", {})
    finished = status.get("finishedAt") or max((node.get("finishedAt", "") for node in nodes.values()), default="")
    run: Json = {
        "instance": name,
        "planTime": plan_time,
        "run": status["run"],
        "startedAt": parse_time(status["startedAt"]) if "startedAt" in status else None,
        "finishedAt": parse_time(finished) if finished else plan_time,
        "phase": status["phase"],
        "reason": status.get("reason", ""),
        "manual": None if is_period else True,
        **{by: steering.get(by) for by in ("confirmedBy", "forcedBy", "rerunBy", "canceledBy")},
        "note": "; ".join(dict.fromkeys(steering.get("notes", ()))) or None,
    }
    if has_started(status):
        outputs = merged_outputs(status)
        run["outputs"] = outputs if outputs and len(encode(outputs)) <= _LARGEST_OUTPUTS else None
        run["nodes"] = {
            node_name: parse_time(node["finishedAt"]) - parse_time(node["startedAt"])
            for node_name, node in nodes.items()
            if "startedAt" in node and "finishedAt" in node and not node.get("kept")
        }
    run["upstreams"] = matched_upstreams(status.get("upstreams", []), namespace) or None
    return cast(LoggedRun, {part: value for part, value in run.items() if value is not None})


def merged_outputs(status: InstanceStatus) -> Json:
    """Its nodes' outputs, the later over the earlier."""
    nodes = sorted(status.get("nodes", {}).items(), key=lambda item: (item[1].get("finishedAt", ""), item[0]))
    return {name: value for _, node in nodes for name, value in node.get("outputs", {}).items()}


def matched_upstreams(uses: list[UpstreamUse], namespace: str) -> list[tuple[str, int]]:
    return [
        (f"{use.get('namespace', namespace)}/{use['job']}", parse_time(use["last"])) for use in uses if "last" in use
    ]


def _merged(runs: Iterable[LoggedRun]) -> list[LoggedRun]:
    """Of two entries for one run the later stands, as when a failed run is forced."""
    latest = {
        (run["instance"], run["run"], run.get("startedAt") or run["finishedAt"]): run
        for run in sorted(runs, key=itemgetter("finishedAt"))
    }
    return sorted(latest.values(), key=itemgetter("finishedAt"))


def _pack_runs(runs: list[LoggedRun]) -> str:
    """Times go in as differences, which mostly repeat and so compress well."""
    packed, before = [], 0
    for run in runs:
        packed.append(_shifted(run, -run["planTime"]) | {"planTime": run["planTime"] - before})
        before = run["planTime"]
    return pack(packed) if packed else ""


@lru_cache(maxsize=64)
def _unpack_runs(text: str) -> list[LoggedRun]:
    runs, plan_time = [], 0
    for packed in unpack(text) if text else ():
        plan_time += packed["planTime"]
        runs.append(cast(LoggedRun, _shifted(packed, plan_time) | {"planTime": plan_time}))
    return runs


def _shifted(run: LoggedRun, seconds: int) -> Json:
    shifted: Json = {**run, "finishedAt": run["finishedAt"] + seconds}
    if "startedAt" in run:
        shifted["startedAt"] = run["startedAt"] + seconds
    if "upstreams" in run:
        shifted["upstreams"] = [(upstream, last + seconds) for upstream, last in run["upstreams"]]
    return shifted

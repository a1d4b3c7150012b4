"""Nine days of a minutely Job are backfilled, as dry runs, while its live periods run real pods."""

import time
from typing import NamedTuple

import pytest

from tests.cluster.harness import FINISHED, eventually, job, manifest, period_name
from tests.cluster.nights import DAY, ended, local
from tests.cluster.runs import Watch, label
from tidewheel.api.values import parse_time

PERIODS = 13_000
# Two writes a period at this rate outlast the minute for which nothing is pruned, on any machine.
QPS = 300


class Seen(NamedTuple):
    name: str
    backfilled: bool
    run: int
    phase: str | None
    reason: str | None

    @classmethod
    def of(cls, body):
        status = body.get("status", {})
        backfilled = label(body, "backfill") is not None
        return cls(body["metadata"]["name"], backfilled, body["spec"]["run"], status.get("phase"), status.get("reason"))


@pytest.mark.xdist_group("large-backfill")
def test_a_large_backfill_is_bounded_complete_and_out_of_the_way(new_workspace):
    ns = new_workspace()
    ns.operator.start("--qps", str(QPS))
    last = int(time.time()) // 60 * 60 - 3 * DAY
    periods = range(last - (PERIODS - 1) * 60, last + 1, 60)
    rules = [{"name": "past", "when": f"planDate <= '{local(last, '%Y-%m-%d')}'", "mode": "DryRun"}]
    ranges = [{"from": local(periods[0]), "to": local(last)}]

    with Watch(ns, "ji", keep=Seen.of) as watch:
        ns.apply(job("tick", schedule={"minutely": {"every": 1}}, rules=rules))
        ns.ready("tick")
        began = int(time.time())
        ns.apply(manifest("Backfill", "reload", jobs=["tick"], ranges=ranges, concurrency=5))
        assert ended(ns, "reload", timeout=1800) == ("Succeeded", {"total": PERIODS, "succeeded": PERIODS})
        live = [period_name("tick", minute) for minute in range(began // 60 * 60 + 60, int(time.time()), 60)]
        ns.reaches(live[-1], "Succeeded")
        eventually(lambda: len(watch.seen("DELETED")) >= PERIODS - 3, "the pruning to end", timeout=600)
        eventually(lambda: len(ns.list("ji", "tidewheel.dev/backfill")) <= 3, "all but three to be pruned")

    events = [(kind, seen) for kind, _, seen in watch.events]
    created = [index for index, (kind, seen) in enumerate(events) if kind == "ADDED" and seen.backfilled]
    names = [period_name("tick", period) for period in periods]
    assert sorted(events[index][1].name for index in created) == names
    assert {seen.name for _, seen in events if seen.backfilled and seen.phase == "Succeeded"} == set(names)
    assert {seen.run for _, seen in events} == {1}
    assert watch.peak(lambda seen: seen.backfilled and seen.phase not in FINISHED) <= 105
    assert any(kind == "DELETED" and seen.backfilled for kind, seen in events[: created[-1]])

    # Every live period ran its pod without queueing, and the first had done so before the Backfill was through.
    assert {seen.name for _, seen in events if seen.reason == "Completed"} >= set(live)
    assert not any(seen.phase == "Queued" for _, seen in events if not seen.backfilled)
    assert any(seen.reason == "Completed" for _, seen in events[: created[-1]])

    history = ns.status("twjob", "tick")["history"]
    assert len(history) <= 5
    spans = [(parse_time(span["from"]), parse_time(span["to"]), span["outcome"]) for span in history]
    assert (periods[0], last, "Succeeded") in spans

"""Prometheus metrics and log lines, from what the engine reports and from its state."""

import logging
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tidewheel.api.instance import FINISHED, Phase
from tidewheel.engine import Instance, Job, Monitor, State, trigger_status
from tidewheel.ports.requests import Request

log = logging.getLogger("tidewheel")

_LAG_BUCKETS = (0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60, 300, 1800, 7200)


class Metrics(Monitor):
    """Counters are by namespace. Only gauges name a Job, and only while it has something to tell."""

    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.leader = Gauge("tidewheel_leader", "1 on the replica that leads.", registry=registry)
        self.unserved = Gauge(
            "tidewheel_namespaces_unserved", "Namespaces that the leader cannot claim.", registry=registry
        )
        self.clock_skew = Gauge(
            "tidewheel_clock_skew_seconds", "How far our clock is ahead of the API server's.", registry=registry
        )
        self._lag = Histogram(
            "tidewheel_start_lag_seconds",
            "From a live period's due time to the start of its run, waiting included.",
            ["namespace"],
            buckets=_LAG_BUCKETS,
            registry=registry,
        )

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"tidewheel_{name}", meaning, labels, registry=registry)

        self._finished = counter("runs_finished", "Runs that ended.", "namespace", "phase")
        self._late = counter("periods_late", "Periods that missed their deadline.", "namespace")
        self._missed = counter("periods_missed", "Periods passed over by suspend or catchUp.", "namespace")
        self._requests = counter("api_requests", "Requests to the API server; code 0 is no answer.", "verb", "code")
        self._errors = counter("internal_errors", "Faults of the operator itself; see its log.")

    def watch(self, state: State) -> None:
        self.registry.register(_StateGauges(state))

    def on_request(self, request: Request, code: int) -> None:
        self._requests.labels(request.verb.name.lower(), code).inc()

    def on_start(self, instance: Instance, lag: float | None) -> None:
        if lag is not None:
            self._lag.labels(instance.key[0]).observe(lag)

    def on_phase(self, instance: Instance, phase: str, reason: str, message: str) -> None:
        if phase in FINISHED:
            self._finished.labels(instance.key[0], phase).inc()
        fields = {"namespace": instance.key[0], "instance": instance.name, "run": instance.spec.run, "reason": reason}
        log.info("%s/%s is %s: %s", *instance.key, phase, message, extra={"fields": {**fields, "phase": phase}})

    def on_late(self, instance: Instance) -> None:
        self._late.labels(instance.key[0]).inc()

    def on_missed(self, job: Job, periods: int) -> None:
        self._missed.labels(job.key[0]).inc(periods)
        log.info("%s/%s missed %d periods", *job.key, periods)

    def on_error(self, subject: object, error: Exception) -> None:
        self._errors.inc()
        log.error("cannot reconcile %s; the other objects go on", subject, exc_info=error)


class _StateGauges(Collector):
    def __init__(self, state: State) -> None:
        self._state = state

    def collect(self) -> Iterator[GaugeMetricFamily]:
        state = self._state
        instances: Tally[tuple[str, ...]] = Tally()
        late: Tally[tuple[str, ...]] = Tally()
        blocked: Tally[tuple[str, ...]] = Tally()
        for job in state.jobs.values():
            for instance in job.open:
                if instance.observed.phase != Phase.SCHEDULED:
                    instances[job.key[0], instance.observed.phase, instance.observed.reason] += 1
                    late[job.key] += bool(instance.active and instance.active.status.get("late"))
                    blocked[job.key] += bool(instance.active and instance.active.behind_blocked_period)
        not_ready = {
            (*job.key, problem.reason): 1
            for job in state.jobs.values()
            if job.exists and (problem := job.problem or job.histories.refusal or job.instance_refusal)
        }
        lags = {job.key: (trigger_status(job) or {}).get("lag", 0) for job in state.jobs.values() if job.stream}
        by_job, by_group = ["namespace", "tidewheel_job"], ["namespace", "task_group"]
        groups = [group for group in state.groups.values() if group.meta or group.slots.queued]
        gauges: tuple[tuple[str, str, list[str], Mapping[Any, int]], ...] = (
            ("instances", "Unfinished instances that are due.", ["namespace", "phase", "reason"], instances),
            ("late_instances", "Unfinished instances past their deadline.", by_job, +late),
            ("blocked_instances", "Instances held by an earlier period that is stuck.", by_job, +blocked),
            ("jobs_not_ready", "Jobs whose periods cannot run.", [*by_job, "reason"], not_ready),
            ("task_group_limit", "Slots of a task group.", by_group, {g.key: g.limit for g in groups}),
            ("task_group_running", "Slots in use.", by_group, {g.key: len(g.slots.holders) for g in groups}),
            ("task_group_queued", "Nodes waiting for a slot.", by_group, {g.key: g.slots.queued for g in groups}),
            ("stream_lag", "Messages that have no instance yet.", by_job, lags),
            ("write_queue", "Requests waiting or in flight.", [], {(): len(state.write_queue)}),
        )
        for name, meaning, labels, values in gauges:
            family = GaugeMetricFamily(f"tidewheel_{name}", meaning, labels=labels)
            for key, value in values.items():
                family.add_metric([str(part) for part in key], value)
            yield family

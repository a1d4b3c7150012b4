"""The demo's story: one period of the warehouse. It needs an empty namespace that an operator serves."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from tidewheel.api import labels
from tidewheel.api.values import parse_time

from .terminal import DemoError, Terminal

INGESTS = tuple(f"ingest-{table}" for table in ("orders", "payments", "customers", "products", "shipments"))
ON_CALENDARS = ("bank-export", "compact-tables")
RATES, ROLLUP, REPORT = "exchange-rates", "sales-rollup", "sales-report"
_SECONDS_TO_APPLY = 3


class Claim(StrEnum):
    INGEST = "Ingest"
    TASK_GROUP = "Task group"
    DEPENDENCY = "Dependency"
    DAY_OFF = "Day off"
    RERUN = "Rerun"
    CONFIRMATION = "Confirmation"


@dataclass
class Findings:
    plan_time: int = 0  # of the period that was followed
    seen: dict[Claim, str] = field(default_factory=dict)
    error: str = ""

    @property
    def complete(self) -> bool:
        return not self.error and self.seen.keys() == set(Claim)


class Row(NamedTuple):
    """A line of `kubectl get ji`."""

    phase: str = ""
    reason: str = ""
    run: str = ""
    message: str = ""


Expectation = Callable[[dict[str, Row]], bool]


def play(terminal: Terminal) -> Findings:
    story = _Story(terminal)
    try:
        story.apply()
        story.fall_due()
        story.mend()
        story.confirm()
        story.look_back()
    except DemoError as error:
        story.findings.error = str(error)
    return story.findings


def summarise(terminal: Terminal, findings: Findings) -> None:
    terminal.heading("Summary")
    if findings.error:
        terminal.console.print(findings.error, style="red", soft_wrap=True)
    for claim in Claim:
        evidence = findings.seen.get(claim)
        terminal.console.print("ok    " if evidence else "FAILED", style="green" if evidence else "red", end=" ")
        terminal.console.print(f"{claim:<13} {evidence or 'not seen'}", soft_wrap=True)


def most_at_once(spans: list[tuple[int, int]]) -> int:
    return max((sum(start <= moment < end for start, end in spans) for moment, _ in spans), default=0)


class _Story:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.findings = Findings()
        self.stamp = ""
        self.rollup_said = ""

    def apply(self) -> None:
        terminal = self.terminal
        terminal.heading(
            "1. Apply the warehouse",
            "Five tables are ingested, rolled up and reported on. Here a minute stands for a night.",
        )
        if (left := -time.time() % 60) < _SECONDS_TO_APPLY:
            time.sleep(left)  # so that all the Jobs begin with the same period
        terminal.show("kubectl apply -f examples/warehouse/")
        terminal.show_when(
            "kubectl get twjobs",
            lambda table: all(" True " in line for line in table.splitlines()[1:]),
            "the Jobs to be ready",
        )
        created = max(parse_time(job["metadata"]["creationTimestamp"]) for job in self._list("twjobs"))
        self.findings.plan_time = created // 60 * 60 + 60
        due = datetime.fromtimestamp(self.findings.plan_time, UTC)
        self.stamp = f"{due:%Y%m%d-%H%M}"
        terminal.pause()
        terminal.say("Nothing runs for the past. The instance of each Job's next period exists ahead of time:")
        terminal.show_when("kubectl get ji", lambda table: REPORT in self._rows(table), "the first instances")
        terminal.say(f"It falls due at {due:%H:%M} UTC.")
        terminal.count_down(self.findings.plan_time, "due")

    def fall_due(self) -> None:
        def under_way(rows: dict[str, Row]) -> bool:
            ingests = [rows[job].phase for job in INGESTS]
            held = ingests.count("Running") == 2 and "Queued" in ingests
            return held and rows[ROLLUP].reason == "Upstream"

        self.terminal.heading(
            "2. The period falls due",
            "Each instance says what it is doing or waiting for. The shop's database takes two of the five ingests "
            "at a time, the roll-up waits for them, and the Job whose calendar has today off is a dry run.",
        )
        rows = self._show_period(under_way, "the ingests to start")
        self.rollup_said = rows[ROLLUP].message
        self.terminal.show_when("kubectl get tg", lambda table: re.search(r"shop-db +2 +[1-9]", table), "the group")
        self.terminal.pause(5)

    def mend(self) -> None:
        terminal, rates = self.terminal, self._name(RATES)
        terminal.heading("3. A failure, mended by a rerun", "The exchange rates fail, which holds up the report.")
        self._show_instances(
            (RATES, REPORT),
            lambda rows: rows[RATES].phase == "Failed" and rows[REPORT].reason == "UpstreamFailed",
            "the exchange rates to fail",
        )
        terminal.show(f"kubectl logs -l {labels.INSTANCE}={rates}")
        terminal.pause()
        terminal.say("Give it the token, and run the same period again:")
        terminal.show("kubectl create secret generic rates-api --from-literal=token=example")
        self._patch(RATES, "rerun")
        rows = self._show_instances((RATES,), lambda rows: rows[RATES].phase == "Succeeded", "the rerun")
        self.findings.seen[Claim.RERUN] = f"{RATES} failed, held up the report, and succeeded in run {rows[RATES].run}"
        terminal.pause()

    def confirm(self) -> None:
        terminal = self.terminal
        terminal.heading("4. A report that waits for a person", "Once its inputs are there, it needs confirmation.")
        self._show_instances(
            (ROLLUP, REPORT), lambda rows: rows[REPORT].phase == "WaitingConfirmation", "the ingests and the roll-up"
        )
        terminal.pause()
        ran_unasked = self._list(f"pods -l {labels.INSTANCE}={self._name(REPORT)}")
        self._patch(REPORT, "confirmed")
        terminal.show(f"kubectl wait ji/{self._name(REPORT)} --for=condition=Succeeded --timeout=3m")
        said = terminal.show(f"kubectl logs -l {labels.INSTANCE}={self._name(REPORT)}").strip()
        if said and not ran_unasked:
            self.findings.seen[Claim.CONFIRMATION] = f'{REPORT} had no pod until the patch, then said "{said}"'
        terminal.pause()

    def look_back(self) -> None:
        """The pods' own times are the evidence, not the operator's word."""
        seen = self.findings.seen
        self.terminal.heading("5. The period is done")
        rows = self._show_period(lambda rows: all(row.phase == "Succeeded" for row in rows.values()), "the last Jobs")
        ingests, rollup = self._ran(*INGESTS), self._ran(ROLLUP)
        if len(ingests) == len(INGESTS) and min(ingests)[0] >= self.findings.plan_time:
            seen[Claim.INGEST] = f"{len(ingests)} tables, one pod each, for the period {self.stamp}"
        if most_at_once(ingests) == 2:
            seen[Claim.TASK_GROUP] = f"at most 2 of those {len(ingests)} pods ran at once, while the others queued"
        if ingests and rollup and rollup[0][0] >= max(end for _, end in ingests):
            seen[Claim.DEPENDENCY] = f'{ROLLUP} said "{self.rollup_said}", and ran after the last ingest'
        dry = [job for job in ON_CALENDARS if rows[job].reason == "DryRun"]
        if len(dry) == 1 and not self._ran(*dry):
            seen[Claim.DAY_OFF] = f"{dry[0]} succeeded without a pod: {rows[dry[0]].message}"

    def _name(self, job: str) -> str:
        return labels.instance_name(job, self.stamp)

    def _patch(self, job: str, switch: str) -> None:
        self.terminal.show(f"""kubectl patch ji {self._name(job)} --type merge -p '{{"spec":{{"{switch}":true}}}}'""")

    def _show_period(self, holds: Expectation, what: str) -> dict[str, Row]:
        command = f"kubectl get ji | grep -e NAME -e {self.stamp}"
        return self._show_table(command, (*INGESTS, *ON_CALENDARS, RATES, ROLLUP, REPORT), holds, what)

    def _show_instances(self, jobs: tuple[str, ...], holds: Expectation, what: str) -> dict[str, Row]:
        return self._show_table(f"kubectl get ji {' '.join(map(self._name, jobs))}", jobs, holds, what)

    def _show_table(self, command: str, jobs: tuple[str, ...], holds: Expectation, what: str) -> dict[str, Row]:
        def check(table: str) -> bool:
            rows = self._rows(table)
            return rows.keys() >= set(jobs) and holds(rows)

        return self._rows(self.terminal.show_when(command, check, what))

    def _rows(self, table: str) -> dict[str, Row]:
        """The followed period's, by Job."""
        pattern = rf"^(\S+)-{self.stamp} +(\w+) +([A-Za-z]*) +(\d+) +\S+ *(.*)$"
        return {job: Row(*cells) for job, *cells in re.findall(pattern, table, re.MULTILINE)}

    def _list(self, what: str) -> Any:
        return json.loads(self.terminal.run(f"kubectl get {what} -o json"))["items"]

    def _ran(self, *jobs: str) -> list[tuple[int, int]]:
        """When each of their containers started and ended."""
        pods = self._list(f"pods -l '{labels.INSTANCE} in ({','.join(map(self._name, jobs))})'")
        states = [status["state"] for pod in pods for status in pod["status"].get("containerStatuses", ())]
        ended = [state["terminated"] for state in states if "terminated" in state]
        return [(parse_time(state["startedAt"]), parse_time(state["finishedAt"])) for state in ended]

"""A forecast as a table or as data, with its remarks."""

import sys
from collections import Counter
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import typer

from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED
from tidewheel.api.reasons import Reason
from tidewheel.authoring.files import Files
from tidewheel.cli.inputs import pluralize
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table
from tidewheel.cli.simulate_input import Span
from tidewheel.engine import calendar_remarks, problem_in_files
from tidewheel.periods.clock import local_text
from tidewheel.periods.record import Outcome
from tidewheel.simulator.assumptions import Assumptions
from tidewheel.simulator.forecast import Forecast
from tidewheel.simulator.runs import Run, WaitInterval

_WAITED_FOR: dict[str, str] = {
    Reason.NOT_CONFIRMED: "confirmation",
    Reason.CONCURRENCY: "concurrency",
    Reason.RETRYING: "retry",
    Reason.OBJECT: "objects",
}


def show(files: Files, span: Span, assumed: Assumptions, output: Format | None, *, check: bool) -> None:
    forecast = Forecast(files.found.authored, files.state, span.first, span.last, assumed)
    runs = forecast.play()
    if output:
        print_data([_as_json(run, span.zone) for run in runs], output)
    elif runs:
        _print_table(runs, span.zone)
    sys.stdout.flush()
    errors = [*_unready(files), *forecast.problems, *_unmatched(assumed)]
    missing = (text for job in files.state.jobs.values() for text in calendar_remarks(job, span.first, span.last))
    for text in (*dict.fromkeys(missing), *_notes(files, forecast, assumed, runs)):
        print_stderr(f"note: {text}")
    for text in errors:
        print_stderr(f"error: {text}")
    print_stderr(_summary(runs, span.zone))
    if errors or (check and any(run.late for run in runs)):
        raise typer.Exit(1)


def _as_json(run: Run, zone: ZoneInfo) -> Json:
    def text(time: float | None) -> str | None:
        return None if time is None else local_text(int(time), zone)

    waits = [
        {"reason": wait.reason, "blocker": wait.blocker, "message": wait.message}
        | {"since": text(wait.since), "until": text(wait.until)}
        for wait in run.waits
    ]
    return {
        "namespace": run.job[0],
        "job": run.job[1],
        "instance": run.instance,
        "run": run.number,
        "planTime": text(run.plan_time),
        "dueTime": text(run.due_time),
        "startedAt": text(run.started),
        "finishedAt": text(run.finished),
        "phase": str(run.phase),
        "reason": run.reason,
        "message": run.message,
        "pods": run.pods,
        "late": run.late,
        "waits": waits,
    }


def _print_table(runs: list[Run], zone: ZoneInfo) -> None:
    def text(time: float | None, date: str = "") -> str:
        """Without the date where it is this one."""
        return "-" if time is None else local_text(int(time), zone)[:19].replace("T", " ").removeprefix(date)

    spread = len({run.job[0] for run in runs}) > 1
    rows = []
    for run in runs:
        due = text(run.due_time)
        name = run.instance + (f" (run {run.number})" if run.number > 1 else "")
        result = run.phase + (f" ({run.reason})" if run.reason not in (None, Reason.COMPLETED, run.phase) else "")
        times = due[:16], text(run.started, due[:11]), text(run.finished, due[:11])
        rows.append((*run.job[:spread], name, *times, result, "missed" if run.late else "-", _waited_for(run)))
    print_table([*["Namespace"] * spread, "Instance", "Due", "Start", "End", "Result", "Deadline", "Waited for"], rows)


def _waited_for(run: Run) -> str:
    """For each kind of wait, how long it took in all, and the blocker that came last."""
    lengths: Counter[str] = Counter()
    last: dict[str, WaitInterval] = {}
    for wait in run.waits:
        if wait.until is not None:
            kind = Reason.UPSTREAM if wait.reason == Reason.UPSTREAM_FAILED else wait.reason
            lengths[kind] += round(wait.until - wait.since)
            last[kind] = wait
    parts = [f"{_subject(wait)} ({_duration(lengths[kind])})" for kind, wait in last.items()]
    if run.phase not in FINISHED and run.message:
        parts.append(run.message)
    return ", ".join(parts) or "-"


def _subject(wait: WaitInterval) -> str:
    if wait.reason == Reason.TASK_GROUP:
        return f"group {wait.blocker}"
    return _WAITED_FOR.get(wait.reason) or wait.blocker or "a rerun"


def _duration(seconds: int) -> str:
    parts = zip((seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60), "dhms", strict=True)
    return "".join(f"{number}{unit}" for number, unit in parts if number)


def _unready(files: Files) -> Iterator[str]:
    for manifest in files.jobs:
        if problem := problem_in_files(files.state.jobs[manifest.namespace, manifest.name]):
            yield f"{manifest.source}: {manifest.subject} is not ready: {problem.message}"


def _unmatched(assumed: Assumptions) -> Iterator[str]:
    """An unused pattern is an error, since a typo would otherwise look like a run without failures."""
    for option, rules in (("--duration", assumed.duration), ("--fail", assumed.failing_attempts)):
        yield from (f"{option}: no pod of this range matches {pattern}" for pattern in rules.unused())


def _notes(files: Files, forecast: Forecast, assumed: Assumptions, runs: list[Run]) -> Iterator[str]:
    for option, rules, what in (
        ("--confirm-after", assumed.confirm_after, "run that waited for confirmation"),
        ("--rerun-after", assumed.rerun_after, "run that failed"),
        ("--object-after", assumed.object_after, "awaited address"),
    ):
        yield from (f"{option}: no {what} matches {pattern}" for pattern in rules.unused())
    if broken := [run for run in runs if run.reason == Reason.EXPRESSION_ERROR]:
        yield (
            f"an expression fails {pluralize(len(broken), 'run')}, first {broken[0].instance}: {broken[0].message} "
            "(pods have only the outputs given with --suppose)"
        )
    if triggered := [manifest.name for manifest in files.jobs if manifest.spec.trigger]:
        yield f"no messages are supposed, so Jobs with a trigger do not run: {', '.join(triggered)}"
    for backfill in forecast.backfills():
        status = backfill["status"]
        yield f"Backfill {backfill['metadata']['name']} is {status['phase']}: {status['message']}"


def _summary(runs: list[Run], zone: ZoneInfo) -> str:
    phases = Counter(run.phase if run.phase in (*FINISHED, Outcome.MISSED) else "unfinished" for run in runs)
    counts = "".join(f", {number:,} {phase.lower()}" for phase, number in phases.most_common())
    missed = pluralize(sum(run.late for run in runs), "deadline")
    return f"{pluralize(len(runs), 'run')}{counts}; {missed} missed. Times are in {zone.key}."

"""One instance, or a period without one: its gates, nodes and runs, and what may be done to it."""

from collections.abc import Sequence
from contextlib import suppress

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST, FINISHED, Phase
from tidewheel.api.status import has_started
from tidewheel.api.steering import Action, current_run, effective_spec
from tidewheel.engine import all_gates, has_passed
from tidewheel.operations.blockers import explain
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load_job
from tidewheel.operations.object_fields import PLANNED, is_between_runs, job_key
from tidewheel.operations.periods import NO_PERIOD, NOT_RUN
from tidewheel.operations.runs import log_link, run_rows
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.operations.views.period_counts import state
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import JOBS, Key

_FACTS = ("dueTime", "startedAt", "mode", "decidedBy", "upstreams")


async def instance(reader: ObjectReader, namespace: str, key: Key, connection: Sequence[str]) -> Json:
    """`namespace` is where to look for the instances that it blocks."""
    explanation = await explain(reader, key)
    shown, body = explanation.chain[0].row, explanation.chain[0].instance
    job = await reader.find(JOBS, (key[0], shown["job"]))
    view = {**shown, "state": state(shown), "exists": body is not None, "why": explanation.as_json(connection)}
    blocking = await read_blocking(reader, namespace)
    view |= {"blocks": blocking.held_by(shown), "jobLink": blocking.job_link(explanation.chain[0].job_key)}
    declared = job["spec"] if job else {}
    if "logURL" in declared and (body is None or shown["phase"] in AT_REST):
        with suppress(Invalid):  # the Job's page reports a template that fails, or a history that cannot be read
            view["logURL"] = await log_link(reader, key)
    if body is None:
        ended = shown["reason"] != NO_PERIOD and shown["phase"] not in (PLANNED, NOT_RUN, Phase.WAITING)
        phase = Phase.SUCCEEDED if shown["phase"] in (Outcome.SUCCEEDED, Outcome.DRY_RUN) else Phase.FAILED
        return {**view, "actions": _actions(phase, unconfirmed=False) if ended else []}
    spec, status = effective_spec(body), {} if is_between_runs(body) else body["status"]
    confirmed = spec.get("confirmed", False)
    return {
        **view,
        **{name: status[name] for name in _FACTS if name in status},
        "parameters": spec.get("parameters", {}),
        "confirmedBy": spec.get("confirmedBy") if confirmed else None,
        "forcedBy": status.get("steering", {}).get("forcedBy"),
        "gates": gates(status),
        # Until a rerun starts, the status holds the nodes of the last run that it may keep.
        "nodes": _nodes(status.get("nodes", {}) if has_started(status) else {}, declared.get("nodes", [])),
        "endedAt": _ended_at(status),
        "previousRuns": await _previous_runs(reader, body),
        "actions": _actions(shown["phase"], declared.get("requireConfirmation", False) and not confirmed),
    }


def gates(status: Json) -> list[Json]:
    """Empty where the status names no gate, as for a run that was canceled or forced before it started."""
    table = all_gates()
    if has_started(status):
        return [{"name": gate.label, "state": "passed"} for gate in table if gate.always_shown]
    # The operator writes no status for a Scheduled instance that nobody has touched.
    current = status.get("gate", {}).get("name", table[0].name if status.get("phase") == Phase.SCHEDULED else None)
    if all(gate.name != current for gate in table):
        return []
    here = "ended" if status["phase"] in FINISHED else "holding"
    return [
        {
            "name": gate.label,
            "state": here if gate.name == current else "passed" if has_passed(gate, current) else "ahead",
        }
        for gate in table
        if gate.always_shown or gate.name == current
    ]


def _ended_at(status: Json) -> str | None:
    """When its work ended. A person may pause over it, or force it, long afterwards."""
    if status.get("phase") not in AT_REST:
        return None
    ends = (node.get("finishedAt", "") for node in status.get("nodes", {}).values())
    return max(*ends, "", status.get("startedAt", "")) or None


async def _previous_runs(reader: ObjectReader, body: Json) -> list[Json]:
    """Oldest first. The status has the last few with their messages, and the history has more.

    Only the history can date a run that did not start: the status dates a revived period at its revival."""
    if (present := current_run(body)) == 1:
        return []
    runs = {
        run["run"]: run if "startedAt" in run else {**run, "finishedAt": None}
        for run in body["status"].get("previousRuns", ())
    }
    with suppress(Invalid):  # a caller who may not read the history still gets the runs in the status
        job = await load_job(reader, job_key(body))
        for logged in run_rows(job) if job else ():
            if logged["instance"] == body["metadata"]["name"] and logged["run"] < present:
                stored = runs.get(logged["run"], {})
                is_same = stored.get("startedAt") == logged["startedAt"] and stored.get("phase") == logged["phase"]
                runs[logged["run"]] = {**logged, "message": stored.get("message") if is_same else None}
    return [runs[number] for number in sorted(runs)]


def _nodes(reached: dict[str, Json], declared: list[Json]) -> list[Json]:
    after = {node["name"]: node.get("after", []) for node in declared}
    return [{"name": name, "after": after.get(name, []), **reached.get(name, {})} for name in {**after, **reached}]


def _actions(phase: str, unconfirmed: bool) -> list[str]:
    allowed = (action for action in Action if action.applies_in(phase))
    return [action.value for action in allowed if unconfirmed or action is not Action.CONFIRM]

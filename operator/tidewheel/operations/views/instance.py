"""One instance, or a period without one: its gates, nodes and runs, and what may be done to it."""

from collections.abc import Sequence

from tidewheel.api.base import Json
from tidewheel.api.instance import AT_REST, FINISHED, Phase
from tidewheel.operations.blockers import explain
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import ignored_steering, is_between_runs
from tidewheel.operations.periods import NOT_RUN, PLANNED
from tidewheel.operations.views.period_counts import state
from tidewheel.ports.requests import JOBS, Key

# In order, each with the reasons for which a run stops at it.
_GATES = {
    "Due time": (),
    "Job ready": ("JobNotReady", "InvalidSteering", "Backfill", "Rerun", "Stopping"),
    "Dependencies": ("Upstream", "UpstreamFailed", "NoUpstreamPeriod"),
    "Previous period": ("PreviousPeriod",),
    "Mode": ("DryRun", "Skipped", "ExpressionError"),
    "Confirmation": ("NotConfirmed",),
    "Objects": ("Object", "ObjectTimeout"),
    "Concurrency": ("Concurrency",),
    "Task group": ("TaskGroup",),
}
_FACTS = ("dueTime", "startedAt", "finishedAt", "mode", "decidedBy", "upstreams", "previousRuns")


async def instance(reader: ObjectReader, key: Key, connection: Sequence[str]) -> Json:
    explanation = await explain(reader, key)
    shown, body = explanation.chain[0].row, explanation.chain[0].instance
    job = await reader.find(JOBS, (key[0], shown["job"]))
    view = {**shown, "state": state(shown), "exists": body is not None, "why": explanation.as_json(connection)}
    declared = job["spec"] if job else {}
    view["declaredNodes"] = [node["name"] for node in declared.get("nodes", ())]
    if body is None:
        ended = shown["phase"] not in (PLANNED, NOT_RUN, Phase.WAITING)
        actions = ["rerun"] + ["force-success"] * (shown["phase"] not in (Phase.SUCCEEDED, "DryRun"))
        return {**view, "actions": actions if ended else []}
    spec, status = body["spec"], {} if is_between_runs(body) else body["status"]
    confirmed = spec.get("confirmed", False) and "confirmed" not in ignored_steering(body)
    return {
        **view,
        **{name: status[name] for name in _FACTS if name in status},
        "parameters": spec.get("parameters", {}),
        "confirmedBy": spec.get("confirmedBy") if confirmed else None,
        "forcedBy": status.get("steering", {}).get("forcedBy"),
        "gates": gates(shown["phase"], shown["reason"], started="revision" in status),
        "nodes": _nodes(status.get("nodes", {}), declared.get("nodes", [])),
        "actions": _actions(shown["phase"], declared.get("requireConfirmation", False) and not confirmed),
    }


def gates(phase: str, reason: str, *, started: bool) -> list[Json]:
    """Nothing for a run that was ended from outside: its status does not say how far it had come."""
    if started:
        reached = len(_GATES)
    elif phase == Phase.SCHEDULED:
        reached = 0
    elif stops := [index for index, reasons in enumerate(_GATES.values()) if reason in reasons]:
        reached = stops[0]
    else:
        return []
    here = "ended" if phase in FINISHED else "holding"
    return [
        {"name": name, "state": "passed" if index < reached else here if index == reached else "ahead"}
        for index, name in enumerate(_GATES)
    ]


def _nodes(reached: dict[str, Json], declared: list[Json]) -> list[Json]:
    after = {node["name"]: node.get("after", []) for node in declared}
    return [{"name": name, "after": after.get(name, []), **reached.get(name, {})} for name in {**after, **reached}]


def _actions(phase: str, unconfirmed: bool) -> list[str]:
    allowed = {
        "confirm": unconfirmed and phase not in (*AT_REST, Phase.RUNNING),
        "rerun": phase in AT_REST,
        "force-success": phase != Phase.SUCCEEDED,
        "cancel": phase not in FINISHED,
    }
    return [action for action, applies in allowed.items() if applies]

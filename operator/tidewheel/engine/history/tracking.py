"""Keeps each Job's JobHistory objects in step with the watch."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.engine.model.history import HistoryObject
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key


def on_history(state: State, key: Key, body: Json) -> None:
    spec, meta = body["spec"], Meta.of(body)
    if (before := state.histories.get(key)) and before.spec["job"] != spec["job"]:
        on_history_gone(state, key)
    job = state.job((key[0], spec["job"]))
    histories, marked = job.histories, labels.RESTORED in body["metadata"].get("annotations", {})
    found = state.histories[key] = histories.objects[key[1]] = HistoryObject(key, meta, spec, marked)
    for name in spec.get("previousNames", ()):
        state.renamed_to[key[0], name] = job.key
    if found.name == histories.head_name:
        histories.stored_summary = ()
        histories.restore_mark_is_handled &= marked
    if found.head_name != histories.head_name or job.history_problem or (marked and found.is_head):
        state.requeue(Stage.JOB_SPEC, job)
    job.requeue_upkeep()


def on_history_gone(state: State, key: Key) -> None:
    gone = state.histories.pop(key)
    job = state.job((key[0], gone.spec["job"]))
    histories = job.histories
    del histories.objects[gone.name]
    for name in gone.spec.get("previousNames", ()):
        if state.renamed_to.get((key[0], name)) == job.key and not any(
            each.is_head for each in histories.objects.values()
        ):
            del state.renamed_to[key[0], name]
    if gone.name == histories.head_name:
        histories.head_was_deleted = True
    elif gone.head_name == histories.head_name:
        histories.stored_summary = ()  # if it is a page in use, it is written again
    if histories.head_was_deleted or job.history_problem:
        state.requeue(Stage.JOB_SPEC, job)
    job.requeue_upkeep()

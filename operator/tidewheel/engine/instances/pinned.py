"""Finds the definition that a started run executes."""

import orjson

from tidewheel.api.job import JobSpec
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.definition import Definition, define
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import REVISIONS, Priority, Request, Response, Verb


def pinned_definition(state: State, instance: Instance, active: ActiveRun) -> Definition | None:
    """None if its ControllerRevision is lost, or is being read because the watch has not delivered it."""
    job, revision = instance.job, active.status["revision"]
    if active.definition is None and job.compiled and revision == job.revisions.desired:
        active.definition = job.compiled.definition
    known = state.revisions.get((job.key[0], revision)) or job.revisions.deleted.get(revision)
    if active.definition is None and known:
        active.definition = define(JobSpec.model_validate(orjson.loads(known.data)))
    if active.definition or active.definition_lost:
        return active.definition

    def on_response(response: Response) -> None:
        if active.status.get("revision") == revision:
            active.definition_lost = response.code == 404
        instance.wake()

    read = Request(Verb.GET, REVISIONS, (job.key[0], revision), on_response=on_response)
    state.queue_write(
        (instance, REVISIONS), Priority.START, lambda: None if active.definition or instance.is_gone else read
    )
    return None

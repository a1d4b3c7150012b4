"""The API's writes. Each reads the current object and goes to the API server, whose RBAC decides."""

from aiohttp import web
from pydantic import Field, TypeAdapter

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid, Json, Model
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import Action
from tidewheel.console.pages import key_in
from tidewheel.operations import backfills, steering
from tidewheel.operations.steering import RunOptions
from tidewheel.operations.watch_cache import WatchCache
from tidewheel.ports.requests import BACKFILLS

_OBJECT = TypeAdapter(Json)


class _ActionBody(Model):
    run: int | None = None  # the run that the page showed
    note: str | None = None
    downstream: bool = False
    from_node: str | None = None
    skip_nodes: list[str] = Field(default_factory=list)
    ignore_dependencies: bool = False
    parameters: dict[str, str] = Field(default_factory=dict)

    @property
    def options(self) -> RunOptions:
        return RunOptions(self.parameters, self.skip_nodes, self.from_node, self.ignore_dependencies)


class Actions:
    def __init__(self, cache: WatchCache) -> None:
        self._cache = cache
        self._cluster = cache.cluster

    async def on_instance(self, request: web.Request) -> Json:
        key, body, cluster = key_in(request), _ActionBody.model_validate_json(await request.read()), self._cluster
        match request.match_info["action"]:
            case Action.CONFIRM:
                await steering.confirm(cluster, key, body.run, note=body.note)
            case Action.CANCEL:
                await steering.cancel(cluster, key, body.run, note=body.note)
            case Action.FORCE_SUCCESS:
                await steering.force_success(cluster, key, body.run, note=body.note)
            case Action.RERUN if body.downstream:
                ((namespace, spec),) = await backfills.downstream_reruns(cluster, [key], body.options, body.note)
                return {"backfill": (await backfills.create(cluster, namespace, spec))["metadata"]["name"]}
            case Action.RERUN:
                await steering.rerun(cluster, key, body.options, body.run, note=body.note)
            case other:
                raise _no_action(other)
        return {}

    async def on_job(self, request: web.Request) -> Json:
        match action := request.match_info["action"]:
            case "run":
                body = _ActionBody.model_validate_json(await request.read())
                started = await steering.start(self._cluster, key_in(request), body.options)
                return {"instance": started["metadata"]["name"]}
            case "suspend" | "resume":
                await steering.set_suspended(self._cluster, key_in(request), action == "suspend")
                return {}
        raise _no_action(action)

    async def on_backfill(self, request: web.Request) -> Json:
        patches = {"suspend": {"suspend": True}, "resume": {"suspend": False}, "cancel": {"cancel": True}}
        if (action := request.match_info["action"]) not in patches:
            raise _no_action(action)
        await self._cluster.patch(BACKFILLS, key_in(request), patches[action])
        return {}

    async def preview_backfill(self, request: web.Request) -> Json:
        return await backfills.preview(self._cache, request.match_info["namespace"], await _spec(request))

    async def create_backfill(self, request: web.Request) -> Json:
        created = await backfills.create(self._cluster, request.match_info["namespace"], await _spec(request))
        return {"backfill": created["metadata"]["name"]}


async def _spec(request: web.Request) -> BackfillSpec:
    return backfills.parse_spec(_OBJECT.validate_json(await request.read()))


def _no_action(action: str) -> Invalid:
    return Invalid(Reason.NOT_FOUND, f"there is no action {action}")

"""The API's writes. Each reads the current object and goes to the API server, whose RBAC decides.

With `?preview` a request changes nothing, and gives what it would do and the token that `?expect` then takes.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web
from pydantic import Field, TypeAdapter

from tidewheel.api.base import Invalid, Json, Model
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import Action
from tidewheel.console.pages import key_in
from tidewheel.operations import backfills
from tidewheel.operations.proposals import Expectation, Proposal, carry_out
from tidewheel.operations.steering import RunOptions, Steering, checked_run, propose_run
from tidewheel.operations.switches import propose_switch
from tidewheel.operations.watch_cache import WatchCache
from tidewheel.ports.requests import BACKFILLS, INSTANCES, JOBS, Key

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
        key, body = key_in(request), _ActionBody.model_validate_json(await request.read())
        action = Action(_action_in(request, *Action))
        if action is Action.RERUN and body.downstream:
            return await self._answer(request, partial(self._propose_downstream, key, body))
        steering = Steering(action, body.options if action is Action.RERUN else RunOptions(), body.note, body.run)
        answer = await self._answer(request, lambda _: steering.propose(self._cluster, key))
        if action is Action.RERUN and "preview" in request.query:
            with suppress(Invalid):
                answer["allowsDownstream"] = bool(await backfills.downstream_reruns(self._cluster, [key], RunOptions()))
        return answer

    async def _propose_downstream(self, key: Key, body: _ActionBody, expectation: Expectation) -> Proposal:
        ((namespace, spec),) = await backfills.downstream_reruns(self._cluster, [key], body.options, body.note)
        proposal = await backfills.propose(self._cluster, namespace, spec, expectation)
        if proposal.write and (instance := await self._cluster.find(INSTANCES, key)):
            checked_run(instance, body.run)
        return proposal

    async def on_job(self, request: web.Request) -> Json:
        key, action = key_in(request), _action_in(request, "run", "suspend", "resume")
        if action != "run":
            return await self._answer(request, lambda _: propose_switch(self._cluster, JOBS, key, action))
        options = _ActionBody.model_validate_json(await request.read()).options
        return await self._answer(request, partial(propose_run, self._cluster, key, options=options))

    async def on_backfill(self, request: web.Request) -> Json:
        action = _action_in(request, "suspend", "resume", "cancel")
        return await self._answer(request, lambda _: propose_switch(self._cluster, BACKFILLS, key_in(request), action))

    async def create_backfill(self, request: web.Request) -> Json:
        spec = backfills.parse_spec(_OBJECT.validate_json(await request.read()))
        # A preview follows each keystroke, and reads every Job of the namespace.
        reader = self._cache if "preview" in request.query else self._cluster
        namespace = request.match_info["namespace"]
        return await self._answer(request, partial(backfills.propose, self._cluster, namespace, spec, reader=reader))

    async def _answer(self, request: web.Request, propose: Callable[[Expectation], Awaitable[Proposal]]) -> Json:
        expectation = await Expectation.of(self._cluster, request.query.get("expect"))
        if "preview" in request.query:
            proposal = await propose(expectation)
            return {**proposal.shown, "expect": expectation.having_seen([proposal]).token}
        proposal, body = await carry_out(partial(propose, expectation), expectation)
        return {"name": body["metadata"]["name"], "unneeded": proposal.shown.get("unneeded")}


def _action_in(request: web.Request, *known: str) -> str:
    if (action := request.match_info["action"]) not in known:
        raise Invalid(Reason.NOT_FOUND, f"there is no action {action}")
    return action

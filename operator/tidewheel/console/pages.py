"""The API's reads: one for each page."""

from collections.abc import Sequence

from aiohttp import web
from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.console.warnings import Warnings
from tidewheel.operations.attention import attention
from tidewheel.operations.views.backfills import BackfillsQuery, backfills
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.operations.views.graph import GraphQuery, graph
from tidewheel.operations.views.grid import GridQuery, grid
from tidewheel.operations.views.instance import instance
from tidewheel.operations.views.month import MonthQuery, month
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.queues import QueuesQuery, queues
from tidewheel.operations.warnings import with_warnings
from tidewheel.operations.watch_cache import WatchCache
from tidewheel.ports.requests import Key

_ITEMS_A_PAGE = 100


class _AttentionQuery(BaseModel):
    problem: str = ""
    page: int = Field(0, ge=0)


def key_in(request: web.Request) -> Key:
    return request.match_info["namespace"], request.match_info["name"]


class Pages:
    def __init__(self, cache: WatchCache, warnings: Warnings, connection: Sequence[str]) -> None:
        self._warnings = warnings
        self._cache = cache
        self._namespace = cache.namespace
        self._connection = connection

    async def attention(self, request: web.Request) -> Json:
        query = _AttentionQuery.model_validate(dict(request.query))
        warnings, now = await self._warnings.current(), await self._cache.cluster.now()
        found = with_warnings(await attention(self._cache, self._namespace, None, self._connection, now), warnings)
        items = [
            item
            for item in found["items"]
            if query.problem in ("", item["problem"]) or (query.problem == "Late" and item["late"])
        ]
        shown, pager = page_of(items, query.page, _ITEMS_A_PAGE)
        blocking = await read_blocking(self._cache, self._namespace)
        return {**found, "items": [{**item, "blocks": blocking.held_by(item)} for item in shown], **pager}

    async def grid(self, request: web.Request) -> Json:
        return await grid(self._cache, self._namespace, GridQuery.model_validate(dict(request.query)))

    async def graph(self, request: web.Request) -> Json:
        return await graph(self._cache, self._namespace, GraphQuery.model_validate(dict(request.query)))

    async def queues(self, request: web.Request) -> Json:
        return await queues(self._cache, self._namespace, QueuesQuery.model_validate(dict(request.query)))

    async def backfills(self, request: web.Request) -> Json:
        return await backfills(self._cache, self._namespace, BackfillsQuery.model_validate(dict(request.query)))

    async def job(self, request: web.Request) -> Json:
        query = MonthQuery.model_validate(dict(request.query))
        return await month(self._cache, self._namespace, key_in(request), query)

    async def instance(self, request: web.Request) -> Json:
        return await instance(self._cache, self._namespace, key_in(request), self._connection)

"""Reads Jobs, and what they refer to, from a cluster with the caller's own credentials."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.engine import Job, load_objects
from tidewheel.kube.client import ApiError, Client, connect
from tidewheel.ports.requests import CALENDARS, INSTANCES, JOBS, Key, Request, Resource, Verb, key_of

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cluster:
    kubeconfig: Path | None
    context: str | None
    namespace: str | None  # None for the context's, and empty for all

    def use(self, work: Callable[[Client, str], Awaitable[Result]]) -> Result:
        async def connected() -> Result:
            async with connect(self.kubeconfig, self.context) as client:
                return await work(client, client.credentials.namespace if self.namespace is None else self.namespace)

        return asyncio.run(connected())

    def job(self, name: str) -> Job:
        """With its upstreams, and the instances of all of them."""

        async def read(client: Client, namespace: str) -> Job:
            body = await client.must(Request(Verb.GET, JOBS, (namespace, name)))
            jobs = {**await _existing(client, JOBS, _upstream_keys(body)), key_of(body): body}
            bodies = list(jobs.values())
            for space in {space for space, _ in jobs}:
                bodies += await listed(client, CALENDARS, space)
            names = ",".join(job for space, job in jobs if space == namespace)
            bodies += await listed(client, INSTANCES, namespace, f"{labels.JOB} in ({names})")
            return load_objects(bodies, time.time(), index_instances=True).job((namespace, name))

        return self.use(read)

    def jobs(self) -> tuple[list[Json], str]:
        """With the namespace that was read."""

        async def read(client: Client, namespace: str) -> tuple[list[Json], str]:
            return await listed(client, JOBS, namespace), namespace

        return self.use(read)

    def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        """Those of these objects that exist."""
        return self.use(lambda client, _namespace: _existing(client, resource, keys))


async def _existing(client: Client, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
    found = {}
    for key in keys:
        answer = await client.send(Request(Verb.GET, resource, key))
        if answer.ok:
            found[key] = answer.body
        elif answer.code != 404:
            raise ApiError(answer)
    return found


async def listed(client: Client, resource: Resource, namespace: str, selector: str | None = None) -> list[Json]:
    pages = client.pages(resource, namespace, {"labelSelector": selector} if selector else None)
    return [body async for page in pages for body in page]


def _upstream_keys(body: Json) -> set[Key]:
    namespace = body["metadata"]["namespace"]
    return {(each.get("namespace", namespace), each["job"]) for each in body["spec"].get("dependencies", ())}

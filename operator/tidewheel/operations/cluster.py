"""Reads and writes objects on the API server, with the caller's credentials."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Protocol, TypeVar

import aiohttp
import orjson

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import internal_error
from tidewheel.kube.client import ApiError, Client, path_of
from tidewheel.operations.object_fields import phase_of
from tidewheel.ports.requests import (
    HISTORIES,
    INSTANCES,
    Key,
    Request,
    Resource,
    Response,
    Verb,
    creation,
    encode,
    key_of,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

_SELF_REVIEWS = Resource("authentication.k8s.io/v1", "selfsubjectreviews", "SelfSubjectReview")
_ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
MAX_CONCURRENT = 16
_MAX_NAMES_IN_SELECTOR = 100  # it goes into a URL


class ObjectReader(Protocol):
    """Where objects are read from: the API server, or a copy of what it holds."""

    async def find(self, resource: Resource, key: Key) -> Json | None: ...

    async def list_objects(self, resource: Resource, namespace: str) -> list[Json]: ...

    async def instances_of(self, job: Key) -> list[Json]: ...

    async def histories_of(self, jobs: Collection[Key]) -> list[Json]: ...


def checked_name(name: str) -> str:
    """A name goes into URL paths and selectors, so it must not contain their syntax."""
    if not _NAME.fullmatch(name):
        raise Invalid("InvalidName", f"{name!r} is not a name: those have lower-case letters, digits, '-' and '.'")
    return name


def not_found(resource: Resource, key: Key) -> Invalid:
    return Invalid(Reason.NOT_FOUND, f"there is no {resource.kind} {key[1]} in namespace {key[0]}")


async def require(reader: ObjectReader, resource: Resource, key: Key) -> Json:
    if (body := await reader.find(resource, key)) is None:
        raise not_found(resource, key)
    return body


async def list_if_readable(reader: ObjectReader, resource: Resource, namespace: str) -> list[Json]:
    """For a report that gives the rest, and has a warning for each kind that it could not read."""
    with suppress(Invalid):
        return await reader.list_objects(resource, namespace)
    return []


async def map_concurrently(
    items: Iterable[Item], work: Callable[[Item], Awaitable[Result]], max_concurrent: int = MAX_CONCURRENT
) -> list[Result | Invalid]:
    """Runs `work` on each item. An error is returned in place of its result, so that it does not stop the others."""
    semaphore = asyncio.Semaphore(max_concurrent)

    async def one(item: Item) -> Result | Invalid:
        async with semaphore:
            try:
                return await work(item)
            except Invalid as error:
                return error

    return await asyncio.gather(*map(one, items))


class Cluster:
    """An empty namespace means all of them. In a dry run the API server validates each write, and stores none."""

    def __init__(self, client: Client, *, dry_run: bool = False) -> None:
        self.client = client
        self.dry_run = dry_run
        self._write_query = {"fieldManager": "tidewheel-cli", **({"dryRun": "All"} if dry_run else {})}
        self._user: str | None = None
        self._has_asked_the_time = False

    async def find(self, resource: Resource, key: Key) -> Json | None:
        response = await self.client.send(Request(Verb.GET, resource, (checked_name(key[0]), checked_name(key[1]))))
        return None if _is_missing_object(response) else _body(resource, response)

    async def get(self, resource: Resource, key: Key) -> Json:
        """Raises the API server's own error if there is no such object."""
        response = await self.client.send(Request(Verb.GET, resource, (checked_name(key[0]), checked_name(key[1]))))
        return _body(resource, response)

    async def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        """Those of these objects that exist. The keys may come from a pod template, where a name can be any text."""
        valid = (key for key in dict.fromkeys(keys) if all(map(_NAME.fullmatch, key)))
        return {key: body for key in valid if (body := await self.find(resource, key))}

    async def list_objects(
        self, resource: Resource, namespace: str, query: dict[str, str] | None = None, *, only_metadata: bool = False
    ) -> list[Json]:
        pages = self.client.pages(resource, namespace and checked_name(namespace), query, only_metadata=only_metadata)
        try:
            return [body async for page in pages for body in page]
        except ApiError as error:
            raise explain_missing_crds(resource, error) from None

    async def instances_of(self, job: Key) -> list[Json]:
        found = await self._instances(job[0], [f"spec.job={checked_name(job[1])}"])
        return [body for body in found if body["spec"]["job"] == job[1]]

    async def histories_of(self, jobs: Collection[Key]) -> list[Json]:
        return await self.list_of_jobs(HISTORIES, jobs)

    async def list_of_jobs(self, resource: Resource, jobs: Collection[Key]) -> list[Json]:
        """The objects that are labelled as these Jobs', with one list request for each namespace."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for namespace, name in jobs:
            names[namespace].add(checked_name(name))
        lists = await asyncio.gather(*(self._labelled(resource, *each) for each in names.items()))
        return [body for found in lists for body in found]

    async def _labelled(self, resource: Resource, namespace: str, jobs: set[str]) -> list[Json]:
        selector = {"labelSelector": f"{labels.JOB} in ({','.join(sorted(jobs))})"}
        found = await self.list_objects(resource, namespace, selector if len(jobs) <= _MAX_NAMES_IN_SELECTOR else None)
        return [body for body in found if body["spec"]["job"] in jobs]

    async def instances_in(self, namespace: str, phases: Collection[str]) -> list[Json]:
        found = await self._instances(namespace, [f"status.phase!={phase}" for phase in Phase if phase not in phases])
        return [body for body in found if body["status"]["phase"] in phases]

    async def unsucceeded_instances(self, namespace: str) -> list[Json]:
        """With the succeeded ones that the operator keeps failing on, or has yet to rerun."""
        fields = f"status.phase!={Phase.SUCCEEDED}", "status.internalError=true", "spec.rerun=true", "spec.run!=1"
        found = await self._instances(namespace, *([field] for field in fields))
        return [body for body in found if phase_of(body) != Phase.SUCCEEDED or internal_error(body["status"])]

    async def _instances(self, namespace: str, *selectors: list[str]) -> list[Json]:
        """Those that any of the selectors takes, and maybe more: Kubernetes 1.30 cannot select them by field."""
        queries = ({"fieldSelector": ",".join(fields)} for fields in selectors)
        try:
            lists = await asyncio.gather(*(self.list_objects(INSTANCES, namespace, query) for query in queries))
            return list({key_of(body): body for found in lists for body in found}.values())
        except ApiError as error:
            if error.code != 400:
                raise
        return await self.list_objects(INSTANCES, namespace)

    async def create(self, resource: Resource, body: Json) -> Json:
        checked_name(body["metadata"]["namespace"])
        request = creation(resource, body)
        request.query = self._write_query
        return _body(resource, await self.client.send(request))

    async def patch(self, resource: Resource, key: Key, spec: Json, version: str | None = None) -> Json:
        """With a `version`, the API server refuses it if the object has changed since."""
        patch = {"spec": spec, **({"metadata": {"resourceVersion": version}} if version else {})}
        key = checked_name(key[0]), checked_name(key[1])
        response = await self.client.send(Request(Verb.MERGE, resource, key, encode(patch), self._write_query))
        if response.code == 404:
            raise not_found(resource, key)
        return _body(resource, response)

    async def user(self) -> str:
        if self._user is None:
            review = await self.client.must(creation(_SELF_REVIEWS, {"metadata": {"namespace": "", "name": ""}}))
            self._user = review["status"]["userInfo"]["username"]
        return self._user

    async def may(self, verb: str, resource: Resource, namespace: str) -> bool:
        group = resource.api_version.rpartition("/")[0]
        asked = {"verb": verb, "group": group, "resource": resource.plural, "namespace": namespace}
        review = {"metadata": {"namespace": "", "name": ""}, "spec": {"resourceAttributes": asked}}
        return bool((await self.client.must(creation(_ACCESS_REVIEWS, review)))["status"]["allowed"])

    async def document(self, path: str) -> Json:
        """What the API server has at a path that names no object."""
        response = await self.client.get_path(path)
        if not response.ok:
            raise ApiError(response)
        return response.body

    async def now(self) -> float:
        """By the API server's clock, since a laptop's may be further off than a Lease lasts."""
        if not self._has_asked_the_time:
            await self.client.get_path("/version")  # any response sets the client's clock
            self._has_asked_the_time = True
        return self.client.clock.now()

    @asynccontextmanager
    async def stream(
        self, resource: Resource, key: Key, part: str, query: dict[str, str]
    ) -> AsyncIterator[aiohttp.StreamReader]:
        """Streams a long response, such as a log, with no time limit."""
        url = self.client.url(path_of(resource, key) + part, query)
        try:
            async with self.client.session.get(url, timeout=aiohttp.ClientTimeout(None, sock_connect=30)) as response:
                if not response.ok:
                    data = await response.read()
                    body = orjson.loads(data) if response.content_type == "application/json" else {}
                    raise ApiError(Response(response.status, body))
                yield response.content
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(
                Response(0, {"message": f"no answer from {url.origin()}: {str(error) or 'timed out'}"})
            ) from None


def _is_missing_object(response: Response) -> bool:
    """A 404 that names no object means that the API server does not know the kind."""
    return response.code == 404 and bool(response.body.get("details", {}).get("name"))


def _body(resource: Resource, response: Response) -> Json:
    if response.ok:
        return response.body
    error = ApiError(response)
    raise error if _is_missing_object(response) else explain_missing_crds(resource, error)


def explain_missing_crds(resource: Resource, error: ApiError) -> Invalid:
    if error.code == 404 and resource.api_version == labels.API_VERSION and "namespaces" not in error.message:
        fix = "tidewheel crds | kubectl apply --server-side -f -"
        return Invalid("NoCRDs", f"this cluster lacks Tidewheel's CRDs; check the context, or run: {fix}")
    return error

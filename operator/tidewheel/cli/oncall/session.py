"""Connecting as the caller, and resolving a verb's names or selector to objects."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

from tidewheel.api.base import Invalid
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.values import Duration, parse_duration
from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.output import print_stderr
from tidewheel.kube.client import connect
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.label_selectors import select_instances, select_jobs
from tidewheel.operations.object_fields import key_of
from tidewheel.ports.requests import OUR_RESOURCES, Key

Result = TypeVar("Result")

_COMPLETION_SECONDS = 5


@dataclass(frozen=True)
class Session:
    cluster: Cluster
    namespace: str  # empty for all of them
    flags: ClusterFlags

    def key(self, name: str) -> Key:
        """Takes `ji/NAME` too, as `kubectl get -o name` prints it."""
        kind, _, bare = name.rpartition("/")
        ours = kind.partition(".")[0] in ("ji", "jobinstance", "jobinstances", "twjob", "twjobs", "job", "jobs")
        return self.namespace, bare if ours else name

    def display_name(self, key: Key) -> str:
        return key[1] if key[0] == self.namespace else "/".join(key)


def run(flags: ClusterFlags, work: Callable[[Session], Awaitable[Result]], *, dry_run: bool = False) -> Result:
    async def connected() -> Result:
        async with connect(flags.kubeconfig, flags.context, "tidewheel-cli") as client:
            namespace = "" if flags.all_namespaces else flags.namespace or client.credentials.namespace
            return await work(Session(Cluster(client, dry_run=dry_run), namespace, flags))

    return asyncio.run(connected())


@dataclass(frozen=True)
class Targets:
    """The objects that a verb acts on, given by name or by selector."""

    names: list[str] | None
    selector: str | None
    phases: list[str] | None = None

    def check(self, flags: ClusterFlags) -> None:
        if bool(self.names) == bool(self.selector):
            raise typer.BadParameter("give either names or a selector (-l)")
        if self.names and (flags.all_namespaces or self.phases):
            raise typer.BadParameter("-A and --phase go with a selector (-l), not with names")
        for phase in self.phases or ():
            if phase not in list(Phase):
                raise typer.BadParameter(f"{phase!r} is not one of {', '.join(Phase)}", param_hint="--phase")

    async def instances(self, session: Session, default_phases: Collection[str]) -> list[Key]:
        if not self.selector:
            return list(dict.fromkeys(map(session.key, self.names or ())))
        phases = self.phases or [phase for phase in Phase if phase in default_phases]
        found = await select_instances(session.cluster, session.namespace, self.selector, phases)
        if not found:
            print_stderr(f"no instance that matches {self.selector} is {' or '.join(phases)}")
        return sorted(map(key_of, found))

    async def jobs(self, session: Session) -> list[Key]:
        if not self.selector:
            return list(dict.fromkeys(map(session.key, self.names or ())))
        if not (found := await select_jobs(session.cluster, session.namespace, self.selector)):
            raise Invalid(Reason.NOT_FOUND, f"no Job matches {self.selector}")
        return sorted(map(key_of, found))


def time_limit(timeout: str | None, wait: bool) -> int | None:
    if timeout is None:
        return None
    if not wait:
        raise typer.BadParameter("it limits waiting, so it needs --wait", param_hint="--timeout")
    try:
        return parse_duration(TypeAdapter(Duration).validate_python(timeout))
    except ValidationError:
        raise typer.BadParameter(f"write 90s, 15m or 1h30m, not {timeout!r}", param_hint="--timeout") from None


@asynccontextmanager
async def time_limited(limit: int | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(limit):
            yield
    except TimeoutError:
        raise Invalid(Reason.TIMEOUT, f"stopped waiting after {limit}s; the work goes on") from None


def names_for_completion(flags: ClusterFlags, plural: str) -> list[str]:
    resource = next(resource for resource in OUR_RESOURCES if resource.plural == plural)

    async def names(session: Session) -> list[str]:
        async with time_limited(_COMPLETION_SECONDS):
            found = await session.cluster.list_objects(resource, session.namespace, only_metadata=True)
        return [key_of(body)[1] for body in found]

    try:
        return run(flags, names)
    except Invalid:
        return []  # an error would land in the middle of the command line

"""The verbs that change instances and Jobs: they patch each target, print the result, and wait if asked."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.cli.oncall import backfill_steps
from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.oncall.session import Session, Targets, run, time_limit, time_limited
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, printable
from tidewheel.operations import backfills, steering
from tidewheel.operations.cluster import MAX_CONCURRENT, Cluster, map_concurrently
from tidewheel.operations.object_fields import instance_row, key_of
from tidewheel.operations.polling import wait_for_end_of_run
from tidewheel.operations.steering import RunOptions, SteeringResult
from tidewheel.ports.requests import Key

Result = TypeVar("Result")

_FAILED_OR_PAUSED = (Phase.FAILED, Phase.PAUSED)


class _Act(Protocol):
    def __call__(self, cluster: Cluster, key: Key, *, note: str | None) -> Awaitable[SteeringResult]: ...


@dataclass(frozen=True)
class SteeringVerb:
    done: str
    act: _Act
    default_phases: Collection[str]  # the phases that a selector takes by default
    goal: Phase = Phase.SUCCEEDED


CONFIRM = SteeringVerb("confirmed", steering.confirm, [Phase.WAITING_CONFIRMATION])
CANCEL = SteeringVerb("canceled", steering.cancel, set(Phase) - FINISHED - {Phase.SCHEDULED}, Phase.CANCELED)
FORCE = SteeringVerb("forced to succeed", steering.force_success, _FAILED_OR_PAUSED)


@dataclass(frozen=True)
class Invocation:
    """The arguments that all of these verbs take."""

    flags: ClusterFlags
    targets: Targets
    output: Format | None
    dry_run: bool
    wait: bool = False
    timeout: str | None = None
    note: str | None = None

    def execute(self, work: Callable[[Session], Awaitable[bool]]) -> None:
        self.targets.check(self.flags)
        steering.checked_note(self.note)
        limit = time_limit(self.timeout, self.wait)

        async def limited(session: Session) -> bool:
            async with time_limited(limit):
                return await work(session)

        if not run(self.flags, limited, dry_run=self.dry_run):
            raise typer.Exit(1)

    def print_line(self, text: str) -> None:
        if not self.output:
            print(printable(text + (" (dry run)" if self.dry_run else "")), flush=True)

    def print_rows(self, rows: list[Json]) -> None:
        if self.output:
            print_data(rows, self.output)


async def _for_each(
    keys: Sequence[Key], work: Callable[[Key], Awaitable[Result]], max_concurrent: int = MAX_CONCURRENT
) -> tuple[list[Result], bool]:
    results = await map_concurrently(keys, work, max_concurrent)
    for result in results:
        if isinstance(result, Invalid):
            print_stderr(f"error: {result.message}")
    done = [result for result in results if not isinstance(result, Invalid)]
    return done, len(done) == len(keys)


def steer(invocation: Invocation, verb: SteeringVerb) -> None:
    async def one(session: Session, key: Key) -> Json:
        result = await verb.act(session.cluster, key, note=invocation.note)
        invocation.print_line(f"{session.display_name(key)} {verb.done if result.changed else 'needs no change'}")
        return result.instance

    async def work(session: Session) -> bool:
        done, all_ok = await _for_each(
            await invocation.targets.instances(session, verb.default_phases), partial(one, session)
        )
        return await _wait_and_report(invocation, session, done, verb.goal) and all_ok

    invocation.execute(work)


async def _wait_and_report(invocation: Invocation, session: Session, instances: list[Json], goal: Phase) -> bool:
    if invocation.dry_run or not invocation.wait:
        invocation.print_rows(list(map(instance_row, instances)))
        return True
    bodies, last_printed = {key_of(body): body for body in instances}, dict[Key, str]()

    def state(body: Json) -> str:
        return f"{session.display_name(key_of(body))} is {body['status']['phase']}: {body['status'].get('message', '')}"

    def progress(body: Json) -> None:
        if last_printed.get(key_of(body)) != state(body):
            last_printed[key_of(body)] = state(body)
            print_stderr(state(body))

    async def one(key: Key) -> Json:
        ended = await wait_for_end_of_run(session.cluster, bodies[key], progress)
        invocation.print_line(state(ended))
        return instance_row(ended)

    rows, all_ok = await _for_each(list(bodies), one, len(bodies))  # all at once, or one could be pruned unseen
    invocation.print_rows(rows)
    return all_ok and all(shown["phase"] == goal for shown in rows)


def rerun(invocation: Invocation, options: RunOptions, downstream: bool) -> None:
    if not downstream:
        steer(invocation, SteeringVerb("rerun", partial(steering.rerun, options=options), _FAILED_OR_PAUSED))
        return

    async def work(session: Session) -> bool:
        keys, cluster = await invocation.targets.instances(session, [Phase.FAILED]), session.cluster
        specs = await backfills.downstream_reruns(cluster, keys, options, invocation.note)
        previews = [await backfills.preview(cluster, namespace, spec) for namespace, spec in specs]
        for preview in () if invocation.output else previews:
            backfill_steps.print_preview(preview)
        if invocation.dry_run:
            invocation.print_rows(previews)
            return True
        created = [await backfills.create(cluster, namespace, spec) for namespace, spec in specs]
        for body in created:
            invocation.print_line(f"Backfill {session.display_name(key_of(body))} created")
        if not invocation.wait:
            invocation.print_rows(list(map(backfills.progress, created)))
            return True
        ends = [await backfill_steps.follow(session, key_of(body), invocation.output) for body in created]
        invocation.print_rows(ends)
        return all(map(backfill_steps.has_succeeded, ends))

    invocation.execute(work)


def start(invocation: Invocation, options: RunOptions, plan_time: str | None) -> None:
    async def one(session: Session, key: Key) -> Json:
        created = await steering.start(session.cluster, key, options, plan_time)
        invocation.print_line(f"{session.display_name(key_of(created))} created")
        return created

    async def work(session: Session) -> bool:
        created, all_ok = await _for_each(await invocation.targets.jobs(session), partial(one, session))
        return await _wait_and_report(invocation, session, created, Phase.SUCCEEDED) and all_ok

    invocation.execute(work)


def set_suspended(invocation: Invocation, suspended: bool) -> None:
    async def one(session: Session, key: Key) -> Json:
        changed = await steering.set_suspended(session.cluster, key, suspended)
        done = "needs no change" if not changed else "suspended" if suspended else "resumed"
        invocation.print_line(f"{session.display_name(key)} {done}")
        return {"namespace": key[0], "name": key[1], "suspended": suspended, "changed": changed}

    async def work(session: Session) -> bool:
        rows, all_ok = await _for_each(await invocation.targets.jobs(session), partial(one, session))
        invocation.print_rows(rows)
        return all_ok

    invocation.execute(work)

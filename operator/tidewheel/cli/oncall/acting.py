"""The verbs that change instances and Jobs: act on each, tell of each, and wait if asked."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.cli.oncall import backfilling as following
from tidewheel.cli.oncall.arguments import Where
from tidewheel.cli.oncall.session import Choice, Session, run, time_limit, within
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, printable, remark
from tidewheel.operations import backfilling, steering
from tidewheel.operations.cluster import AT_ONCE, Cluster, each
from tidewheel.operations.reading import key_of, row
from tidewheel.operations.steering import RunOptions, Steered
from tidewheel.operations.waiting import end_of_run
from tidewheel.ports.requests import Key

Result = TypeVar("Result")

_BROKEN = (Phase.FAILED, Phase.PAUSED)


@dataclass(frozen=True)
class Action:
    done: str
    act: Callable[[Cluster, Key], Awaitable[Steered]]
    selects: Collection[str]  # the phases that a selector takes by default
    goal: Phase = Phase.SUCCEEDED


CONFIRM = Action("confirmed", steering.confirm, [Phase.WAITING_CONFIRMATION])
CANCEL = Action("canceled", steering.cancel, set(Phase) - FINISHED - {Phase.SCHEDULED}, Phase.CANCELED)
FORCE = Action("forced to succeed", steering.force_success, _BROKEN)


@dataclass(frozen=True)
class Order:
    """What the command line asked for."""

    where: Where
    choice: Choice
    output: Format | None
    dry_run: bool
    wait: bool = False
    timeout: str | None = None

    def carry_out(self, work: Callable[[Session], Awaitable[bool]]) -> None:
        self.choice.check(self.where)
        limit = time_limit(self.timeout, self.wait)

        async def limited(session: Session) -> bool:
            async with within(limit):
                return await work(session)

        if not run(self.where, limited, dry_run=self.dry_run):
            raise typer.Exit(1)

    def tell(self, text: str) -> None:
        if not self.output:
            print(printable(text + (" (dry run)" if self.dry_run else "")), flush=True)

    def report(self, rows: list[Json]) -> None:
        if self.output:
            print_data(rows, self.output)


async def _for_each(
    keys: Sequence[Key], work: Callable[[Key], Awaitable[Result]], at_once: int = AT_ONCE
) -> tuple[list[Result], bool]:
    results = await each(keys, work, at_once)
    for result in results:
        if isinstance(result, Invalid):
            remark(f"error: {result.message}")
    done = [result for result in results if not isinstance(result, Invalid)]
    return done, len(done) == len(keys)


def steer(order: Order, action: Action) -> None:
    async def one(session: Session, key: Key) -> Json:
        steered = await action.act(session.cluster, key)
        order.tell(f"{session.shown(key)} {action.done if steered.changed else 'needs no change'}")
        return steered.instance

    async def work(session: Session) -> bool:
        done, whole = await _for_each(await order.choice.instances(session, action.selects), partial(one, session))
        return await _finish(order, session, done, action.goal) and whole

    order.carry_out(work)


async def _finish(order: Order, session: Session, instances: list[Json], goal: Phase) -> bool:
    if order.dry_run or not order.wait:
        order.report(list(map(row, instances)))
        return True
    bodies, told = {key_of(body): body for body in instances}, dict[Key, str]()

    def state(body: Json) -> str:
        return f"{session.shown(key_of(body))} is {body['status']['phase']}: {body['status'].get('message', '')}"

    def progress(body: Json) -> None:
        if told.get(key_of(body)) != state(body):
            told[key_of(body)] = state(body)
            remark(state(body))

    async def one(key: Key) -> Json:
        ended = await end_of_run(session.cluster, bodies[key], progress)
        order.tell(state(ended))
        return row(ended)

    rows, whole = await _for_each(list(bodies), one, len(bodies))  # all at once, or one could be pruned unseen
    order.report(rows)
    return whole and all(shown["phase"] == goal for shown in rows)


def rerun(order: Order, options: RunOptions, downstream: bool) -> None:
    if not downstream:
        steer(order, Action("rerun", lambda cluster, key: steering.rerun(cluster, key, options), _BROKEN))
        return

    async def work(session: Session) -> bool:
        keys, cluster = await order.choice.instances(session, [Phase.FAILED]), session.cluster
        specs = await backfilling.with_downstream(cluster, keys, options)
        previews = [await backfilling.preview(cluster, namespace, spec) for namespace, spec in specs]
        for preview in () if order.output else previews:
            following.print_preview(preview)
        if order.dry_run:
            order.report(previews)
            return True
        created = [await backfilling.create(cluster, namespace, spec) for namespace, spec in specs]
        for body in created:
            order.tell(f"Backfill {session.shown(key_of(body))} created")
        if not order.wait:
            order.report(list(map(backfilling.progress, created)))
            return True
        ends = [await following.follow(session, key_of(body), order.output) for body in created]
        order.report(ends)
        return all(map(following.went_well, ends))

    order.carry_out(work)


def start(order: Order, options: RunOptions, plan_time: str | None) -> None:
    async def one(session: Session, key: Key) -> Json:
        created = await steering.start(session.cluster, key, options, plan_time)
        order.tell(f"{session.shown(key_of(created))} created")
        return created

    async def work(session: Session) -> bool:
        created, whole = await _for_each(await order.choice.jobs(session), partial(one, session))
        return await _finish(order, session, created, Phase.SUCCEEDED) and whole

    order.carry_out(work)


def set_suspended(order: Order, suspended: bool) -> None:
    async def one(session: Session, key: Key) -> Json:
        changed = await steering.set_suspended(session.cluster, key, suspended)
        done = "needs no change" if not changed else "suspended" if suspended else "resumed"
        order.tell(f"{session.shown(key)} {done}")
        return {"namespace": key[0], "name": key[1], "suspended": suspended, "changed": changed}

    async def work(session: Session) -> bool:
        rows, whole = await _for_each(await order.choice.jobs(session), partial(one, session))
        order.report(rows)
        return whole

    order.carry_out(work)

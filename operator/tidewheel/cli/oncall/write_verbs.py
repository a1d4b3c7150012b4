"""The verbs that change instances and Jobs: they show what each change does, make it, and wait if asked."""

import sys
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.steering import Action
from tidewheel.cli.oncall import backfill_steps
from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.oncall.proposals import Sender, ask, print_proposal, print_token
from tidewheel.cli.oncall.session import Session, Targets, run, time_limit, time_limited
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, printable
from tidewheel.operations import backfills
from tidewheel.operations.cluster import MAX_CONCURRENT, map_concurrently
from tidewheel.operations.object_fields import instance_row, key_of
from tidewheel.operations.polling import wait_for_end_of_run
from tidewheel.operations.proposals import Expectation, Proposal, Result
from tidewheel.operations.steering import RunOptions, Steering, checked_note, propose_run
from tidewheel.operations.switches import propose_switch
from tidewheel.ports.requests import JOBS, Key

Done = TypeVar("Done")

_FAILED_OR_PAUSED = (Phase.FAILED, Phase.PAUSED)


@dataclass(frozen=True)
class SteeringVerb:
    action: Action
    done: str
    default_phases: Collection[str]  # the phases that a selector takes by default
    goal: Phase = Phase.SUCCEEDED


_CONFIRM = SteeringVerb(Action.CONFIRM, "confirmed", [Phase.WAITING_CONFIRMATION])
_RERUN = SteeringVerb(Action.RERUN, "rerun", _FAILED_OR_PAUSED)
CANCEL = SteeringVerb(Action.CANCEL, "canceled", set(Phase) - FINISHED - {Phase.SCHEDULED}, Phase.CANCELED)
FORCE = SteeringVerb(Action.FORCE_SUCCESS, "forced to succeed", _FAILED_OR_PAUSED)


@dataclass(frozen=True)
class Invocation:
    """The arguments that all of these verbs take."""

    flags: ClusterFlags
    targets: Targets
    output: Format | None
    dry_run: bool
    expect: str | None
    wait: bool = False
    timeout: str | None = None
    note: str | None = None

    def check(self) -> int | None:
        """Gives the limit on waiting."""
        self.targets.check(self.flags)
        checked_note(self.note)
        return time_limit(self.timeout, self.wait)

    def execute(self, work: Callable[[Session, Sender], Awaitable[bool]]) -> None:
        limit = self.check()

        async def limited(session: Session) -> bool:
            sender = Sender(await Expectation.of(session.cluster, self.expect))
            with sender.advising():
                async with time_limited(limit):
                    all_ok = await work(session, sender)
            if self.dry_run and any(proposal.write for proposal in sender.proposed.values()):
                print_token(sender.token)
            return all_ok

        if not run(self.flags, limited, dry_run=self.dry_run):
            raise typer.Exit(1)

    def print_line(self, text: str) -> None:
        if not self.output:
            print(printable(text + (" (dry run)" if self.dry_run else "")), flush=True)

    def print_result(self, name: str, result: Result, done: str) -> None:
        if not self.output and (self.expect is None or not result.changed):  # with a token, it has been shown
            print_proposal(name, result.proposal.shown)
        self.print_line(f"{name} {done if result.changed else 'needs no change'}")

    def print_rows(self, rows: list[Json], sender: Sender) -> None:
        if self.output:
            print_data([{**row, "expect": sender.token} for row in rows] if self.dry_run else rows, self.output)


async def _for_each(
    keys: Sequence[Key], work: Callable[[Key], Awaitable[Done]], max_concurrent: int = MAX_CONCURRENT
) -> tuple[list[Done], bool]:
    results = await map_concurrently(keys, work, max_concurrent)
    for result in results:
        if isinstance(result, Invalid):
            print_stderr(f"error: {result.message}")
    done = [result for result in results if not isinstance(result, Invalid)]
    return done, len(done) == len(keys)


def confirm(invocation: Invocation, yes: bool) -> None:
    """Only a person is asked, so a script needs no --yes."""
    is_settled = yes or invocation.dry_run or invocation.expect or invocation.output
    if is_settled or not (sys.stdin.isatty() and sys.stdout.isatty()):
        steer(invocation, _CONFIRM)
        return

    async def show(session: Session) -> tuple[list[Key], Expectation, bool]:
        keys = await invocation.targets.instances(session, _CONFIRM.default_phases)
        proposals, all_ok = await _for_each(keys, partial(Steering(Action.CONFIRM).propose, session.cluster))
        for proposal in proposals:
            if proposal.write:
                print_proposal(session.display_name(proposal.key), proposal.shown)
        seen = (await Expectation.of(session.cluster, None)).having_seen(proposals)
        return [proposal.key for proposal in proposals], seen, all_ok

    invocation.check()
    keys, seen, all_ok = run(invocation.flags, show)
    if count := len(seen.digests or ()):
        ask(f"Confirm {count:,} run{'s' * (count != 1)}?", "nothing was confirmed")
    steer(replace(invocation, expect=seen.token), _CONFIRM, keys=keys)
    if not all_ok:
        raise typer.Exit(1)


def steer(
    invocation: Invocation, verb: SteeringVerb, options: RunOptions | None = None, keys: list[Key] | None = None
) -> None:
    steering = Steering(verb.action, options or RunOptions(), invocation.note)

    async def work(session: Session, sender: Sender) -> bool:
        async def one(key: Key) -> Result:
            result = await sender.send(partial(steering.propose, session.cluster, key))
            invocation.print_result(session.display_name(key), result, verb.done)
            return result

        targets = await invocation.targets.instances(session, verb.default_phases) if keys is None else keys
        done, all_ok = await _for_each(targets, one)
        return await _wait_and_report(invocation, session, sender, done, verb.goal) and all_ok

    invocation.execute(work)


def _will_run(proposal: Proposal) -> Json:
    return {"willRun": proposal.shown["willRun"]} if "willRun" in proposal.shown else {}


async def _wait_and_report(
    invocation: Invocation, session: Session, sender: Sender, results: list[Result], goal: Phase
) -> bool:
    if invocation.dry_run or not invocation.wait:
        invocation.print_rows([instance_row(body) | _will_run(proposal) for proposal, body in results], sender)
        return True
    bodies, last_printed = {key_of(body): body for _, body in results}, dict[Key, str]()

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
    invocation.print_rows(rows, sender)
    return all_ok and all(shown["phase"] == goal for shown in rows)


def rerun(invocation: Invocation, options: RunOptions, downstream: bool) -> None:
    if not downstream:
        steer(invocation, _RERUN, options)
        return

    async def work(session: Session, sender: Sender) -> bool:
        keys, cluster = await invocation.targets.instances(session, [Phase.FAILED]), session.cluster
        specs = await backfills.downstream_reruns(cluster, keys, options, invocation.note)
        steps = [partial(backfills.propose, cluster, *each, sender.expectation) for each in specs]
        proposals = [await sender.look(step) for step in steps]
        for proposal in () if invocation.output else proposals:
            backfill_steps.print_preview(proposal.shown)
        if invocation.dry_run:
            invocation.print_rows([proposal.shown for proposal in proposals], sender)
            return True
        created = [await backfill_steps.create(session, sender, step, invocation.output) for step in steps]
        if not invocation.wait:
            invocation.print_rows(list(map(backfills.progress, created)), sender)
            return True
        ends = [await backfill_steps.follow(session, key_of(body), invocation.output) for body in created]
        invocation.print_rows(ends, sender)
        return all(map(backfill_steps.has_succeeded, ends))

    invocation.execute(work)


def start(invocation: Invocation, options: RunOptions, plan_time: str | None) -> None:
    async def work(session: Session, sender: Sender) -> bool:
        async def one(key: Key) -> Result:
            result = await sender.send(
                partial(propose_run, session.cluster, key, sender.expectation, options, plan_time)
            )
            invocation.print_result(session.display_name(key_of(result.body)), result, "created")
            return result

        created, all_ok = await _for_each(await invocation.targets.jobs(session), one)
        return await _wait_and_report(invocation, session, sender, created, Phase.SUCCEEDED) and all_ok

    invocation.execute(work)


def switch(invocation: Invocation, verb: str) -> None:
    suspends = verb == "suspend"

    async def work(session: Session, sender: Sender) -> bool:
        async def one(key: Key) -> Json:
            result = await sender.send(partial(propose_switch, session.cluster, JOBS, key, verb))
            invocation.print_result(session.display_name(key), result, "suspended" if suspends else "resumed")
            row = {"namespace": key[0], "name": key[1], "suspended": suspends, "changed": result.changed}
            return row | _will_run(result.proposal)

        rows, all_ok = await _for_each(await invocation.targets.jobs(session), one)
        invocation.print_rows(rows, sender)
        return all_ok

    invocation.execute(work)

"""Prints and follows the logs of an instance's pods, for `tidewheel logs`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST
from tidewheel.api.steering import current_run
from tidewheel.cli.oncall.session import Session
from tidewheel.cli.output import print_stderr, printable
from tidewheel.operations.blockers import explain
from tidewheel.operations.logs import AttemptPod, attempts_of, choose, read_log
from tidewheel.operations.object_fields import instance_row, is_between_runs, key_of, phase_of
from tidewheel.operations.polling import poll_object
from tidewheel.ports.requests import INSTANCES, Key


@dataclass(frozen=True)
class Logs:
    node: str | None
    run: int | None
    attempt: int | None
    container: str | None
    tail: int | None
    follow: bool

    async def print(self, session: Session, name: str) -> None:
        key = session.key(name)
        if (instance := await session.cluster.find(INSTANCES, key)) is None:
            if await self._print_link(session, key):
                return
            shown = (await explain(session.cluster, key)).chain[0].row
            raise Invalid("NoPods", f"{key[1]} has no instance, and so no pods: {shown['message']}")
        if self.follow and phase_of(instance) not in AT_REST and await self._follow(session, instance):
            return
        attempts = await attempts_of(session.cluster, instance)
        if not (chosen := choose(attempts, self.node, self.run, self.attempt)):
            run_has_pods = any(self.run in (None, attempt.run) for attempt in attempts)
            if not run_has_pods and await self._print_link(session, key):
                return
            raise _no_pods(instance, attempts)
        for attempt in chosen:
            is_earlier = attempt.run != current_run(instance) or is_between_runs(instance)
            await self._print(session, attempt, announced=len(attempts) > 1 or is_earlier)

    async def _print_link(self, session: Session, key: Key) -> bool:
        """Returns whether the Job's `logURL` gave one."""
        from tidewheel.operations.runs import log_link  # imported late, since it loads the engine

        if url := await log_link(session.cluster, key, self.run):
            print_stderr(f"the pods of {key[1]} are gone; its logs are at:")
            print(printable(url))
        return url is not None

    async def _follow(self, session: Session, instance: Json) -> bool:
        """Prints each attempt of the present run as it starts, until the run ends. Returns whether there was any."""
        printing: dict[str, asyncio.Task[None]] = {}
        async for body in poll_object(session.cluster, INSTANCES, key_of(instance)):
            attempts = await attempts_of(session.cluster, instance)
            for attempt in attempts:
                fits = choose([attempt], self.node, self.run or current_run(instance), self.attempt)
                if fits and attempt.phase != "Pending" and attempt.pod[1] not in printing:
                    printing[attempt.pod[1]] = asyncio.create_task(self._print(session, attempt, len(attempts) > 1))
            for task in printing.values():
                if task.done():
                    task.result()
            if body is None or phase_of(body) in AT_REST:
                break
        await asyncio.gather(*printing.values())
        return bool(printing)

    async def _print(self, session: Session, attempt: AttemptPod, announced: bool) -> None:
        if announced:
            print_stderr(f"run {attempt.run}, node {attempt.node}, attempt {attempt.number}: pod {attempt.pod[1]}")
        container = self.container or attempt.containers[0]
        chunks = read_log(session.cluster, attempt.pod, container, tail=self.tail, follow=self.follow)
        if attempt.node != "main" and not self.node:
            chunks = _prefixed(chunks, f"[{attempt.node}] ".encode())
        async for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


async def _prefixed(chunks: AsyncIterator[bytes], prefix: bytes) -> AsyncIterator[bytes]:
    """Whole lines, so that those of nodes that run side by side do not mix."""
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield b"".join(prefix + line + b"\n" for line in lines)
    if rest:
        yield prefix + rest + b"\n"


def _no_pods(instance: Json, attempts: list[AttemptPod]) -> Invalid:
    shown = instance_row(instance)
    if not attempts:
        return Invalid("NoPods", f"{shown['name']} has no pods; it is {shown['phase']}: {shown['message']}")
    there = "; ".join(f"run {a.run} node {a.node} attempt {a.number}" for a in attempts[-10:])
    if len(attempts) > 10:
        pods = f"kubectl get pods -n {shown['namespace']} -l {labels.INSTANCE_UID}={instance['metadata']['uid']}"
        there += f"; and {len(attempts) - 10:,} earlier, as listed by: {pods}"
    return Invalid("NoPods", f"{shown['name']} has no such attempt; it has {there}")

"""Showing what a verb will do, asking, and giving the token with which it is done as shown."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.cli.output import print_stderr
from tidewheel.operations.proposals import OUTCOME_UNKNOWN, Expectation, Proposal, Result, carry_out
from tidewheel.ports.requests import Key

_MODES = {
    "DryRun": "is a dry run",
    "Skip": "is skipped",
    "Kept": "is kept from the last run",
    "PassedOver": "is passed over",
    "Fails": "fails on a rule",
    "Unknown": "runs if its rules say so, by its upstream's result",
}


@dataclass
class Sender:
    """Carries out the proposals of one command."""

    expectation: Expectation
    proposed: dict[Key, Proposal] = field(default_factory=dict)
    is_in_doubt: bool = False

    async def look(self, propose: Callable[[], Awaitable[Proposal]]) -> Proposal:
        proposal = await propose()
        self.proposed[proposal.key] = proposal
        return proposal

    async def send(self, propose: Callable[[], Awaitable[Proposal]]) -> Result:
        try:
            return await carry_out(partial(self.look, propose), self.expectation)
        except Invalid as error:
            self.is_in_doubt |= error.reason == OUTCOME_UNKNOWN
            raise

    @property
    def token(self) -> str:
        if self.expectation.digests is None:
            return self.expectation.having_seen(self.proposed.values()).token
        return self.expectation.token  # what was refused as stale has not been shown, and must not get into it

    @contextmanager
    def advising(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.is_in_doubt:
                print_stderr(f"to send it again without doing it twice, add: --expect {self.token}")


def print_token(token: str) -> None:
    print_stderr(f"to do exactly this, and only once, replace --dry-run with: --expect {token}")


def ask(question: str, otherwise: str) -> None:
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        print(file=sys.stderr)
        raise Invalid("NoAnswer", f"no answer, so {otherwise}; --yes runs it unasked") from None
    if not agreed:
        raise Invalid("Declined", otherwise)


def print_proposal(name: str, shown: Json) -> None:
    """On standard error, which leaves standard output to the results."""
    if "unneeded" in shown:
        print_stderr(shown["unneeded"])
    elif "willRun" in shown:
        _print_coming_run(f"{name}, for {shown['planTime']},", shown["willRun"])
    elif "phase" in shown:
        print_stderr(f"{name}: run {shown['run']} is {shown['phase']}: {shown['message']}")
        print_parameters(shown)


def _print_coming_run(subject: str, run: Json) -> None:
    cause = f", by {run['decidedBy']}" if run.get("decidedBy") not in (None, "mode") else ""
    print_stderr(f"{subject} {_MODES.get(run.get('mode', ''), 'runs')}{cause}:")
    print_parameters(run)
    for node in run.get("nodes", ()):
        condition = f"if {node['when']}, " if node["when"] else ""
        work = _MODES.get(node["mode"], f"{condition}runs {node['image']} {node['command']}")
        print_stderr(f"  node {node['name']} {work}".rstrip())
    if run.get("skipNodes"):
        print_stderr(f"  it passes over {', '.join(run['skipNodes'])}")
    if run.get("rerunFrom"):
        print_stderr(f"  it redoes from {run['rerunFrom']}")
    if run.get("ignoreDependencies"):
        print_stderr("  it does not wait for upstream Jobs")
    if "incomplete" in run:
        print_stderr(f"  no more can be shown: {run['incomplete']}")


def print_parameters(shown: Json) -> None:
    for name, value in shown["parameters"].items():
        print_stderr(f"  {name}={value}")
    for name, source in shown.get("expressions", {}).items():
        print_stderr(f"  {name} is not known yet: {source}")

"""`backfill`: a preview, a question, and a progress bar."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

from tidewheel.api.backfill import BACKFILL_ENDED, BackfillPhase, BackfillSpec
from tidewheel.api.base import Json
from tidewheel.api.status import unsuccessful_counts
from tidewheel.cli.oncall.proposals import Sender, ask, print_parameters
from tidewheel.cli.oncall.session import Session, Targets, time_limited
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table, printable
from tidewheel.operations import backfills
from tidewheel.operations.cluster import not_found
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.polling import poll_object
from tidewheel.operations.proposals import Expectation, Proposal
from tidewheel.ports.requests import BACKFILLS, Key


async def build_and_preview(
    session: Session, targets: Targets, fields: Json, name: str | None, expect: str | None
) -> tuple[BackfillSpec, Proposal, Expectation]:
    spec = backfills.parse_spec({"jobs": [job for _, job in await targets.jobs(session)], **fields})
    expectation = await Expectation.of(session.cluster, expect)
    return spec, await backfills.propose(session.cluster, session.namespace, spec, expectation, name=name), expectation


def _print_force_preview(preview: Json) -> None:
    columns = {"job": "job", "first": "first", "last": "last", "total": "periods", "toForce": "to mark", "kept": "kept"}
    if preview["jobs"]:
        print_table(list(columns.values()), ([job[name] for name in columns] for job in preview["jobs"]))
    if not preview["total"]:
        print_stderr("nothing to mark: the range holds no period up to now")
    elif not preview["toForce"]:
        print_stderr(f"nothing to mark: all {preview['kept']:,} periods have succeeded")
    else:
        print_stderr("nothing will run: these are marked succeeded in your name, which releases their dependants")
        print_stderr("a run that is under way goes on, and is marked only if it does not succeed")


def print_preview(preview: Json) -> None:
    if "unneeded" in preview:
        print_stderr(preview["unneeded"])
        return
    if "toForce" in preview:
        _print_force_preview(preview)
        return
    columns = {"job": "job", "first": "first", "last": "last", "total": "periods", "toRun": "to run", "kept": "kept"}
    if preview["jobs"]:
        print_table(list(columns.values()), ([job[name] for name in columns] for job in preview["jobs"]))
    for job in preview["jobs"]:
        if job["parameters"] or job["expressions"]:
            print_stderr(f"{job['job']}, in its first period to run:")
            print_parameters(job)
    for remark in preview["remarks"]:
        print_stderr(remark)
    if not preview["total"]:
        print_stderr("nothing to run: the range holds no period up to now")
    elif not preview["toRun"]:
        print_stderr(f"nothing to run: all {preview['kept']:,} periods are kept; --existing Rerun redoes them")
    _print_stale(preview, "will be left stale")
    if preview["toRun"] and (unlisted := preview["unlistedNamespaces"]):
        where = "all namespaces" if "*" in unlisted else ", ".join(unlisted)
        print_stderr(f"you may not list the Jobs of {where}, so more may be left stale")


def _print_stale(shown: Json, heading: str) -> None:
    if shown["staleDependants"]:
        print_stderr(f"{heading}: {', '.join(shown['staleDependants'])}")
    if shown["stalePeriods"]:
        print_stderr("to mend them, run in this order:")
    for each in shown["stalePeriods"]:
        print_stderr(f"  {each['command']}")
    if omitted := shown["stalePeriodsOmitted"]:
        print_stderr(f"and {omitted:,} more, which are not listed")


def ask_to_proceed(preview: Json) -> None:
    count = preview.get("toForce", preview["toRun"])
    periods = f"{count:,} period{'s' * (count != 1)}"
    ask(f"Mark {periods} as succeeded?" if "toForce" in preview else f"Run {periods}?", "nothing was created")


async def create(
    session: Session, sender: Sender, propose: Callable[[], Awaitable[Proposal]], output: Format | None
) -> Json:
    result = await sender.send(propose)
    if result.changed and not output:
        print(f"Backfill {session.display_name(key_of(result.body))} created", flush=True)
    return result.body


async def create_and_follow(
    session: Session,
    spec: BackfillSpec,
    name: str | None,
    expectation: Expectation,
    output: Format | None,
    wait: bool,
    limit: int | None,
) -> bool:
    sender = Sender(expectation)
    with sender.advising():
        propose = partial(backfills.propose, session.cluster, session.namespace, spec, expectation, name=name)
        created = await create(session, sender, propose, output)
    shown = backfills.progress(created)
    if wait:
        async with time_limited(limit):
            shown = await follow(session, key_of(created), output)
    if output:
        print_data(shown, output)
    return not wait or has_succeeded(shown)


def has_succeeded(ended: Json) -> bool:
    return ended["phase"] in (BackfillPhase.SUCCEEDED, BackfillPhase.NOTHING_TO_RUN)


async def follow(session: Session, key: Key, output: Format | None) -> Json:
    with _bar() if sys.stderr.isatty() else _lines() as show:
        async for body in poll_object(session.cluster, BACKFILLS, key):
            if body is None:
                raise not_found(BACKFILLS, key)
            show(shown := backfills.progress(body))
            if shown["phase"] in BACKFILL_ENDED:
                break
    if not output:
        print(printable(f"Backfill {session.display_name(key)} is {shown['phase']}: {shown['message']}"))
    _print_stale(shown, "left stale")
    return shown


@contextmanager
def _bar() -> Iterator[Callable[[Json], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    note = TextColumn("{task.description}", markup=False)
    print_stderr("Ctrl-C stops watching; the Backfill goes on.")
    with Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), note, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=None)

        def show(shown: Json) -> None:
            endings = (f", {count} {name}" for name, count in unsuccessful_counts(shown).items() if count)
            counts = f"{shown['running']} running{''.join(endings)}"
            description = f"{counts}; {shown['message']}" if shown["total"] else shown["message"]
            done = shown["succeeded"] + shown["failed"]
            bar.update(
                task, total=shown["total"] - shown["kept"] or None, completed=done, description=printable(description)
            )

        yield show


@contextmanager
def _lines() -> Iterator[Callable[[Json], None]]:
    last = ""

    def show(shown: Json) -> None:
        nonlocal last
        if shown["message"] != last and shown["phase"] not in BACKFILL_ENDED:
            print_stderr(last := shown["message"])

    yield show

"""`backfill`: a preview, a question, and a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from tidewheel.api.backfill import BACKFILL_ENDED, BackfillPhase
from tidewheel.api.base import Invalid, Json
from tidewheel.cli.oncall.session import Session, Targets, time_limited
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table, printable
from tidewheel.operations import backfills
from tidewheel.operations.cluster import not_found
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.polling import poll_object
from tidewheel.ports.requests import BACKFILLS, Key


async def build_and_preview(
    session: Session, targets: Targets, fields: Json, output: Format | None
) -> tuple[Json, Json]:
    """The Backfill's spec and its preview."""
    spec = {"jobs": [name for _, name in await targets.jobs(session)], **fields}
    preview = await backfills.preview(session.cluster, session.namespace, backfills.parse_spec(spec))
    if not output:
        print_preview(preview)
    return spec, preview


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
    if "toForce" in preview:
        _print_force_preview(preview)
        return
    columns = {"job": "job", "first": "first", "last": "last", "total": "periods", "toRun": "to run", "kept": "kept"}
    if preview["jobs"]:
        print_table(list(columns.values()), ([job[name] for name in columns] for job in preview["jobs"]))
    if need_confirmation := [job["job"] for job in preview["jobs"] if job["needsConfirmation"] and job["toRun"]]:
        print_stderr(f"each run of {', '.join(need_confirmation)} will wait for its confirmation")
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
    question = f"Mark {periods} as succeeded?" if "toForce" in preview else f"Run {periods}?"
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        print(file=sys.stderr)
        raise Invalid("NoAnswer", "no answer, so nothing was created; --yes runs it unasked") from None
    if not agreed:
        raise Invalid("Declined", "nothing was created")


async def create(
    session: Session, spec: Json, name: str | None, output: Format | None, wait: bool, limit: int | None
) -> bool:
    created = await backfills.create(session.cluster, session.namespace, backfills.parse_spec(spec), name)
    shown = backfills.progress(created)
    if not output:
        print(f"Backfill {shown['name']} created", flush=True)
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
            counts = f"{shown['running']} running, {shown['failed']} failed"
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

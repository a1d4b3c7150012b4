"""`backfill`: a preview, a question, and a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from tidewheel.api.backfill import BACKFILL_ENDED
from tidewheel.api.base import Invalid, Json
from tidewheel.cli.oncall.session import Choice, Session, within
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_table, printable, remark
from tidewheel.operations import backfilling
from tidewheel.operations.cluster import not_found
from tidewheel.operations.reading import key_of
from tidewheel.operations.waiting import states
from tidewheel.ports.requests import BACKFILLS, Key


async def previewed(session: Session, choice: Choice, fields: Json, output: Format | None) -> tuple[Json, Json]:
    """The Backfill's spec and its preview."""
    spec = {"jobs": [name for _, name in await choice.jobs(session)], **fields}
    preview = await backfilling.preview(session.cluster, session.namespace, backfilling.checked(spec))
    if not output:
        print_preview(preview)
    return spec, preview


def print_preview(preview: Json) -> None:
    columns = {"job": "job", "first": "first", "last": "last", "total": "periods", "toRun": "to run", "kept": "kept"}
    if preview["jobs"]:
        print_table(list(columns.values()), ([job[name] for name in columns] for job in preview["jobs"]))
    if asking := [job["job"] for job in preview["jobs"] if job["needsConfirmation"] and job["toRun"]]:
        remark(f"each run of {', '.join(asking)} will wait for its confirmation")
    if not preview["total"]:
        remark("nothing to run: the range holds no period up to now")
    elif not preview["toRun"]:
        remark(f"nothing to run: all {preview['kept']:,} periods are kept; --existing Rerun redoes them")


def agree(preview: Json) -> None:
    try:
        agreed = typer.confirm(f"Run {preview['toRun']:,} period{'s' * (preview['toRun'] != 1)}?", err=True)
    except typer.Abort:
        print(file=sys.stderr)
        raise Invalid("NoAnswer", "no answer, so nothing was created; --yes runs it unasked") from None
    if not agreed:
        raise Invalid("Declined", "nothing was created")


async def create(
    session: Session, spec: Json, name: str | None, output: Format | None, wait: bool, limit: int | None
) -> bool:
    created = await backfilling.create(session.cluster, session.namespace, backfilling.checked(spec), name)
    shown = backfilling.progress(created)
    if not output:
        print(f"Backfill {shown['name']} created", flush=True)
    if wait:
        async with within(limit):
            shown = await follow(session, key_of(created), output)
    if output:
        print_data(shown, output)
    return not wait or went_well(shown)


def went_well(ended: Json) -> bool:
    return ended["phase"] in ("Succeeded", "NothingToRun")


async def follow(session: Session, key: Key, output: Format | None) -> Json:
    with _bar() if sys.stderr.isatty() else _lines() as show:
        async for body in states(session.cluster, BACKFILLS, key):
            if body is None:
                raise not_found(BACKFILLS, key)
            show(shown := backfilling.progress(body))
            if shown["phase"] in BACKFILL_ENDED:
                break
    if not output:
        print(printable(f"Backfill {session.shown(key)} is {shown['phase']}: {shown['message']}"))
    if shown["staleDependants"]:
        remark(f"left stale in other namespaces: {', '.join(shown['staleDependants'])}")
    return shown


@contextmanager
def _bar() -> Iterator[Callable[[Json], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    note = TextColumn("{task.description}", markup=False)
    remark("Ctrl-C stops watching; the Backfill goes on.")
    with Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), note, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=None)

        def show(shown: Json) -> None:
            counts = f"{shown['running']} running, {shown['failed']} failed"
            told = f"{counts}{''.join(shown['message'].partition(';')[1:])}" if shown["total"] else shown["message"]
            done = shown["succeeded"] + shown["failed"]
            bar.update(task, total=shown["total"] - shown["kept"] or None, completed=done, description=printable(told))

        yield show


@contextmanager
def _lines() -> Iterator[Callable[[Json], None]]:
    last = ""

    def show(shown: Json) -> None:
        nonlocal last
        if shown["message"] != last and shown["phase"] not in BACKFILL_ENDED:
            remark(last := shown["message"])

    yield show

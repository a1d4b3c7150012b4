"""Shows the diff of a change to Jobs, asks, and makes it."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.cli.inputs import pluralize, reporting_errors
from tidewheel.cli.output import print_stderr, printable

if TYPE_CHECKING:
    from tidewheel.authoring.job_source import Edit, JobSource

Yes = Annotated[bool, typer.Option("-y", "--yes", help="Make the change without asking.")]

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def confirm_and_apply(source: "JobSource", edits: Sequence["Edit"], *, yes: bool, dry_run: bool = False) -> None:
    if not edits:
        print_stderr("nothing to change")
        return
    changes, jobs = source.changes(edits), pluralize(len(edits), "Job")
    for line in changes.diff():
        typer.secho(printable(line.expandtabs()), fg=_COLOURS.get(line[0]))
    if dry_run:
        print_stderr(f"{jobs} would change")
        return
    if not yes and not sys.stdin.isatty():
        raise Invalid(Reason.NOT_CONFIRMED, f"nothing was changed; pass --yes to change {jobs}")
    if not yes:
        typer.confirm(f"Change {jobs}?", abort=True, err=True)
    failures = changes.apply()
    with reporting_errors(failures):
        print_stderr("the other changes were made" if failures else f"{jobs} changed")

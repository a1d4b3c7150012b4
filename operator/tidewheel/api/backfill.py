"""The Backfill kind: runs past periods of some Jobs."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from tidewheel.api.base import Check, Model
from tidewheel.api.job import Parameters
from tidewheel.api.values import Moment, Name, Note, UserName

MAX_PERIODS = 1_000_000


class BackfillPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUSPENDED = "Suspended"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELED = "Canceled"
    NOTHING_TO_RUN = "NothingToRun"


BACKFILL_ENDED = frozenset(BackfillPhase) - {BackfillPhase.PENDING, BackfillPhase.RUNNING, BackfillPhase.SUSPENDED}


class Range(Model):
    from_: Annotated[Moment, Field(alias="from")]
    """The first plan date or local time."""
    to: Moment
    """The last one; a date includes its whole day."""


class BackfillSpec(Model):
    jobs: Annotated[list[Name], Field(min_length=1, max_length=100)]
    """The Jobs whose periods to run, in this namespace."""
    ranges: Annotated[list[Range], Field(min_length=1, max_length=100)]
    """Which periods, in each Job's zone. They may precede its `start`, and end at the Backfill's creation."""
    downstream: bool = False
    """Also runs every period in this namespace that depends on these, transitively, SelfDependent chains included."""
    existing: Literal["RerunUnsuccessful", "Rerun", "Keep"] = "RerunUnsuccessful"
    """What to do with periods that have run before."""
    force_success: bool = False
    """Marks the periods that have not succeeded as done, and runs nothing. It needs the verb `confirm`."""
    requested_by: UserName | None = None
    """Who asked for it, for the history. With the admission policy it must be the caller's own name."""
    note: Note | None = None
    """Why, for the history."""
    concurrency: Annotated[int, Field(ge=1, le=128)] | None = None
    """Periods at once per Job, beside the live ones. Without it they share the Job's limit, live periods first."""
    order: Literal["OldestFirst", "NewestFirst"] = "OldestFirst"
    """A SelfDependent Job always goes oldest first, one period at a time."""
    stop_on_failure: bool = False
    """Starts nothing more once a period has failed."""
    parameters: Parameters = {}
    """Literal values, each given to the Jobs that declare that parameter."""
    ignore_dependencies: bool = False
    """Waits for no upstream period other than those that a Backfill is going to run."""
    ignore_objects: bool = False
    """Does not wait for the Jobs' `waitForObjects`."""
    suspend: bool = False
    """Starts nothing more until it is false again."""
    cancel: bool = False
    """Stops the Backfill's running periods and ends it."""


def _selection(spec: str) -> tuple[str, ...]:
    """Written with has(): the API server cannot bound the cost of comparing optional values, and refuses the CRD."""
    return (
        f"{spec}.jobs",
        f"{spec}.ranges",
        f"(has({spec}.downstream) && {spec}.downstream)",
        f"(has({spec}.forceSuccess) && {spec}.forceSuccess)",
        f"(has({spec}.existing) ? {spec}.existing : 'RerunUnsuccessful')",
    )


BACKFILL_CHECKS = (
    Check(
        "!has(oldSelf.status) || !has(oldSelf.status.total) || ("
        + " && ".join(map("{} == {}".format, _selection("self.spec"), _selection("oldSelf.spec")))
        + ")",
        "jobs, ranges, downstream, existing and forceSuccess are fixed once a Backfill has begun; "
        "create another Backfill",
    ),
)

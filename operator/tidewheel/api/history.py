"""The JobHistory kind: what became of a Job's periods, and its last runs. Only the operator writes it."""

from typing import Any

from typing_extensions import TypedDict

from tidewheel.api.base import Model
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.values import Name

FORMAT = 1
# How long `tidewheel status` lists a period that went wrong, in seconds.
LISTED_FOR = 7 * 86400


class JobHistorySpec(Model):
    job: Name
    """The Job whose history this is. The Job need not exist."""
    format: int = FORMAT
    """The version of the encoding."""
    periods: str = ""
    """Plan times with their outcomes, packed."""
    runs: str = ""
    """Runs, packed. `tidewheel history` lists them."""
    failures: str = ""
    """What has failed in the last seven days, packed. `tidewheel status` lists it."""
    page_of: str | None = None
    """Set on a page, which holds only older periods or runs: the JobHistory that it belongs to."""
    period_pages: list[str] = []
    """The pages with older periods, each as its name and the Unix time from which it holds them."""
    periods_from: str | None = None
    """The time from which `periods` holds them, if there are pages."""
    run_pages: list[str] = []
    """The pages with older runs, oldest first, each as its name and its number of runs."""
    since: str | None = None
    """Periods up to this time precede the history, and are Missed until they are backfilled."""
    through: str | None = None
    """Periods up to this time are on record."""
    recurrence: str | None = None
    """The recurrence in force, as JSON."""
    applied_at: str | None = None
    """When that came into force, or the monthly schedule whose month it took over."""
    suspended: bool | None = None
    """Whether `suspend` is in force. Absent until the Job has had a valid spec."""
    stream: str | None = None
    """The positions in the stream of the Job's trigger, as JSON."""
    job_uid: str | None = None
    """The UID of the Job that it last served."""
    own_uid: str | None = None
    """Its own UID. Another one shows that it was restored from a copy."""
    sent_at: str | None = None
    """When it was first written, until it has `ownUid`. A much later creation likewise shows a copy."""
    previous_names: list[str] = []
    """The Jobs whose history it has taken over."""
    job_deleted_at: str | None = None
    """When the Job was deleted."""
    expires_at: str | None = None
    """When it will be deleted, unless a Job takes it up."""
    restored_at: str | None = None
    """When it was restored, until a Job takes it up."""
    restored_through: str | None = None
    """When it was last restored. A period that an edit moves to before this time may have run elsewhere."""
    snapshot_restored_at: str | None = None
    """When it was marked as restored from an etcd snapshot."""
    backfills: list[str] = []
    """Digests of the names of the last 100 Backfills that have been planned for the Job and still exist."""
    restored_backfills: list[str] = []
    """Those that were there when it was copied. A Backfill of such a name does not run."""
    reruns: list[str] = []
    """The reruns and backfilled runs under way, each as its plan time in Unix seconds and its number."""
    troubled_at: str | None = None
    """When a period or a run last failed, was interrupted, or could not be accounted for."""
    gap_from: str | None = None
    """The first period that was last recorded as Missed or Unknown for a deletion or a restore."""
    gap_recorded_at: str | None = None
    """When that was."""


class LoggedRun(TypedDict, total=False):
    """One run, as a JobHistory keeps it. Times are Unix seconds."""

    instance: str
    planTime: int
    run: int
    startedAt: int  # absent if it never started
    finishedAt: int
    phase: str
    reason: str
    manual: bool  # it is not a period: it was started by hand, or by a message
    periods: int  # set if it stands for a range that a Backfill forced, which ends at its plan time
    nodes: dict[str, int]  # how long the last attempt of each node took, for the nodes that this run executed
    outputs: dict[str, Any]  # absent if there were none, or over 1 KiB
    upstreams: list[tuple[str, int]]  # namespace/name, and the last period matched
    confirmedBy: str
    forcedBy: str
    rerunBy: str
    canceledBy: str
    note: str


def is_failure(phase: str, reason: str) -> bool:
    """Whether a run that ended so needs a person. Any other cancellation was asked for."""
    return phase == Phase.FAILED or reason in (Reason.JOB_DELETED, Reason.EXPIRED)

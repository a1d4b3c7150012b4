"""A Job's JobHistory objects, and what they hold.

One of them is the head, which has the newest periods and runs and names the pages with older ones. A change is stored
by writing any new pages first, and then the head.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.api.values import parse_time
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.run_log import Page, RunLog
from tidewheel.periods.record import Record
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key

# A new Job may be part of a restore, whose next object is the history that tells what has run.
WAIT_FOR_HISTORY = 5
_LONGEST_WRITE = 10  # seconds from sending a request to its landing, with some skew between clocks


class AppliedSchedule(NamedTuple):
    """The part of the spec that decides which periods there are. It is stored before any instance follows it."""

    recurrence: str | None
    suspended: bool


@dataclass(slots=True)
class Contents:
    """All that a head and its pages hold. `api.history.JobHistorySpec` explains the fields."""

    record: Record
    schedule: AppliedSchedule | None = None  # None until a valid schedule, or the lack of one, is applied
    runs: RunLog = field(default_factory=RunLog)
    stream: Positions | None = None  # as it was loaded; the Job's `stream` has it from then on
    period_pages: Sequence[Page] = ()
    periods_from: int | None = None
    job_uid: str | None = None
    previous_names: Sequence[str] = ()
    backfills: Sequence[str] = ()
    restored_backfills: Sequence[str] = ()
    reruns: Sequence[str] = ()
    job_deleted_at: int | None = None
    expires_at: int | None = None
    restored_at: int | None = None
    restored_through: int | None = None
    snapshot_restored_at: int | None = None
    troubled_at: int | None = None
    gap_from: int | None = None
    gap_recorded_at: int | None = None


@dataclass(slots=True, eq=False)
class HistoryObject:
    key: Key
    meta: Meta
    spec: Json
    marked_restored: bool = False  # by the annotation, after an etcd snapshot was restored

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def head_name(self) -> str:
        return str(self.spec.get("pageOf", self.name))

    @property
    def is_head(self) -> bool:
        return "pageOf" not in self.spec

    @property
    def is_copy(self) -> bool:
        return self.spec.get("ownUid") not in (None, self.meta.uid)

    def is_copy_for(self, job_uid: str | None) -> bool:
        """One that was written only once does not know its UID. A copy of it was created well after that write."""
        if "sentAt" not in self.spec or self.spec.get("jobUid") == job_uid:
            return self.is_copy
        return parse_time(self.spec["sentAt"]) < self.meta.created - _LONGEST_WRITE


@dataclass(slots=True, eq=False)
class JobHistories:
    objects: dict[str, HistoryObject] = field(default_factory=dict)
    head_name: str | None = None  # of the head that the Job's recorder stands for; None while nothing is loaded
    head_was_deleted: bool = False
    restore_mark_is_handled: bool = False
    job_uids: tuple[str, ...] = ()  # of the Jobs whose instances count for this history
    removal: tuple[str, int] | None = None  # the UID of the last Job that this process saw go, and when
    # Heads that have been merged or have expired, each with the version that must be stored before it may go.
    obsolete: dict[str, int] = field(default_factory=dict)
    inherited: dict[str, int] = field(default_factory=dict)  # likewise, the Jobs whose history has been taken over
    stored_summary: tuple[object, ...] = ()
    refusal: Cause | None = None

    @property
    def head(self) -> HistoryObject | None:
        return self.objects.get(self.head_name) if self.head_name else None

    def other_heads(self) -> list[HistoryObject]:
        heads = (each for each in self.objects.values() if each.is_head and each.name != self.head_name)
        return [head for head in heads if head.name not in self.obsolete]

"""One attempt at a node: a batch Job with its pod, from the decision to create it until its result is stored."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.model.task_group import TaskGroup
from tidewheel.engine.model.workloads import AttemptResult, BatchJob, Pod
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.ports.requests import Key


class Submission(Enum):
    """What is known of an attempt's batch Job."""

    UNSENT = auto()  # it is to be created, and no request so far can have taken effect
    SENT = auto()  # a request to create it may have taken effect
    WITHDRAWN = auto()  # it was stopped while UNSENT
    AWAITED = auto()  # an earlier leader's request to create it may yet take effect
    UNSEEN = auto()  # the stored status names it, and no watch has delivered it
    SEEN = auto()
    JOB_MISSING = auto()  # a read has shown that the batch Job is gone; its pod may not be
    MISSING = auto()  # a read has shown that no pod is left either


_TO_CREATE = frozenset({Submission.UNSENT, Submission.SENT})
_SUBMITTED = frozenset({Submission.SEEN, Submission.JOB_MISSING, Submission.MISSING})


@dataclass(slots=True, eq=False)
class Attempt:
    key: Key
    instance_name: str
    instance_uid: str
    run: int
    node: str
    number: int
    group: TaskGroup | None
    is_linked: bool = False  # its instance has it among its attempts, or had until it was deleted
    parameters_digest: str | None = None

    submission: Submission = Submission.UNSEEN
    manifest: Callable[[], Json] | None = None  # makes the batch Job, while that is to be created
    stop_requested_at: float | None = None
    stop_patch_refused: bool = False
    result: AttemptResult | None = None

    # Set by creation.py.
    is_slow: bool = False  # its creation needs the long timeout
    waits_for_mark: bool = False
    awaited_until: float = 0  # until then, a request to create it that has no answer may land

    # As seen in the cluster.
    batch: BatchJob | None = None
    pods: dict[str, Pod] = field(default_factory=dict)
    job_name: str | None = None
    start_annotation: str | None = None

    # Why its pod does not start, where only a response or an Event tells.
    refusal: Cause | None = None
    refused_at: float | None = None
    next_event_check: float = 0

    held_slot: Semaphore | None = None  # of its Job's concurrency, while its pods outlive its instance
    last_summary: Hashable = None

    @property
    def needs_creating(self) -> bool:
        return self.submission in _TO_CREATE

    @property
    def was_submitted(self) -> bool:
        return self.submission in _SUBMITTED

    @property
    def has_stopped(self) -> bool:
        return self.result is not None and all(pod.result for pod in self.pods.values())

    @property
    def stop_requested(self) -> bool:
        return self.stop_requested_at is not None

    @property
    def live_pod(self) -> Pod | None:
        return next((pod for pod in self.pods.values() if not pod.result), None)

    @property
    def early_result(self) -> AttemptResult | None:
        """How its work ended, while its pod is yet to be stopped."""
        pod = self.live_pod
        return pod.early_result if pod and not pod.doubt else None

    @property
    def is_in_doubt(self) -> bool:
        """A pod has a result that a read is yet to settle."""
        return any(pod.doubt for pod in self.pods.values())

    @property
    def started_at(self) -> int | None:
        return pod.started_at if (pod := self.live_pod) else None

    @property
    def obstacle(self) -> Cause | None:
        """Why it is not running yet, if time alone will not start it."""
        pod = self.live_pod
        if pod and pod.obstacle:
            return pod.obstacle
        if self.batch and self.batch.suspended:
            return Cause(Reason.SUSPENDED, "its batch Job is suspended, waiting for admission")
        return self.refusal if pod is None or pod.starting_since else None

    @property
    def stuck_since(self) -> float | None:
        """From when `startTimeout` counts. Waiting for capacity, or for the Job controller, does not count."""
        if self.batch and self.batch.suspended:
            return None
        return pod.starting_since if (pod := self.live_pod) else self.refused_at

    def request_stop(self, now: float) -> None:
        if self.stop_requested_at is None:
            self.stop_requested_at = now

    def forget_refusal(self) -> None:
        self.refusal, self.refused_at, self.next_event_check = None, None, 0

    def submit(self, manifest: Callable[[], Json]) -> None:
        if not self.was_submitted:
            self.submission, self.manifest = Submission.UNSENT, manifest

    def settle_submission(self, submission: Submission) -> None:
        """Ends any wish to create it. MISSING is final, since its node is about to be told that it is lost."""
        self.manifest = None
        if self.submission is not Submission.MISSING:
            self.submission = submission

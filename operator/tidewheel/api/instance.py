"""The JobInstance kind: one period or manual start of a Job, and how people steer it."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from tidewheel.api.base import Check, Model
from tidewheel.api.job import NodeName, Parameters, Priority
from tidewheel.api.trigger import Event
from tidewheel.api.values import Moment, Name, Note, UserName


class Phase(StrEnum):
    SCHEDULED = "Scheduled"
    WAITING = "Waiting"
    WAITING_CONFIRMATION = "WaitingConfirmation"
    QUEUED = "Queued"
    RUNNING = "Running"
    PAUSED = "Paused"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELED = "Canceled"
    SKIPPED = "Skipped"


class NodePhase(StrEnum):
    QUEUED = "Queued"
    STARTING = "Starting"
    RUNNING = "Running"
    RETRYING = "Retrying"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELED = "Canceled"
    SKIPPED = "Skipped"


FINISHED = frozenset({Phase.SUCCEEDED, Phase.FAILED, Phase.CANCELED, Phase.SKIPPED})
AT_REST = FINISHED | {Phase.PAUSED}
HELD_BY_A_GATE = frozenset({Phase.WAITING, Phase.WAITING_CONFIRMATION})
UNDER_WAY = frozenset({NodePhase.STARTING, NodePhase.RUNNING})
NODE_ENDED = frozenset({NodePhase.SUCCEEDED, NodePhase.FAILED, NodePhase.CANCELED, NodePhase.SKIPPED})


class InstanceSpec(Model):
    job: Name
    """The Job to run, in this namespace. It never changes."""
    plan_time: Moment | None = None
    """The period's plan time: RFC 3339, or a date or time in the Job's zone. Now by default. It never changes."""
    run: Annotated[int, Field(ge=1, le=1_000_000, json_schema_extra={"stored_default": True})] = 1
    """In git, raise it above `status.run` to rerun. A lower number changes nothing."""
    parameters: Parameters = {}
    """Literal values for parameters that the Job declares."""
    event: Event | None = None
    """The message that this instance runs for. It never changes."""
    confirmed: bool = False
    """Lets this run start, where the Job has `requireConfirmation`. Each run needs its own."""
    confirmed_by: UserName | None = None
    """Who confirmed. With the admission policy it must be the caller's own name."""
    confirm_note: Note | None = None
    """Why, for the history."""
    rerun: bool = False
    """Starts the next run of a finished or Paused instance. The operator clears it."""
    rerun_by: UserName | None = None
    """Who asked for the rerun. With the admission policy it must be the caller's own name."""
    rerun_note: Note | None = None
    """Why, for the history."""
    rerun_from: Annotated[str, Field(max_length=63, pattern=r"^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")] | None = None
    """With a rerun, redoes this node and those after it, or all for "*". It lasts for one run."""
    cancel: bool = False
    """Stops the instance's pods, then ends it as Canceled."""
    canceled_by: UserName | None = None
    """Who canceled. With the admission policy it must be the caller's own name."""
    cancel_note: Note | None = None
    """Why, for the history."""
    force_success: bool = False
    """Stops the instance's pods, then marks it Succeeded, which releases its dependants."""
    forced_by: UserName | None = None
    """Who forced it. With the admission policy it must be the caller's own name."""
    force_note: Note | None = None
    """Why, for the history."""
    ignore_dependencies: bool = False
    """Starts without waiting for upstream Jobs. It lasts for one run."""
    skip_nodes: Annotated[list[NodeName], Field(max_length=200)] = []
    """Nodes to pass over; those after them go on. It lasts for one run."""
    priority: Priority | None = None
    """Replaces the Job's priority for this instance."""

    checks = (
        Check("self.job == oldSelf.job", "job never changes"),
        Check(
            "has(self.planTime) == has(oldSelf.planTime) && (!has(self.planTime) || self.planTime == oldSelf.planTime)",
            "planTime never changes",
        ),
        Check(
            "has(self.event) == has(oldSelf.event) && (!has(self.event) || self.event == oldSelf.event)",
            "event never changes",
        ),
    )


def _at_rest(old: str) -> str:
    phases = ", ".join(f"'{phase}'" for phase in sorted(AT_REST))
    return f"has({old}.status) && has({old}.status.phase) && {old}.status.phase in [{phases}]"


_OLD = "oldSelf.value()"

INSTANCE_CHECKS = (
    Check(
        f"!has(self.spec.rerun) || !self.spec.rerun || (oldSelf.hasValue() && ("
        f"(has({_OLD}.spec.rerun) && {_OLD}.spec.rerun) || "
        f"({_at_rest(_OLD)} && has({_OLD}.status.run) && {_OLD}.status.run >= {_OLD}.spec.run)))",
        "spec.rerun: only a finished or Paused instance can be rerun; wait for this run to end, or cancel it",
        on_create_too=True,
    ),
    Check(
        f"self.spec.run == oldSelf.spec.run || ({_at_rest('oldSelf')}) || "
        "(has(oldSelf.status) && has(oldSelf.status.run) && self.spec.run <= oldSelf.status.run)",
        "spec.run: only a finished or Paused instance can be rerun; wait for this run to end, or cancel it",
    ),
)

"""The state of a Job's ControllerRevisions."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause
from tidewheel.ports.metadata import Meta


@dataclass(slots=True, frozen=True, eq=False)
class RevisionObject:
    """A ControllerRevision as it was last seen, with all that it takes to make it again."""

    meta: Meta
    job_name: str
    number: int
    data: bytes
    is_owned: bool


@dataclass(slots=True, eq=False)
class Revisions:
    """How far the Job's definition has come on its way through the dry run into a ControllerRevision."""

    desired: str | None = None
    current: str | None = None
    stored: str | None = None  # `current`, as the stored status has it
    earlier: list[str] = field(default_factory=list)
    templates_checked: int = 0
    pod_to_check: int | None = None  # the template whose dry run warned of Pod Security
    refusal: Cause | None = None
    deleted: dict[str, RevisionObject] = field(default_factory=dict)  # those that a run may still need

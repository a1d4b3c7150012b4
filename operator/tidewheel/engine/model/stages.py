"""The stages of the work queue."""

from enum import IntEnum, auto


class Stage(IntEnum):
    """An earlier stage is always emptied first, so each decides on what the earlier ones have settled."""

    CALENDAR = 0
    TASK_GROUP = auto()
    JOB_SPEC = auto()
    CYCLES = auto()
    READINESS = auto()
    SCHEDULE = auto()
    INSTANCE_INDEX = auto()
    BACKFILL_SPEC = auto()
    ATTEMPT = auto()
    BACKFILL_JOB = auto()
    BACKFILL = auto()
    INSTANCE = auto()
    ADMIT_RUNS = auto()
    ADMIT_NODES = auto()
    # No start depends on the stages below, so they wait until the starts have been sent.
    INSTANCE_LATER = auto()
    JOB_UPKEEP = auto()
    OBJECT_POLLER = auto()


LAST_URGENT_STAGE = Stage.ADMIT_NODES
LAST_STAGE = max(Stage)

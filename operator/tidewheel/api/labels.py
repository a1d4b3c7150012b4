"""The labels, annotations and finalizer that the operator sets, and the names that it derives."""

import hashlib

GROUP = "tidewheel.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

FINALIZER = f"{GROUP}/result"

JOB = f"{GROUP}/job"
ORIGIN = f"{GROUP}/origin"  # Schedule, Backfill or Event
FROM_EVENT = "Event"
BACKFILL = f"{GROUP}/backfill"
INSTANCE = f"{GROUP}/instance"
INSTANCE_UID = f"{GROUP}/instance-uid"
RUN = f"{GROUP}/run"
NODE = f"{GROUP}/node"
ATTEMPT = f"{GROUP}/attempt"
PARAMETERS_DIGEST = f"{GROUP}/parameters-digest"  # for the node's status, in case that was never written
BATCH_JOB = f"{GROUP}/batch-job"
TASK_GROUP = f"{GROUP}/task-group"
# On a batch Job or pod until its result is stored. The operator watches only these, so old ones cost it nothing.
ACTIVE = f"{GROUP}/active"
# A restored batch Job or pod would run its work again.
EXCLUDE_FROM_BACKUP = {"velero.io/exclude-from-backup": "true"}

# Annotations.
CLAIM = f"{GROUP}/claim"  # the Backfill that took this instance
PREPARED_RUN = f"{GROUP}/prepared-run"  # the run for which the last one's steering has been cleared
SEEN_AS = f"{GROUP}/seen-as"  # a manual instance's or a Backfill's own UID: another one means a restored copy
RECURRENCE = f"{GROUP}/recurrence"  # the schedule of a period from before the history, which is not on record yet
RERUN_BY = f"{GROUP}/rerun-by"  # who asked for the present run
RERUN_NOTE = f"{GROUP}/rerun-note"
RESTORED = f"{GROUP}/restored"  # people put it on a JobHistory after restoring an etcd snapshot
RESTORED_RUN = f"{GROUP}/restored-run"  # the run that was asked for within such a snapshot
CONTAINERS = f"{GROUP}/containers"  # on a pod: those that its Job declares; any other was injected
SLOW_CREATION = f"{GROUP}/slow-creation"  # on a batch Job: a second request to create it may be under way
START = f"{GROUP}/start"  # on a batch Job: how its run began, in case the status was never written

MAX_NAME = 63
LONG_DIGEST = 16  # too long for anyone to find other values that have the same one


def digest(text: str | bytes, length: int = 8) -> str:
    data = text.encode() if isinstance(text, str) else text
    return hashlib.sha256(data).hexdigest()[:length]


def hashed_name(stem: str, suffix: str, identity: str) -> str:
    """`stem-suffix-hash`, with the stem cut so that the name is valid as a label value too."""
    tail = f"-{suffix}-{digest(identity)}" if suffix else f"-{digest(identity)}"
    return stem[: MAX_NAME - len(tail)].rstrip("-.") + tail


def instance_name(job: str, suffix: str) -> str:
    name = f"{job}-{suffix}"
    return name if len(name) <= MAX_NAME else hashed_name(job, suffix, job)


def spare_instance_name(job: str, suffix: str, plan_time: int) -> str:
    """A period's name when another plan time holds the usual one."""
    return hashed_name(job, suffix, f"{job}/{plan_time}")


def batch_job_name(instance: str, instance_uid: str, run: int, node: str, attempt: int) -> str:
    # A dot would make a pod's host name invalid.
    stem = (instance if node == "main" else f"{instance}-{node}").replace(".", "-")
    return hashed_name(stem, f"{run}-{attempt}", f"{instance_uid}/{run}/{node}/{attempt}")

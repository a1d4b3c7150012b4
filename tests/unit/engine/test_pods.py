"""How the engine judges a pod from its body."""

import pytest

from tests.unit.engine.builders import pod
from tidewheel.api.reasons import Cause
from tidewheel.api.values import parse_time
from tidewheel.engine.attempts.pods import read_pod
from tidewheel.engine.model.workloads import AttemptResult, Pod

SCHEDULED = "2027-01-06T01:00:00Z"
INIT_STARTED = "2027-01-06T01:00:05Z"
STARTED = "2027-01-06T01:00:10Z"
ENDED = "2027-01-06T01:05:00Z"
SECOND_AFTER_END = "2027-01-06T01:05:01Z"
TWO_SECONDS_AFTER_END = "2027-01-06T01:05:02Z"
MINUTE_AFTER_END = "2027-01-06T01:06:00Z"
DELETING = {"deletionTimestamp": MINUTE_AFTER_END}

SUCCEEDED = AttemptResult(None)
DELETED = AttemptResult.failed("PodDeleted", "its pod was deleted before it ended")
EVICTED = AttemptResult.failed("Evicted", "its pod was evicted before it ended: drained")


def running(since=STARTED):
    return {"running": {"startedAt": since}}


def waiting(**fields):
    return {"waiting": fields}


def exited(code=0, **fields):
    return {"terminated": {"exitCode": code, "startedAt": STARTED, "finishedAt": ENDED, **fields}}


def condition(kind, status="True", at=SCHEDULED, **fields):
    return {"type": kind, "status": status, "lastTransitionTime": at, **fields}


def disrupted(at, status="True"):
    return [condition("DisruptionTarget", status, at, message="drained")]


def status_written(at, manager="kubelet"):
    return {"managedFields": [{"manager": manager, "subresource": "status", "time": at}]}


def table(**cases):
    return pytest.mark.parametrize(("body", "expected"), cases.values(), ids=cases)


def test_a_pod_without_a_status_has_done_nothing():
    body = pod()
    del body["status"]
    assert read_pod(body) == Pod(
        uid="pod",
        version=7,
        deleting=False,
        running=False,
        has_deadline=False,
        mounts_volumes=False,
        scheduled_at=None,
        started_at=None,
        obstacle=None,
        result=None,
    )


@table(
    running=(pod("Running"), {"running": True}),
    pending=(pod("Pending"), {"running": False}),
    deleting=(pod(metadata=DELETING), {"deleting": True}),
    our_deadline=(pod(spec={"activeDeadlineSeconds": 1}), {"has_deadline": True}),
    its_own_deadline=(pod(spec={"activeDeadlineSeconds": 600}), {"has_deadline": False}),
    a_volume=(pod(spec={"volumes": [{"name": "data"}]}), {"mounts_volumes": True}),
    only_the_token_volume=(pod(spec={"volumes": [{"name": "kube-api-access-x1"}]}), {"mounts_volumes": False}),
    scheduled=(pod(conditions=[condition("PodScheduled")]), {"scheduled_at": parse_time(SCHEDULED)}),
    unscheduled=(pod(conditions=[condition("PodScheduled", "False")]), {"scheduled_at": None}),
    the_first_container_starts_it=(pod("Running", running(ENDED), running()), {"started_at": parse_time(STARTED)}),
    an_init_container_starts_it=(
        pod("Pending", waiting(), init=[running(INIT_STARTED)]),
        {"started_at": parse_time(INIT_STARTED)},
    ),
    a_main_container_starts_it_again=(
        pod("Running", running(), init=[exited(startedAt=INIT_STARTED)]),
        {"started_at": parse_time(STARTED)},
    ),
    a_container_that_never_ran=(pod("Failed", exited(128, startedAt=None)), {"started_at": None}),
)
def test_facts(body, expected):
    assert {name: getattr(read_pod(body), name) for name in expected} == expected


@table(
    running=(pod("Running", running()), None),
    creating=(pod("Pending", waiting(reason="ContainerCreating")), None),
    initializing=(pod("Pending", waiting(reason="PodInitializing")), None),
    no_reason_yet=(pod("Pending", waiting(message="soon")), None),
    unschedulable=(
        pod("Pending", conditions=[condition("PodScheduled", "False", message="0/3 nodes\nare available")]),
        Cause("Unschedulable", "waiting for capacity: 0/3 nodes are available"),
    ),
    with_a_message=(
        pod("Pending", waiting(reason="ImagePullBackOff", message="no such image")),
        Cause("ImagePullBackOff", "no such image"),
    ),
    without_a_message=(pod("Pending", waiting(reason="ErrImagePull")), Cause("ErrImagePull", "ErrImagePull")),
    an_init_container_comes_first=(
        pod("Pending", waiting(reason="ErrImagePull"), init=[waiting(reason="InvalidImageName")]),
        Cause("InvalidImageName", "InvalidImageName"),
    ),
)
def test_what_keeps_it_from_starting(body, expected):
    assert read_pod(body).obstacle == expected


@table(
    pending=(pod("Pending"), None),
    running=(pod("Running", exited(), running()), None),
    succeeded=(pod("Succeeded", exited()), SUCCEEDED),
    exit_code=(pod("Failed", exited(2)), AttemptResult.failed("Error", "container c0 exited with 2")),
    exit_message=(
        pod("Failed", exited(), exited(2, reason="Error", message="no table")),
        AttemptResult.failed("Error", "container c1 exited with 2: no table"),
    ),
    the_containers_reason=(
        pod("Failed", exited(137, reason="OOMKilled")),
        AttemptResult.failed("OOMKilled", "container c0 exited with 137 (OOMKilled)"),
    ),
    an_init_container=(
        pod("Failed", waiting(), init=[exited(1)]),
        AttemptResult.failed("Error", "container i0 exited with 1"),
    ),
    the_pods_reason_comes_first=(
        pod("Failed", exited(137), reason="DeadlineExceeded", message="too long"),
        AttemptResult.failed("DeadlineExceeded", "too long"),
    ),
    the_pods_reason_alone=(pod("Failed", reason="OutOfcpu"), AttemptResult.failed("OutOfcpu", "OutOfcpu")),
    no_cause=(pod("Failed"), AttemptResult.failed("Error", "its pod failed")),
)
def test_how_it_ended(body, expected):
    assert read_pod(body).result == expected


@table(
    still_running=(pod("Running", running(), conditions=disrupted(STARTED)), None),
    before_it_started=(pod("Failed", conditions=disrupted(SCHEDULED)), EVICTED),
    although_it_exited_0=(pod("Succeeded", exited(), conditions=disrupted(STARTED)), EVICTED),
    in_its_last_second=(pod("Succeeded", exited(), conditions=disrupted(ENDED)), EVICTED),
    after_it_ended=(pod("Succeeded", exited(), conditions=disrupted(SECOND_AFTER_END)), SUCCEEDED),
    called_off=(pod("Succeeded", exited(), conditions=disrupted(STARTED, "False")), SUCCEEDED),
    and_deleted=(pod("Failed", exited(143), metadata=DELETING, conditions=disrupted(STARTED)), EVICTED),
)
def test_eviction(body, expected):
    assert read_pod(body).result == expected


@table(
    before_it_was_scheduled=(
        pod("Pending", metadata=DELETING, spec={"nodeName": None}),
        AttemptResult.failed("PodDeleted", "its pod was deleted before it started"),
    ),
    still_stopping=(pod("Running", running(), metadata=DELETING), None),
    the_kubelet_saw_the_deletion=(
        pod("Succeeded", exited(), metadata={**DELETING, "generation": 2}, observedGeneration=2),
        DELETED,
    ),
    the_kubelet_had_finished_with_it=(
        pod("Succeeded", exited(), metadata={**DELETING, "generation": 2}, observedGeneration=1),
        SUCCEEDED,
    ),
    # Without observedGeneration, only the times tell.
    well_after_its_end=(pod("Succeeded", exited(), metadata={"deletionTimestamp": TWO_SECONDS_AFTER_END}), SUCCEEDED),
    too_close_to_tell=(pod("Succeeded", exited(), metadata={"deletionTimestamp": SECOND_AFTER_END}), DELETED),
    it_ended_in_the_grace_period=(
        pod("Succeeded", exited(), metadata={**DELETING, "deletionGracePeriodSeconds": 90}),
        DELETED,
    ),
    the_kubelet_reported_later=(
        pod("Succeeded", exited(), metadata=DELETING | status_written(MINUTE_AFTER_END)),
        DELETED,
    ),
    someone_else_reported_later=(
        pod("Succeeded", exited(), metadata=DELETING | status_written(MINUTE_AFTER_END, "other")),
        SUCCEEDED,
    ),
    no_container_ended=(pod("Failed", metadata=DELETING), DELETED),
)
def test_deletion(body, expected):
    assert read_pod(body).result == expected


def test_the_first_result_stands():
    deleted = pod("Succeeded", exited(), metadata={"deletionTimestamp": ENDED})
    assert read_pod(deleted, before=read_pod(pod("Succeeded", exited()))).result == SUCCEEDED
    assert read_pod(deleted, before=read_pod(pod("Running", running()))).result == DELETED


def wrote(*messages):
    return pod("Succeeded", *(exited(message=message) for message in messages))


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


def cut_at(limit):
    return AttemptResult.failed("InvalidOutputs", f"/dev/termination-log was cut at {limit} bytes; write less to it")


@table(
    an_object=(wrote(' {"rows": 3}\n'), AttemptResult(None, {"rows": 3})),
    plain_text=(wrote("done"), SUCCEEDED),
    a_list=(wrote("[1]"), SUCCEEDED),
    later_containers_win=(
        pod("Succeeded", exited(message='{"a": 2}'), init=[exited(message='{"a": 1, "b": 1}')]),
        AttemptResult(None, {"a": 2, "b": 1}),
    ),
    whole_at_the_limit=(wrote('{"a":"' + "x" * 4088 + '"}'), AttemptResult(None, {"a": "x" * 4088})),
    text_under_the_limit=(wrote("x" * 4095), SUCCEEDED),
    text_at_the_limit=(wrote("x" * 4096), cut_at(4096)),
    the_limit_counts_bytes=(wrote("é" * 2048), cut_at(4096)),
    an_object_that_was_cut=(wrote('{"a":"' + "x" * 4090), cut_at(4096)),
    containers_share_the_limit=(wrote("x" * 3072, "", "", ""), cut_at(3072)),
    too_deep=(
        wrote(nested(33)),
        AttemptResult.failed("InvalidOutputs", "/dev/termination-log nests more than 32 levels deep"),
    ),
    too_deep_in_lists=(
        wrote('{"a":' + "[" * 32 + "1" + "]" * 32 + "}"),
        AttemptResult.failed("InvalidOutputs", "/dev/termination-log nests more than 32 levels deep"),
    ),
)
def test_outputs(body, expected):
    assert read_pod(body).result == expected


def test_outputs_may_nest_32_levels():
    result = read_pod(wrote(nested(32))).result
    assert (result.failure, list(result.outputs)) == (None, ["a"])


def test_outputs_that_are_not_json_fail_the_attempt():
    failure = read_pod(wrote("{rows: 3}")).result.failure
    assert failure.reason == "InvalidOutputs" and failure.message.startswith("/dev/termination-log is not valid JSON: ")

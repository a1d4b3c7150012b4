"""How the engine judges a pod from its body."""

import pytest

from tests.unit.engine.builders import pod
from tidewheel.api.reasons import Cause
from tidewheel.api.values import parse_time
from tidewheel.engine.attempts.events import blocking_cause, killing
from tidewheel.engine.attempts.pods import read_pod
from tidewheel.engine.model.workloads import AttemptResult, Doubt, Lingering, Pod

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
    assert read_pod(body) == Pod(uid="pod", version=7, work_containers=("c0",))


@table(
    running=(pod("Running"), {"running": True}),
    pending=(pod("Pending"), {"running": False}),
    deleting=(pod(metadata=DELETING), {"deleting": True}),
    our_deadline=(pod(spec={"activeDeadlineSeconds": 1}), {"has_deadline": True}),
    its_own_deadline=(pod(spec={"activeDeadlineSeconds": 600}), {"has_deadline": False}),
    a_volume=(pod(spec={"volumes": [{"name": "data"}]}), {"mounts_volumes": True}),
    only_the_token_volume=(pod(spec={"volumes": [{"name": "kube-api-access-x1"}]}), {"mounts_volumes": False}),
    scheduled=(pod(conditions=[condition("PodScheduled")]), {"starting_since": parse_time(SCHEDULED)}),
    unscheduled=(pod(conditions=[condition("PodScheduled", "False")]), {"starting_since": None}),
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
    exit_code=(pod("Failed", exited(2)), AttemptResult.failed("Error", "container c0 exited with 2", "c0")),
    exit_message=(
        pod("Failed", exited(), exited(2, reason="Error", message="no table")),
        AttemptResult.failed("Error", "container c1 exited with 2: no table", "c1"),
    ),
    the_containers_reason=(
        pod("Failed", exited(137, reason="OOMKilled")),
        AttemptResult.failed("OOMKilled", "container c0 exited with 137 (OOMKilled)", "c0"),
    ),
    an_init_container=(
        pod("Failed", waiting(), init=[exited(1)]),
        AttemptResult.failed("Error", "container i0 exited with 1", "i0"),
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
    by_the_kubelet_which_says_so_afterwards=(
        pod("Succeeded", exited(), conditions=[{**disrupted(MINUTE_AFTER_END)[0], "reason": "TerminationByKubelet"}]),
        EVICTED,
    ),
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


def with_sidecar(phase, work, sidecar, **status):
    spec = {"initContainers": [{"name": "i0", "restartPolicy": "Always"}]}
    return pod(phase, work, init=[sidecar], spec=spec, **status)


def declaring(names, *states, **rest):
    return pod(*states, metadata={"annotations": {"tidewheel.dev/containers": names}}, **rest)


ON_A_MACHINE = {"conditions": [condition("PodScheduled")]}
WORK_FAILED = AttemptResult.failed("Error", "container c0 exited with 3", "c0")


@table(
    restarting=(
        with_sidecar("Running", running(), waiting(reason="CrashLoopBackOff"), **ON_A_MACHINE),
        {"obstacle": None, "starting_since": None},
    ),
    it_does_not_start_the_work=(
        with_sidecar("Pending", waiting(), running(), **ON_A_MACHINE),
        {"started_at": None, "starting_since": parse_time(SCHEDULED), "starting_container": "i0"},
    ),
    stopped_after_a_failure=(with_sidecar("Failed", exited(3), exited(143)), {"result": WORK_FAILED}),
    with_json_logs=(with_sidecar("Succeeded", exited(), exited(143, message="{}\n{}")), {"result": SUCCEEDED}),
    being_stopped=(with_sidecar("Running", exited(), running()), {"early_result": None, "lingering": None}),
)
def test_native_sidecars(body, expected):
    assert {name: getattr(read_pod(body), name) for name in expected} == expected


@table(
    while_an_init_container_runs=(pod("Pending", waiting(), init=[running()], **ON_A_MACHINE), None),
    from_its_end=(pod("Pending", waiting(reason="ErrImagePull"), init=[exited()], **ON_A_MACHINE), parse_time(ENDED)),
    an_injected_one=(declaring("c0", "Pending", waiting(), init=[running()], **ON_A_MACHINE), parse_time(SCHEDULED)),
    part_of_the_work=(pod("Pending", running(), waiting(), **ON_A_MACHINE), parse_time(SCHEDULED)),
    beside_an_injected_container=(declaring("c0", "Pending", running(), waiting(), **ON_A_MACHINE), None),
)
def test_from_when_the_start_timeout_counts(body, expected):
    assert read_pod(body).starting_since == expected


@table(
    a_failure=(pod("Running", exited(3), running()), {"early_result": WORK_FAILED, "result": None}),
    lingering=(
        pod("Running", exited(), running()),
        {"early_result": None, "lingering": Lingering(parse_time(ENDED), "c0", "c1")},
    ),
    injected=(declaring("c0", "Running", exited(), running()), {"early_result": SUCCEEDED}),
    injected_and_never_started=(declaring("c0", "Pending", exited(), waiting()), {"early_result": SUCCEEDED}),
    injected_and_ended=(declaring("c0", "Running", running(), exited()), {"early_result": None, "lingering": None}),
    all_renamed=(declaring("gone", "Running", exited(), running()), {"early_result": None}),
    told_to_stop=(
        declaring("c0", "Running", exited(), running(), spec={"activeDeadlineSeconds": 1}),
        {"early_result": None},
    ),
    being_evicted=(
        declaring("c0", "Running", exited(), running(), conditions=disrupted(STARTED)),
        {"early_result": None},
    ),
    injected_failed_later=(
        declaring("c0", "Failed", exited(), exited(1, finishedAt=MINUTE_AFTER_END)),
        {"result": SUCCEEDED},
    ),
    injected_failed_earlier=(
        declaring("c0", "Failed", exited(), exited(1, finishedAt=STARTED)),
        {"result": AttemptResult.failed("Error", "injected container c1 exited with 1", "c1")},
    ),
    the_first_failure=(
        pod("Failed", exited(1), exited(2, finishedAt=STARTED)),
        {"result": AttemptResult.failed("Error", "container c1 exited with 2", "c1")},
    ),
    failed_from_outside=(pod("Failed", exited()), {"result": AttemptResult.failed("Error", "its pod failed")}),
    injected_outputs=(declaring("c0", "Succeeded", exited(), exited(message='{"a":1}')), {"result": SUCCEEDED}),
)
def test_several_containers(body, expected):
    assert {name: getattr(read_pod(body), name) for name in expected} == expected


def reported(phase, sandbox_ended=None):
    sandbox = condition("PodReadyToStartContainers", "False" if sandbox_ended else "True", sandbox_ended or STARTED)
    return pod(phase, exited(), conditions=[sandbox, condition("ContainersReady", "False", ENDED)])


def test_a_success_is_doubted_only_if_the_work_may_have_ended_with_its_sandbox():
    at_once = reported("Succeeded", ENDED)
    assert read_pod(at_once).doubt is Doubt.KILLED
    assert read_pod(at_once, before=read_pod(reported("Running", ENDED))).doubt is Doubt.KILLED
    assert read_pod(at_once, before=read_pod(reported("Running"))).doubt is None
    assert read_pod(reported("Succeeded", SECOND_AFTER_END)).doubt is None


def event(reason, at=STARTED, path=None):
    return {"reason": reason, "message": "because", "lastTimestamp": at, "involvedObject": {"fieldPath": path}}


@table(
    blocking=([event("FailedMount"), event("MissingClusterDNS", ENDED)], Cause("FailedMount", "because")),
    harmless=([event("FailedScheduling"), event("DNSConfigForming")], None),
    overcome=([event("FailedMount"), event("Pulling")], None),
    again=([event("Pulling"), event("FailedCreatePodSandBox", ENDED)], Cause("FailedCreatePodSandBox", "because")),
)
def test_only_an_event_that_blocks_is_a_cause(body, expected):
    assert blocking_cause(body) == expected


def test_the_stop_of_a_sidecar_is_no_kill():
    events = [event("Killing", path="spec.initContainers{proxy}"), event("Killing", path="spec.containers{mesh}")]
    assert killing(events, ("work",)) is None
    assert killing([*events, event("Killing", path="spec.containers{work}")], ("work",)).failure.reason == "Killed"

import asyncio
import shlex

from tests.unit.operations.builders import blocker, body, instance, job, snapshot
from tidewheel.api.job import JobSpec
from tidewheel.kube.client import ApiError
from tidewheel.operations.blockers import explain
from tidewheel.periods.timetable import recurrence_of
from tidewheel.ports.requests import HISTORIES, Response


def why(*bodies, cluster=None, connection=()):
    """Of the first."""
    key = "sales", bodies[0]["metadata"]["name"]
    return asyncio.run(explain(snapshot(*bodies, cluster=cluster), key)).as_json(connection)


def names(told):
    return [link["name"] for link in told["chain"]]


def commands(told):
    return [remedy["command"] for remedy in told["remedies"]]


def test_statuses_that_name_each_other_end_the_chain():
    told = why(instance("x", "Waiting", blockedBy=blocker("y")), instance("y", "Waiting", blockedBy=blocker("x")))
    assert names(told) == ["x", "y"]


def test_a_full_job_leads_to_the_paused_run_that_fills_it():
    queued = instance("x", "Queued", "Concurrency", blockedBy=blocker("a", "Job"))
    paused = instance("y", "Paused", nodes={"load": {"phase": "Failed"}})
    told = why(queued, paused, instance("z", "Succeeded"))
    assert names(told) == ["x", "y"] and commands(told)[1] == "tidewheel rerun y --skip-node load -n sales"
    assert not why(queued, paused, instance("z", "Running"))["needsAction"]


def test_a_failure_that_a_backfill_will_run_leads_to_that_backfill():
    remaining = [{"name": "a", "remaining": ["2020-01-01T00:00:00Z/2020-01-03T00:00:00Z"]}]
    told = why(
        instance("x", "Waiting", "Upstream", gate={"needs": "End"}, blockedBy=blocker("y")),
        instance("y", "Failed"),
        body("Backfill", "january", {"suspend": True}, phase="Suspended", jobs=remaining),
    )
    assert commands(told) == ["""kubectl patch bf january --type merge -p '{"spec":{"suspend":false}}' -n sales"""]


def test_a_success_without_outputs_is_to_be_rerun():
    waiting = instance("x", "Waiting", "Upstream", gate={"needs": "Outputs"}, blockedBy=blocker("y"))
    assert commands(why(waiting, instance("y", "Succeeded", "Forced"))) == ["tidewheel rerun y -n sales"]


def test_a_canceled_run_whose_upstream_was_mended_is_its_own_root():
    canceled = instance("x", "Canceled", "UpstreamFailed", blockedBy=blocker("y"))
    assert commands(why(canceled, instance("y", "Succeeded")))[0] == "tidewheel rerun x -n sales"


def test_a_rerun_that_was_asked_for_needs_nothing_more():
    failed = instance("x", "Failed", observedGeneration=1)
    failed["spec"]["rerun"] = True
    assert why(failed)["chain"][0]["message"] == "about to run again" and not why(failed)["needsAction"]


def test_a_rerun_that_no_operator_took_up_is_told_as_such():
    succeeded = instance("x", "Succeeded", observedGeneration=1)
    succeeded["spec"]["rerun"], succeeded["metadata"]["generation"] = True, 2
    told = why(succeeded)
    assert told["needsAction"] and (told["chain"][0]["reason"], told["chain"][0]["late"]) == ("Overdue", True)


def test_mistaken_steering_is_taken_back():
    (command,) = commands(why(instance("x", "Waiting", "InvalidSteering", gate={"field": "skipNodes"})))
    assert shlex.split(command)[7] == '{"spec":{"skipNodes":null}}'


def test_a_future_period_of_a_suspended_job_needs_a_resume():
    upcoming = {**blocker("a-20990101-0000"), "planTime": "2099-01-01T00:00:00Z"}
    waiting = instance("x", "Waiting", "Upstream", "waiting for it", blockedBy=upcoming)
    assert commands(why(waiting, job("a", schedule={"daily": {}}, suspend=True))) == ["tidewheel resume a -n sales"]


def test_a_blocker_that_the_caller_may_not_read_ends_the_chain():
    class Refusing:
        async def find(self, resource, key):
            raise ApiError(Response(403, {"message": "forbidden"}))

    told = why(instance("x", "Waiting", blockedBy=blocker("y", namespace="raw")), cluster=Refusing())
    assert [(link["namespace"], link["phase"]) for link in told["chain"]] == [
        ("sales", "Waiting"),
        ("raw", "Forbidden"),
    ]


def test_a_caller_who_may_not_read_histories_is_told_that_the_chain_of_a_future_period_is_unknown():
    objects = snapshot(instance("x", "Scheduled", dueTime="2099-01-02T00:00:00Z"), job("a", schedule={"daily": {}}))
    objects.list_errors[HISTORIES] = ApiError(Response(403, {"message": "jobhistories is forbidden"}))
    chain = asyncio.run(explain(objects, ("sales", "x"))).as_json(())["chain"]
    assert [(link["kind"], link["phase"]) for link in chain] == [
        ("JobInstance", "Scheduled"),
        ("JobHistory", "Forbidden"),
    ]


def test_a_shell_reads_a_command_back_word_for_word():
    context = "--context=it's $(here); `there`"
    (command,) = commands(why(instance("x", "WaitingConfirmation"), connection=[context]))
    assert shlex.split(command) == ["tidewheel", "confirm", "x", "-n", "sales", context]


def test_a_due_instance_that_no_operator_took_up_is_told_as_such():
    told = why(instance("x", "Scheduled", dueTime="2020-01-02T00:00:00Z"))
    assert told["needsAction"] and "check that the operator is running" in told["chain"][0]["message"]
    assert not why(instance("x", "Scheduled", dueTime="2099-01-02T00:00:00Z"))["needsAction"]


def test_a_period_in_a_backlog_leads_to_what_holds_the_backlog():
    backlogged = job("a", schedule={"daily": {}})
    recurrence = recurrence_of(JobSpec.model_validate(backlogged["spec"]).schedule, "UTC", None)
    backlogged["status"] = {
        "since": "2019-12-01T00:00:00Z",
        "through": "2020-01-02T00:00:00Z",
        "recurrence": recurrence,
        "recurrences": [recurrence],
        "pending": [{"from": "2019-12-02T00:00:00Z", "to": "2020-01-02T00:00:00Z", "recurrence": 0}],
    }
    waiting = instance("x", "Waiting", "Upstream", "waiting for it", job="b", blockedBy=blocker("a-20200102-0000"))
    told = why(waiting, backlogged, instance("a-20191202-0000", "WaitingConfirmation"))
    assert commands(told) == ["tidewheel confirm a-20191202-0000 -n sales"]


def test_a_connection_that_does_not_work_needs_a_person():
    told = why(instance("x", "Waiting", "Object", blockedBy=blocker("lake", "Secret")))
    assert names(told) == ["x", "lake"] and told["needsAction"]

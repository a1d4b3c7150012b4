"""A run keeps its definition when its ControllerRevision is deleted, or its Job is deleted without its objects."""

from tests.cluster.harness import eventually, instance, job, shell
from tests.cluster.noon import UNTIL_RELEASED, Noon, has_history, logs, release, running_pod
from tests.cluster.runs import printed, rerun


def nodes(word):
    first = {"name": "first", "container": shell(f"true && {UNTIL_RELEASED} > /dev/null")}
    return [first, {"name": "second", "after": ["first"], "container": shell(f"echo '<{word}>'")}]


def test_deleted_revisions_are_made_again(ns):
    ns.apply(job("load", nodes=nodes("old")), instance("once", "load"))
    running_pod(ns, "once")
    ns.apply(job("load", nodes=nodes("new")))
    ns.ready("load")

    def revisions():
        return {body["metadata"]["name"]: body["data"] for body in ns.list("revision")}

    before = revisions()
    assert len(before) == 2
    ns.kubectl("delete", "controllerrevisions", "--all", "--wait=false")
    eventually(lambda: revisions() == before, revisions)
    ns.operator.restart()
    release(ns, "once")
    ns.reaches("once", "Succeeded")
    assert "<old>" in logs(ns, "once")


def test_a_job_that_is_deleted_without_its_objects_goes_and_its_run_goes_on(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, 0, noon.job("load", nodes=nodes("old")))
    period = noon.name("load")
    running_pod(ns, period)
    ns.kubectl("delete", "twjob", "load", "--cascade=orphan", "--timeout=100s")
    ns.operator.restart()
    release(ns, period)
    ns.reaches(period, "Succeeded", "Completed")
    assert "<old>" in logs(ns, period)

    ns.apply(noon.job("load", nodes=nodes("new")))
    has_history(ns, "load", (noon.at(0), noon.at(0), "Succeeded"))
    eventually(lambda: all("ownerReferences" in body["metadata"] for body in ns.list("ji")), "the new Job to own them")
    assert len(ns.pods(period)) == 2


def test_a_run_whose_earlier_revision_went_while_no_operator_ran_fails_and_can_be_rerun(new_workspace):
    ns = new_workspace()
    ns.operator.start()
    ns.apply(job("load", nodes=nodes("old")), instance("once", "load"))
    running_pod(ns, "once")
    ns.reaches("once", "Running")
    ns.operator.stop()
    ns.apply(job("load", "echo new"))
    ns.kubectl("delete", "controllerrevisions", "--all")
    ns.operator.start()
    assert "rerun it" in ns.reaches("once", "Failed", "DefinitionLost")["message"]
    rerun(ns, "once", "Succeeded")
    assert printed(ns, "once", run=2) == "new"

"""Reading JobHistories, and making them look as if they had been written some time ago."""

import time

from tests.cluster.harness import eventually, recurrence, timestamp
from tests.cluster.runs import label
from tidewheel.engine import last_runs, load_objects


def heads(ns, job):
    return [body for body in ns.list("jh", f"tidewheel.dev/job={job}") if "pageOf" not in body["spec"]]


def head(ns, job):
    """Waits until the Job has one JobHistory, apart from pages."""
    return eventually(lambda: len(found := heads(ns, job)) == 1 and found[0], f"one JobHistory of {job}")


def runs_of(ns, job):
    state = load_objects([body for kind in ("cal", "twjob", "jh") for body in ns.list(kind)], time.time())
    return last_runs(state.jobs[ns.name, job]) if (ns.name, job) in state.jobs else []


def has_runs(ns, job, *wanted):
    """Each is (instance, run, phase, reason), in any order. Returns the runs, oldest first."""

    def check():
        runs = runs_of(ns, job)
        found = sorted((run["instance"], run["run"], run["phase"], run["reason"]) for run in runs)
        return found == sorted(wanted) and runs

    return eventually(check, lambda: f"the runs of {job} to be {wanted}, not {runs_of(ns, job)}")


def completed(name, run=1):
    return name, run, "Succeeded", "Completed"


def until(body, date):
    """The Job with no period after this date. Its history stops there, like one that was last written then."""
    return {**body, "spec": {**body["spec"], "schedule": {**body["spec"]["schedule"], "end": date}}}


def backdate(ns, body, **times):
    """Undoes `until` in the stored history of this Job, and sets times in it. The operator must be stopped."""
    spec = {"recurrence": recurrence(body["spec"]), **{name: timestamp(instant) for name, instant in times.items()}}
    name = head(ns, body["metadata"]["name"])["metadata"]["name"]
    ns.api.call("PATCH", ns.path("jh", name), {"spec": spec}).raise_for_status()


def executed(pods):
    """The instance and run of each pod that a Watch has seen, sorted."""
    return sorted((label(pod, "instance"), int(label(pod, "run"))) for pod in pods.seen("ADDED"))

"""What kubectl alone tells: columns, short names and field descriptions."""

import re

from tests.cluster.harness import eventually, manifest
from tests.cluster.noon import Noon


def table(ns, *words):
    """Rows by name, cut at the columns of the header."""
    header, *lines = ns.kubectl("get", *words).stdout.splitlines()
    titles = list(re.finditer(r"\S+( \S+)*", header))
    ends = [title.start() for title in titles[1:]] + [None]
    rows = [{t[0]: line[t.start() : end].strip() for t, end in zip(titles, ends, strict=True)} for line in lines]
    return {row["NAME"]: row for row in rows}


def test_columns(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(
        ns,
        0,
        noon.job("held", taskGroup="db", owner="finance", description="Sums 订单"),
        noon.job("done", mode="DryRun"),
        manifest("TaskGroup", "db", limit=0, description="Connections"),
        noon.calendar("office"),
    )
    message = ns.reaches(noon.name("held"), "Queued")["message"]
    ns.reaches(noon.name("done"), "Succeeded")
    ns.reaches(noon.name("held", 1), "Scheduled")
    ns.ready("held")
    ns.ready("office", kind="cal")
    eventually(lambda: ns.status("tg", "db").get("queued"), "the group's status")

    held = table(ns, "twjobs")["held"]
    assert "02:00" in held["SCHEDULE"]
    assert (held["NEXT"], held["READY"]) == (noon.text(1), "True")
    assert "OWNER" not in held
    assert table(ns, "twjob", "-o", "wide")["held"].items() >= {"OWNER": "finance", "DESCRIPTION": "Sums 订单"}.items()

    instances = table(ns, "ji", "-o", "wide")
    queued = {"PHASE": "Queued", "REASON": "TaskGroup", "RUN": "1", "MESSAGE": message, "PLAN TIME": noon.text(0)}
    assert instances[noon.name("held")].items() >= {**queued, "JOB": "held", "FINISHED": ""}.items()
    assert instances[noon.name("done")]["FINISHED"]
    assert instances[noon.name("held", 1)]["MESSAGE"] == "waiting for its plan time"

    group = {"LIMIT": "0", "RUNNING": "0", "QUEUED": "1", "DESCRIPTION": "Connections"}
    assert table(ns, "tg", "-o", "wide")["db"].items() >= group.items()
    assert table(ns, "cal")["office"]["READY"] == "True"
    kinds = {name.partition(".")[0] for name in ns.kubectl("get", "tidewheel", "-o", "name").stdout.split()}
    assert kinds == {"job", "jobhistory", "jobinstance", "taskgroup", "schedulingcalendar"}


def test_kubectl_explain_describes_the_fields(new_workspace):
    ns = new_workspace()
    for path, words in {
        "twjob.spec.timeZone": "IANA",
        "twjob.spec.dependencies.rule": "Traditional",
        "twjob.spec.schedule.catchUp": "Latest",
        "ji.spec.rerun": "finished or Paused",
        "ji.status.phase": "WaitingConfirmation",
        "tg.spec.limit": "at once",
        "cal.spec.workdays": "holidays",
    }.items():
        assert words in " ".join(ns.kubectl("explain", path).stdout.partition("DESCRIPTION:")[2].split()), path
    for kind in ("twjob", "ji", "tg", "cal", "bf"):
        assert "<no description>" not in ns.kubectl("explain", f"{kind}.spec").stdout

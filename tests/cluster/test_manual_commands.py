"""The manual's `kubectl get` commands work, on whichever version of Kubernetes the cluster runs."""

import re
import shlex

from hack.cluster import state
from tests.cluster.harness import instance, job
from tests.unit.test_docs import MANUAL, README, code

_COMMAND = re.compile(r"^(?:\$ )?kubectl ((?:-n \S+ )?get .*?)(?: [|>] .*)?$", re.MULTILINE)


def listings():
    text = "\n".join(block for page in (README, *MANUAL) for block in code(page.read_text("utf-8")))
    commands = {tuple(shlex.split(line, comments=True)) for line in _COMMAND.findall(text)}
    return sorted([word for word in words if word not in ("-w", "--watch")] for words in commands)


def test_the_cluster_runs_the_version_that_was_asked_for(api):
    version = state.load(api.cluster).version
    assert api.call("GET", "version").json()["gitVersion"].startswith(f"v{version}.")
    assert (
        api.call("GET", "api/v1/nodes")
        .json()["items"][0]["status"]["nodeInfo"]["kubeletVersion"]
        .startswith(f"v{version}.")
    )


def test_every_listing_is_accepted_and_those_by_phase_find_their_instances(ns):
    ns.apply(job("bad", "false"), job("gated", requireConfirmation=True))
    ns.apply(instance("failed", "bad"), instance("unconfirmed", "gated"))
    ns.reaches("failed", "Failed")
    ns.reaches("unconfirmed", "WaitingConfirmation")
    results = {shlex.join(words): ns.kubectl(*words, check=False) for words in listings()}
    # An example may name an object that is not here.
    refused = {
        line: done.stderr for line, done in results.items() if done.returncode and "(NotFound)" not in done.stderr
    }
    assert refused == {}
    for phase, name in (("Failed", "failed"), ("WaitingConfirmation", "unconfirmed")):
        assert {done.stdout for line, done in results.items() if f'phase=="{phase}"' in line} == {name}

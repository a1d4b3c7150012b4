"""A namespace of one's own on the local cluster, with an operator that can be killed."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import requests
import yaml
from requests.adapters import HTTPAdapter, Retry

from tidewheel.api.job import JobSpec
from tidewheel.api.labels import API_VERSION
from tidewheel.api.leases import CLAIM
from tidewheel.periods.timetable import recurrence_of

BIN = Path(sys.executable).parent
FINISHED = ("Succeeded", "Failed", "Canceled", "Skipped")
# Generous, since many tests share two cores; a wait ends as soon as its condition holds.
PATIENCE = 120

_PATHS = {
    "twjob": ("apis/" + API_VERSION, "jobs"),
    "ji": ("apis/" + API_VERSION, "jobinstances"),
    "tg": ("apis/" + API_VERSION, "taskgroups"),
    "cal": ("apis/" + API_VERSION, "schedulingcalendars"),
    "bf": ("apis/" + API_VERSION, "backfills"),
    "jh": ("apis/" + API_VERSION, "jobhistories"),
    "batch": ("apis/batch/v1", "jobs"),
    "revision": ("apis/apps/v1", "controllerrevisions"),
    "lease": ("apis/coordination.k8s.io/v1", "leases"),
    "pod": ("api/v1", "pods"),
    "event": ("api/v1", "events"),
    "secret": ("api/v1", "secrets"),
    "serviceaccount": ("api/v1", "serviceaccounts"),
}


def manifest(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def shell(script):
    return {"image": "busybox:1.37", "command": ["sh", "-c", script]}


def job(name, script="true", **spec):
    """A Job whose pods stop within a second of being told to."""
    spec.setdefault("container", shell(script))
    spec.setdefault("template", {"spec": {"terminationGracePeriodSeconds": 1}})
    return manifest("Job", name, **spec)


def instance(name, job, **spec):
    return manifest("JobInstance", name, job=job, **spec)


def timestamp(instant):
    return datetime.fromtimestamp(instant, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def period_name(job, instant):
    """Of a Job in UTC."""
    return f"{job}-{datetime.fromtimestamp(instant, UTC):%Y%m%d-%H%M}"


def recurrence(spec):
    """Of a Job's spec, as its history stores it."""
    parsed = JobSpec.model_validate(spec)
    return recurrence_of(parsed.schedule, parsed.time_zone, parsed.calendar)


def condition(body, kind):
    return next((c for c in body.get("status", {}).get("conditions", []) if c["type"] == kind), {})


def eventually(check, what="", timeout=PATIENCE):
    """Returns the first true value of `check`."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what or check}"
        time.sleep(0.25)
    return value


class Api:
    """Reads without starting kubectl, which would cost more than all the rest."""

    def __init__(self, cluster):
        from kubernetes import config
        from kubernetes.client import Configuration

        settings = Configuration()
        config.load_kube_config(str(cluster.kubeconfig), client_configuration=settings)
        self.cluster = cluster
        self.server = settings.host
        self.session = requests.Session()
        # The API server answers 429 while it fills its cache of a new kind, and says when to ask again.
        again = Retry(10, connect=0, read=False, status_forcelist=[429], allowed_methods=None, raise_on_status=False)
        self.session.mount("https://", HTTPAdapter(max_retries=again))
        self.session.trust_env = False
        self.session.verify = settings.ssl_ca_cert
        self.session.cert = (settings.cert_file, settings.key_file) if settings.cert_file else None
        self.session.headers["Authorization"] = next(iter(settings.api_key.values()), None)

    def call(self, method, path, body=None, **query):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}"}
        return self.session.request(
            method, f"{self.server}/{path}", json=body, params=query, headers=headers, timeout=60
        )


class Operator:
    def __init__(self, kubeconfig, namespaces, log, identity="test"):
        self.arguments = ["--kubeconfig", str(kubeconfig), "--identity", identity]
        self.arguments += [word for namespace in namespaces for word in ("-n", namespace)]
        self.log = log
        self.process = None

    def start(self, *flags, wait=True):
        before = self.output().count("leading as")
        with self.log.open("a") as log:
            command = [BIN / "tidewheel", "operator", *self.arguments, *flags]
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, "TMPDIR": str(self.log.parent)})
        if wait:
            eventually(
                lambda: self.process.poll() is not None or self.output().count("leading as") > before, "a leader"
            )
            assert self.process.poll() is None, self.output()

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)
            self.process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self, *flags):
        """Kills it and starts it again."""
        self.kill()
        self.start(*flags)

    def output(self):
        return self.log.read_text() if self.log.exists() else ""


class Workspace:
    """Kinds go by the keys of `_PATHS`."""

    def __init__(self, api, folder):
        self.api = api
        self.folder = folder
        self.name = f"test-{secrets.token_hex(4)}"
        self.operator = Operator(api.cluster.kubeconfig, [self.name], folder / f"{self.name}.log")
        api.call("POST", "api/v1/namespaces", {"metadata": {"name": self.name}}).raise_for_status()
        eventually(lambda: self.get("serviceaccount", "default"), "the default service account")

    def path(self, kind, name=""):
        root, plural = _PATHS[kind]
        return f"{root}/namespaces/{self.name}/{plural}/{name}".rstrip("/")

    def run(self, command, stdin=None, check=True):
        environment = {**os.environ, "KUBECONFIG": str(self.api.cluster.kubeconfig)}
        done = subprocess.run(command, input=stdin, text=True, capture_output=True, env=environment, timeout=600)
        assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done

    def kubectl(self, *words, stdin=None, check=True):
        cache = f"--cache-dir={self.api.cluster.folder / 'kubectl-cache'}"
        return self.run([self.api.cluster.kubectl, cache, "-n", self.name, *words], stdin, check)

    def tidewheel(self, *words, stdin=None, check=True):
        return self.run([BIN / "tidewheel", *words, "-n", self.name], stdin, check)

    def apply(self, *manifests, check=True):
        return self.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(manifests), check=check)

    def patch(self, kind, name, check=True, **spec):
        return self.kubectl("patch", kind, name, "--type=merge", "-p", json.dumps({"spec": spec}), check=check)

    def get(self, kind, name):
        response = self.api.call("GET", self.path(kind, name))
        if response.status_code == 404:
            return None
        response.raise_for_status()
        return response.json()

    def list(self, kind, selector=None):
        response = self.api.call("GET", self.path(kind), labelSelector=selector)
        response.raise_for_status()
        return response.json()["items"]

    def elections(self):
        """The Leases on which replicas elect their leader."""
        return [lease for lease in self.list("lease") if lease["metadata"]["name"] != CLAIM]

    def status(self, kind, name):
        return (self.get(kind, name) or {}).get("status", {})

    def reaches(self, name, phase, reason=None, kind="ji", timeout=PATIENCE):
        """Waits for this phase in answer to the present spec, and returns the status."""

        def check():
            body = self.get(kind, name) or {"metadata": {"generation": 0}}
            status, generation = body.get("status", {}), body["metadata"]["generation"]
            current = status.get("observedGeneration") == generation or (phase, generation) == ("Scheduled", 1)
            return current and status.get("phase") == phase and reason in (None, status.get("reason")) and status

        return eventually(check, lambda: f"{name} to be {phase} {reason or ''}: {self.status(kind, name)}", timeout)

    def ready(self, name, value="True", kind="twjob"):
        """Waits for this value of Ready in answer to the present spec, and returns the condition."""

        def check():
            body = self.get(kind, name)
            found = condition(body, "Ready")
            return (
                found.get("status") == value and found["observedGeneration"] == body["metadata"]["generation"] and found
            )

        return eventually(check, lambda: f"{name} to have Ready={value}: {self.status(kind, name)}")

    def pods(self, instance):
        """Oldest first."""
        pods = self.list("pod", f"tidewheel.dev/instance={instance}")
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])

    def log(self, pod):
        return self.api.call("GET", self.path("pod", pod["metadata"]["name"]) + "/log").content.decode()

    def after_downtime(self, seconds, *manifests):
        """Applies Jobs as if that had been done `seconds` ago, just before the operator went down, and starts it.
        Their periods since then are due at once, as live periods.

        It gives each Job a status as version 0.1.0 wrote it, which counts only for a Job without a JobHistory."""
        self.operator.stop()
        self.apply(*manifests)
        then = timestamp(time.time() - seconds)
        for name in (body["metadata"]["name"] for body in manifests if body["kind"] == "Job"):
            assert not self.list("jh", f"tidewheel.dev/job={name}"), f"Job {name} has a history already"
            spec = self.get("twjob", name)["spec"]
            status = {"since": then, "through": then, "suspended": spec.get("suspend", False)}
            if "schedule" in spec:
                status["recurrence"] = recurrence(spec)
            self.api.call("PATCH", self.path("twjob", name) + "/status", {"status": status}).raise_for_status()
        self.operator.start()

    def close(self):
        self.operator.kill()
        self.api.call("DELETE", f"api/v1/namespaces/{self.name}")
        for kind in ("ji", "batch", "pod"):
            for body in self.list(kind):
                if body["metadata"].get("finalizers"):
                    self.api.call(
                        "PATCH", self.path(kind, body["metadata"]["name"]), {"metadata": {"finalizers": None}}
                    )

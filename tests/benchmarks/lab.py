"""What every benchmark uses: a cluster of its own, the real operator, and the audit log for exact times."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import orjson

from hack import cluster
from tidewheel.kube import watching
from tidewheel.kube.client import path_of
from tidewheel.ports.requests import (
    BACKFILLS,
    PODS,
    Request,
    Resource,
    Verb,
    creation,
    encode,
)

TIDEWHEEL = Path(sys.executable).parent / "tidewheel"
NAMESPACES = Resource("v1", "namespaces", "Namespace")
ACCOUNTS = Resource("v1", "serviceaccounts", "ServiceAccount")
NO_LIMIT = ("--qps", "100000", "--burst", "100000")
CONTAINER = {"name": "main", "image": "busybox:1.37", "command": ["true"]}
REAL_POD = {"spec": {"containers": [CONTAINER], "restartPolicy": "Never"}}
# Created and never run, so that the node is not what is measured.
IDLE_POD = {"spec": {**REAL_POD["spec"], "schedulerName": "none"}}


@dataclass
class Figure:
    """One line of the report. With a bound, `value` must be at most that, or at least it if `higher` is better."""

    name: str
    value: float
    unit: str
    bound: float | None = None
    higher: bool = False

    @property
    def met(self):
        return self.bound is None or (self.value >= self.bound if self.higher else self.value <= self.bound)


@dataclass
class Call:
    received: float
    answered: float
    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    agent: str
    code: int
    uri: str


class Audit:
    """The requests that the API server has answered since this was made."""

    def __init__(self, path):
        self._file = path.open("rb")
        self._file.seek(0, os.SEEK_END)
        self._rest = b""
        self.calls = []

    def read(self):
        *lines, self._rest = (self._rest + self._file.read()).split(b"\n")
        for line in lines:
            entry = orjson.loads(line) if line.startswith(b'{"kind"') else {}
            if entry.get("stage") == "ResponseComplete" and (subject := entry.get("objectRef")):
                times = (
                    datetime.fromisoformat(entry[k]).timestamp() for k in ("requestReceivedTimestamp", "stageTimestamp")
                )
                where = (subject.get(part, "") for part in ("resource", "subresource", "namespace", "name"))
                code = entry["responseStatus"]["code"]
                self.calls.append(
                    Call(*times, entry["verb"], *where, entry.get("userAgent", ""), code, entry["requestURI"])
                )
        return self.calls

    def of_operator(self, namespace):
        """Less its lease and its watches."""
        ours = (call for call in self.read() if call.agent == "tidewheel-operator" and call.namespace == namespace)
        return [call for call in ours if call.resource != "leases" and call.verb != "watch"]

    def creations(self, resource, namespace):
        """When each was stored."""
        path = path_of(resource, (namespace, ""))
        made = (call for call in self.read() if call.code == 201 and call.uri.startswith(path))
        return sorted(call.answered for call in made if "dryRun" not in call.uri and not call.subresource)


class Operator:
    def __init__(self, process, log):
        self.process = process
        self.log = log

    def cpu_seconds(self):
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def megabytes(self, field="VmRSS"):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    async def leading(self):
        await until(lambda: "leading as" in self.log.read_text(), every=0.05)

    async def quiet(self, seconds=2):
        """Until it has used next to no processor time for a while."""
        while True:
            before = self.cpu_seconds()
            await asyncio.sleep(seconds)
            assert self.process.poll() is None, self.log.read_text()[-2000:]
            if self.cpu_seconds() - before < 0.01 * seconds:
                return


async def until(check, every=0.5, timeout=900):
    deadline = time.monotonic() + timeout
    while not (value := await found if asyncio.iscoroutine(found := check()) else found):
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(every)
    return value


async def sleep_until(instant):
    await asyncio.sleep(instant - time.time())


def minute_after(seconds):
    return int(time.time() + seconds) // 60 * 60 + 60


def named(namespace, name, **parts):
    return {"metadata": {"namespace": namespace, "name": name}, **parts}


def batch_job(namespace, name, template):
    return named(namespace, name, spec={"backoffLimit": 0, "template": template})


class Lab:
    def __init__(self, running, client):
        self.cluster = running
        self.client = client

    def audit(self):
        return Audit(self.cluster.audit_log)

    async def controller_manager(self, *flags):
        await asyncio.to_thread(cluster.restart_controller_manager, flags, self.cluster.folder)

    async def namespace(self, stem):
        name = f"{stem}-{secrets.token_hex(2)}"
        await self.create(NAMESPACES, named("", name))

        async def has_account():
            return (await self.client.send(Request(Verb.GET, ACCOUNTS, (name, "default")))).ok

        await until(has_account, every=0.1)
        return name

    async def create(self, resource, body):
        return await self.client.must(creation(resource, body))

    async def planned(self, namespace, backfill):
        """A Backfill of a new Job first waits for some seconds, in which the operator is quiet."""

        async def has_total():
            return "total" in (await self.get(BACKFILLS, (namespace, backfill)))["status"]

        await until(has_total)

    async def patch(self, resource, key, **spec):
        return await self.client.must(Request(Verb.MERGE, resource, key, encode({"spec": spec})))

    async def set_status(self, resource, key, status):
        patch = encode([{"op": "add", "path": "/status", "value": status}])
        return await self.client.must(Request(Verb.PATCH_STATUS, resource, key, patch))

    async def get(self, resource, key):
        return (await self.client.send(Request(Verb.GET, resource, key))).body

    async def list(self, resource, namespace, **query):
        return [item async for page in self.client.pages(resource, namespace, query) for item in page]

    async def each(self, items, work, workers=32):
        pending = iter(items)

        async def worker():
            for item in pending:
                await work(item)

        await asyncio.gather(*(worker() for _ in range(workers)))

    async def create_all(self, resource, bodies):
        await self.each(bodies, lambda body: self.create(resource, body))

    async def watch(self, resource, namespace, on_event):
        """Returns a task that reports every change from now on."""

        async def follow(version):
            while True:  # the API server ends a watch that falls behind
                async with watching.watch(self.client, resource, namespace, "", version) as response:
                    async for events, reached in watching.batches(response.content):
                        now, version = time.time(), reached
                        for event in events:
                            on_event(now, event)

        task = asyncio.create_task(follow(await self.client.version_of(resource, namespace)))
        await asyncio.sleep(0.2)
        return task

    @asynccontextmanager
    async def operator(self, namespaces, *flags, wait=True):
        log = self.cluster.logs / f"operator-{namespaces[0]}.log"
        command = [TIDEWHEEL, "operator", "--kubeconfig", self.cluster.kubeconfig, *flags]
        command += [word for namespace in namespaces for word in ("-n", namespace)]
        with log.open("w") as output:
            operator = Operator(subprocess.Popen(command, stderr=output), log)
        try:
            if wait:
                await operator.leading()
            yield operator
        finally:
            operator.process.send_signal(signal.SIGTERM)
            await asyncio.to_thread(operator.process.wait)
        assert not (traces := [line for line in log.read_text().splitlines() if "Traceback" in line]), traces[0]


async def finish_pods(lab, namespace):
    """Plays the kubelet for pods that no node runs: each succeeds as soon as it exists."""
    tasks = set()

    def on_event(_time, event):
        if event["type"] == "ADDED":
            key = namespace, event["object"]["metadata"]["name"]
            patch = encode([{"op": "add", "path": "/status/phase", "value": "Succeeded"}])
            tasks.add(task := asyncio.create_task(lab.client.send(Request(Verb.PATCH_STATUS, PODS, key, patch))))
            task.add_done_callback(tasks.discard)

    return await lab.watch(PODS, namespace, on_event)

"""Manifests that state only what is special."""

from tidewheel.api.labels import API_VERSION
from tidewheel.engine import Monitor

HOURLY = {"hourly": {}}


def manifest(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def job(name, schedule=None, **spec):
    return manifest("Job", name, container={"image": "busybox"}, **({"schedule": schedule} if schedule else {}), **spec)


def daily(at):
    return {"daily": {"at": at}}


def instance(name, job, **spec):
    return manifest("JobInstance", name, job=job, **spec)


def backfill(name, jobs, first, last, **spec):
    return manifest("Backfill", name, jobs=jobs, ranges=[{"from": first, "to": last}], **spec)


def in_namespace(namespace, *manifests):
    return [{**each, "metadata": {**each["metadata"], "namespace": namespace}} for each in manifests]


def ran(world):
    """Each execution as instance/run/node/attempt, in the order of their start."""
    return [f"{pod.instance}/{pod.run}/{pod.node}/{pod.attempt}" for pod in world.executions]


class Lenient(Monitor):
    """Notes the engine's errors and lets it go on, as the real operator does."""

    def __init__(self):
        self.errors = []

    def on_error(self, subject, error):
        self.errors.append(error)

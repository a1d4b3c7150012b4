"""Tells from a key of the write queue which requests are alike, so that trouble with some holds back only those."""

from collections.abc import Hashable

from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.runtime.write_entry import Lane
from tidewheel.ports.requests import Priority, Resource


def classify_write(key: Hashable, priority: Priority) -> tuple[Lane, str]:
    """Keys of one shape are requests of one kind. The sender is the Job that they are for, or else their object."""
    if not isinstance(key, tuple):
        namespace, sender = _sender(key)
        return Lane(namespace, type(key), priority), sender
    namespace, sender = next(filter(any, map(_sender, key)), ("", ""))
    kind: tuple[object, ...] = tuple(part if isinstance(part, Resource) else type(part) for part in key)
    return Lane(namespace, kind, priority), sender


def _sender(subject: object) -> tuple[str, str]:
    if isinstance(subject, Instance):
        return subject.job.key
    if isinstance(subject, Attempt):
        return subject.key[0], subject.job_name or ""
    if isinstance(subject, str):  # the namespace of an Event
        return subject, ""
    return getattr(subject, "key", ("", ""))

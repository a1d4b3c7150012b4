"""Copying a cluster's objects and creating them in another, as backup tools do."""

from contextlib import suppress

from tidewheel.simulator.store import Refused
from tidewheel.simulator.world import KINDS, World

COPIED = ("cal", "tg", "twjob", "ji", "bf", "jh")


def back_up(world):
    return [(kind, body) for kind in COPIED for body in world.list(kind) if "deletionTimestamp" not in body["metadata"]]


def new_cluster(old, **options):
    world = World(old.now, **options)
    world.store.version = old.store.version  # UIDs come from it, and must differ from those in a copy
    world.outside._streams = old.outside._streams
    return world


def restore(world, kind, body, *, status, owners=False):
    """An object that exists is left alone. The status follows its object a moment later."""
    kept = ("namespace", "name", "labels", "annotations", "finalizers", *(["ownerReferences"] if owners else []))
    metadata = {name: body["metadata"][name] for name in kept if name in body["metadata"]}
    with suppress(Refused):
        created = world.store.create(KINDS[kind], {"kind": body["kind"], "metadata": metadata, "spec": body["spec"]})
        if status and kind != "jh":
            world.clock.after(0.02, _patch_status, world, kind, created["metadata"]["name"], body["status"])


def put_back(world, copy, order, pause=1, status=False, owners=False):
    for kind in order:
        for body in (body for each, body in copy if each == kind):
            restore(world, kind, body, status=status, owners=owners)
        world.run(pause)
    return world


def _patch_status(world, kind, name, status):
    if body := world.get(kind, name):
        world.store.update_status(KINDS[kind], {**body, "status": {**body["status"], **status}})

"""Puts what a simulated operator has made of some days into a real namespace, as if it had happened there."""

import json

_KINDS = ("cal", "tg", "twjob", "bf", "jh", "ji")  # owners first, so that what they own can name them


def transplant(world, ns):
    """The world's objects must be in a namespace of the same name. Each UID that they mention becomes the real one,
    since otherwise they would count as restored copies."""
    uids = {}

    def with_real_uids(body):
        text = json.dumps(body)
        for old, new in uids.items():
            text = text.replace(old, new)
        return json.loads(text)

    def send(method, path, body):
        answer = ns.api.call(method, path, with_real_uids(body))
        assert answer.ok, answer.text
        return answer.json()

    for kind in _KINDS:
        for body in world.list(kind):
            metadata = body["metadata"]
            kept = {
                key: metadata[key] for key in ("name", "labels", "annotations", "ownerReferences") if key in metadata
            }
            made = send("POST", ns.path(kind), {**body, "metadata": kept})
            uids[metadata["uid"]], path = made["metadata"]["uid"], ns.path(kind, metadata["name"])
            if kind == "jh":
                send("PATCH", path, {"spec": body["spec"]})
            else:
                send("PATCH", f"{path}/status", {"status": {**body["status"], "observedGeneration": 1}})

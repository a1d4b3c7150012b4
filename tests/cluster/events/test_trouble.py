"""A bad connection shows its cause and no credential, keeps no other Job waiting, and heals once it is mended."""

import json
import socket
from base64 import b64encode

from hack.kafka import PASSWORD, USERNAME, free_ports
from tests.cluster.events.helpers import BROKER_B, connection, consumer, instance_of, output, start, trigger_is, values
from tests.cluster.events.test_objects import awaiting, run, waits_for
from tests.unit.connectors.servers import ACCESS_KEY, SECRET_KEY

WRONG = "a-wrong-credential"


@BROKER_B
def test_trouble_is_shown_and_heals(new_workspace, kafka, dis, store):
    ns = new_workspace()
    ns.operator.start("--connections-in", ns.name, "--verbose")
    topic, stream, bucket = kafka.create(), dis.create(), store.bucket("x")
    good = kafka.secret("SASL_SSL")
    with socket.create_server(("127.0.0.1", 0)) as hung:
        broken = {
            "password": ("AuthenticationFailed", {"password": WRONG}),
            "down": ("Unreachable", {"bootstrapServers": f"127.0.0.1:{free_ports(1)[0]}"}),
            "hung": ("Unreachable", {"bootstrapServers": f"127.0.0.1:{hung.getsockname()[1]}"}),
            "incomplete": ("InvalidConnection", {"password": ""}),
        }
        ns.apply(
            *(connection(name, good | changes) for name, (_, changes) in broken.items()),
            *(consumer(name, kafka.trigger(topic, name), mode="DryRun") for name in broken),
            connection("dis", dis.secret(secretKey=WRONG)),
            consumer("dis", dis.trigger(stream, "dis"), mode="DryRun"),
            connection("lake", store.secret()),
            connection("locked", store.secret(secretKey=WRONG)),
            awaiting("no-bucket", f"s3://{bucket}-later/x"),
            awaiting("locked", f"s3://{bucket}/x", connection="locked"),
            run("no-bucket"),
            run("locked"),
        )
        start(ns, connection("healthy", good), consumer("healthy", kafka.trigger(topic, "healthy"), mode="DryRun"))
        kafka.send(topic, b"meanwhile")
        ns.reaches(instance_of(ns, "healthy", "meanwhile"), "Succeeded")
        for name, (reason, _) in {**broken, "dis": ("AuthenticationFailed", {})}.items():
            assert f"connection {name}:" in trigger_is(ns, name, state="Failing", reason=reason)["message"]
            assert ns.ready(name, "False")["reason"] == reason
    waits_for(ns, "no-bucket-1", f"the bucket {bucket}-later does not exist")
    waits_for(ns, "locked-1", "refused the accessKey or secretKey")
    shown = json.dumps([ns.list(kind) for kind in ("twjob", "ji")])

    store.bucket("x", name=f"{bucket}-later")
    mended = [connection("dis", dis.secret()), connection("locked", store.secret())]
    ns.apply(*mended, *(connection(name, good) for name in broken), connection("healthy", good | {"password": WRONG}))
    for name in (*broken, "dis"):
        trigger_is(ns, name, state="Connected")
        ns.ready(name)
    trigger_is(ns, "healthy", state="Failing", reason="AuthenticationFailed")
    kafka.send(topic, b"mended")
    for name in broken:
        ns.reaches(instance_of(ns, name, "mended"), "Succeeded")
    assert output(ns, "no-bucket-1") == output(ns, "locked-1") == "ran\n"

    assert values(ns, "healthy") == ["meanwhile"]
    ns.apply(connection("healthy", good))
    ns.reaches(instance_of(ns, "healthy", "mended"), "Succeeded")

    shown += json.dumps([ns.list(kind) for kind in ("event", "revision", "pod")]) + ns.operator.output()
    for credential in (USERNAME, PASSWORD, ACCESS_KEY, SECRET_KEY, WRONG):
        assert credential not in shown
        assert b64encode(credential.encode()).decode() not in shown


def test_the_operator_stops_cleanly_while_a_broker_hangs(ns):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        secret = connection("events", {"bootstrapServers": f"127.0.0.1:{hung.getsockname()[1]}"})
        ns.apply(secret, consumer("hung", {"kafka": {"connection": "events", "topic": "orders"}}))
        hung.settimeout(120)
        with hung.accept()[0]:
            process = ns.operator.process
            ns.operator.stop()
    assert process.returncode == 0
    assert "Traceback" not in ns.operator.output()


def test_only_connections_of_namespaces_that_opted_in_are_read(new_workspace, dis):
    ns, stream = new_workspace(), dis.create()
    ns.operator.start()
    ns.apply(
        connection("events", dis.secret()),
        connection("opaque", dis.secret(), "Opaque"),
        consumer("typed", dis.trigger(stream)),
        consumer("opaque", dis.trigger(stream, "opaque")),
    )
    assert "--connections-in" in trigger_is(ns, "typed", reason="ConnectionsNotAllowed")["message"]
    assert dis.requests == []
    ns.operator.restart("--connections-in", ns.name)
    trigger_is(ns, "typed", state="Connected")
    assert "tidewheel.dev/connection" in trigger_is(ns, "opaque", reason="ConnectionNotFound")["message"]

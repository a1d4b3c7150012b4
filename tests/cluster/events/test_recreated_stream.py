"""A stream that is deleted and created again with messages not taken stalls its Job until a person lets it go on."""

from tests.cluster.events.helpers import connection, consumer, instance_of, restart, start, trigger_is, values


def test_the_stall_outlasts_a_restart(ns, service):
    stream, other = service.create(), service.create()
    jobs = (
        consumer("orders", service.trigger(stream), "false"),
        consumer("probe", service.trigger(other), mode="DryRun"),
    )
    start(ns, connection("events", service.secret()), *jobs)
    service.send(stream, b"bad", b"unread", b"unread")
    trigger_is(ns, "orders", state="Held", lag=2)
    service.recreate(stream)
    service.send(stream, b"new")
    assert "2 of its messages" in trigger_is(ns, "orders", reason="PositionLost")["message"]
    ns.kubectl("delete", "ji", instance_of(ns, "orders", "bad"))

    restart(ns)
    for value in ("one", "two"):  # by then the new process has polled both streams
        service.send(other, value.encode())
        ns.reaches(instance_of(ns, "probe", value), "Succeeded")
    assert "2 of its messages" in trigger_is(ns, "orders", state="Stalled", reason="PositionLost")["message"]
    assert values(ns, "orders") == []

"""What Kafka triggers cost: the same 200 Jobs without them and with them, on a real broker."""

import asyncio
import os
import tempfile
from pathlib import Path

from hack.kafka import Broker
from tests.benchmarks.lab import IDLE_POD, Figure, named, until
from tests.cluster.events.kafka_service import Kafka
from tidewheel.ports.requests import INSTANCES, JOBS, Resource

SECRETS = Resource("v1", "secrets", "Secret")
COUNT = 200
IDLE_SECONDS = 30


async def triggers(lab):
    with tempfile.TemporaryDirectory(prefix="tidewheel-kafka-") as folder:
        broker = await asyncio.to_thread(Broker, Path(folder))
        await asyncio.to_thread(broker.start)
        try:
            kafka = Kafka(broker)
            topics = [await asyncio.to_thread(kafka.create) for _ in range(COUNT)]
            plain_size, plain_idle = await without_triggers(lab)
            shared_size, shared_idle = await with_triggers(lab, kafka, topics, connections=1)
            spread_size, spread_idle = await with_triggers(lab, kafka, topics, connections=20)
            apart_size, apart_idle = await with_triggers(lab, kafka, topics, connections=COUNT)
        finally:
            broker.kill()
    title = f"{COUNT} Kafka triggers"
    return [
        Figure(f"{title}: memory of the same Jobs without them", plain_size, "MB"),
        Figure(f"{title}: idle processor without them", plain_idle * 100, "%"),
        Figure(f"{title}: added memory, one connection", shared_size - plain_size, "MB", 200),
        Figure(f"{title}: idle processor, one connection", shared_idle * 100, "%"),
        Figure(f"{title}: added memory, 20 connections", spread_size - plain_size, "MB", 200),
        Figure(f"{title}: idle processor, 20 connections", spread_idle * 100, "%"),
        Figure(f"{title}: added memory, a connection each", apart_size - plain_size, "MB", 200),
        Figure(f"{title}: idle processor, a connection each", apart_idle * 100, "%"),
    ]


def job(namespace, number, **spec):
    return named(namespace, f"job-{number}", spec={"mode": "DryRun", "template": IDLE_POD, **spec})


async def without_triggers(lab):
    namespace = await lab.namespace("plain")
    await lab.create_all(JOBS, (job(namespace, n) for n in range(COUNT)))
    async with lab.operator([namespace]) as operator:
        await lab.create_all(INSTANCES, (named(namespace, f"run-{n}", spec={"job": f"job-{n}"}) for n in range(COUNT)))
        return await idle_after_one_run_each(lab, namespace, operator)


async def with_triggers(lab, kafka, topics, connections):
    namespace = await lab.namespace("triggered")
    for n in range(connections):
        keys = kafka.secret("SASL_SSL", number=str(n))  # equal Secrets would count as one connection
        await lab.create(SECRETS, named(namespace, f"events-{n}", type="tidewheel.dev/connection", stringData=keys))
    sources = (kafka.trigger(topic, f"events-{n % connections}") for n, topic in enumerate(topics))
    await lab.create_all(JOBS, (job(namespace, n, trigger=source) for n, source in enumerate(sources)))

    async def all_connected():
        statuses = [body.get("status", {}).get("trigger", {}) for body in await lab.list(JOBS, namespace)]
        return all(status.get("state") == "Connected" for status in statuses)

    async with lab.operator([namespace], "--connections-in", namespace) as operator:
        await until(all_connected)
        await lab.each(topics, lambda topic: asyncio.to_thread(kafka.send, topic, b"x" * 1000))
        figures = await idle_after_one_run_each(lab, namespace, operator)
        assert await all_connected()
        return figures


async def idle_after_one_run_each(lab, namespace, operator):
    """Resident memory, and the share of one core that it uses with nothing to run."""

    async def all_succeeded():
        phases = [body.get("status", {}).get("phase") for body in await lab.list(INSTANCES, namespace)]
        return phases.count("Succeeded") == COUNT

    await until(all_succeeded)
    await asyncio.sleep(5)  # for the last statuses and commits
    before = cpu_seconds(operator)
    await asyncio.sleep(IDLE_SECONDS)
    return operator.megabytes(), (cpu_seconds(operator) - before) / IDLE_SECONDS


def cpu_seconds(operator):
    """Of all its threads: Operator.cpu_seconds would leave out librdkafka's."""
    user, system = Path(f"/proc/{operator.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

"""A real Kafka broker on loopback. `python -m hack.kafka` runs one until interrupted; `--install` only fetches it."""

import argparse
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path

from hack.cluster.cache import cached
from hack.cluster.debian import apt_get
from hack.cluster.shell import ClusterError, run, say, step, wait_for

VERSION = "4.4.0"
USERNAME, PASSWORD = "tidewheel-reader", "local-broker-only"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
# Each listener with its protocol. MUTUAL_SSL requires a client certificate.
LISTENERS = {**{protocol: protocol for protocol in PROTOCOLS}, "MUTUAL_SSL": "SSL"}

_PACKAGES = {"java": "default-jre-headless", "mvn": "maven", "openssl": "openssl"}
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tidewheel</groupId><artifactId>broker</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
"""
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def install() -> Path:
    """Returns the folder of Kafka's jars."""

    def packages() -> None:
        if missing := [package for program, package in _PACKAGES.items() if not shutil.which(program)]:
            with step(f"Installing {', '.join(missing)}"):
                apt_get("install", "--yes", "--no-install-recommends", "--no-remove", *missing)

    def fill(folder: Path) -> None:
        packages()
        (folder.parent / "pom.xml").write_text(_POM)
        with step(f"Downloading Kafka {VERSION}"):
            repository = f"-Dmaven.repo.local={folder.parent / 'repository'}"
            run("mvn", "-B", "-q", repository, _COPY_JARS, f"-DoutputDirectory={folder}", cwd=folder.parent)

    jars = cached(f"kafka-{VERSION}", fill)
    packages()  # the cache may have come from another machine
    return jars


def self_signed(folder: Path) -> tuple[Path, Path]:
    """A certificate for the name localhost, and its key."""
    certificate, key = folder / "localhost.crt", folder / "localhost.key"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate)
    return certificate, key


def free_ports(count: int) -> list[int]:
    """Below the range of outgoing connections, so none of those takes a port while its server restarts."""
    ports: set[int] = set()
    while len(ports) < count:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(10_000, 32_000)))
            ports.add(probe.getsockname()[1])
    return list(ports)


class Broker:
    """One process with a listener for each protocol. It keeps its data and ports across restarts.

    It is its own controller, unless it `joins` another broker's cluster as the second broker. `advertised` gives
    listeners another address to tell their clients.
    """

    def __init__(self, folder: Path, joins: "Broker | None" = None, advertised: dict[str, str] | None = None) -> None:
        tuning = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
        self._java = ["java", *tuning, "-cp", f"{install()}/*"]
        self._folder = folder
        self.data = folder / "data"
        self._process: subprocess.Popen[bytes] | None = None
        names = [*LISTENERS] if joins else [*LISTENERS, "CONTROLLER"]
        self._ports: dict[str, int] = dict(zip(names, free_ports(len(names)), strict=True))
        self._controller_port: int = (joins or self)._ports["CONTROLLER"]
        self._advertised = {name: self.address(name) for name in LISTENERS} | (advertised or {})
        self._cluster_id: str = joins._cluster_id if joins else urlsafe_b64encode(uuid.uuid4().bytes).decode()[:-2]
        (folder / "client").mkdir()
        self.client_certificate, self.client_key = self_signed(folder / "client")
        self.certificate, key = self_signed(folder)
        (folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        self._settings = folder / "server.properties"
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in self._properties().items()))
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USERNAME},password={PASSWORD}]" for bits in (256, 512)]
        formatting = ["format", f"--cluster-id={self._cluster_id}", f"--config={self._settings}", *users]
        run(*self._java, "kafka.tools.StorageTool", *formatting)

    def address(self, listener: str = "PLAINTEXT") -> str:
        return f"{'localhost' if listener.endswith('SSL') else '127.0.0.1'}:{self._ports[listener]}"

    def start(self) -> None:
        log = self._folder / "kafka.log"
        with log.open("w") as output:
            command = [*self._java, "kafka.Kafka", str(self._settings)]
            self._process = process = subprocess.Popen(command, stdout=output, stderr=output)

        def check() -> None:
            if process.poll() is not None:
                raise ClusterError(f"Kafka has exited:\n{log.read_text()[-3000:]}")

        try:
            wait_for("Kafka", lambda: "Kafka Server started" in log.read_text(), check, timeout=300)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _properties(self) -> dict[str, object]:
        security = "org.apache.kafka.common.security"
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in (USERNAME, "plain-only"))
        logins = {
            "plain": f"{security}.plain.PlainLoginModule required {users};",
            "scram-sha-256": f"{security}.scram.ScramLoginModule required;",
            "scram-sha-512": f"{security}.scram.ScramLoginModule required;",
        }
        is_controller = "CONTROLLER" in self._ports
        protocols = {**LISTENERS, "CONTROLLER": "PLAINTEXT"}
        return {
            "process.roles": "broker,controller" if is_controller else "broker",
            "node.id": 1 if is_controller else 2,
            "log.dirs": self.data,
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in self._ports.items()),
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in self._advertised.items()),
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "controller.quorum.voters": f"1@127.0.0.1:{self._controller_port}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._folder / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.client_certificate,
            "listener.name.mutual_ssl.ssl.client.auth": "required",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.initial.task.delay.ms": 1000,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--install", action="store_true", help="fetch Kafka, and Java and Maven if missing, then exit")
    if parser.parse_args().install:
        install()
        return
    with tempfile.TemporaryDirectory(prefix="tidewheel-kafka-") as folder:
        broker = Broker(Path(folder))
        try:
            broker.start()
            for listener in LISTENERS:
                say(f"{listener:15} {broker.address(listener)}")
            say(f"username {USERNAME}, password {PASSWORD}, ca.crt {broker.certificate}")
            say(f"for MUTUAL_SSL: tls.crt {broker.client_certificate}, tls.key {broker.client_key}")
            with suppress(KeyboardInterrupt, EOFError):
                input("Press Enter to stop the broker and delete its data. ")
        finally:
            broker.kill()


if __name__ == "__main__":
    try:
        main()
    except ClusterError as error:
        sys.exit(f"error: {error}")

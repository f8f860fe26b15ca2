"""One Apache Kafka broker in KRaft mode."""

import base64
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import javaproperties
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from ankka_gate.sandbox.downloads import java, kafka_jars
from ankka_gate.sandbox.errors import SandboxError
from ankka_gate.sandbox.processes import LOOPBACK, Process

_JVM = ("-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true")


class Broker:
    PORTS = ("kafka", "kafka-controller")

    def __init__(self, folder: Path, ports: dict[str, int], name: str = "kafka") -> None:
        self.process = Process(folder, name)
        self._port = ports["kafka"]
        self.bootstrap = f"{LOOPBACK}:{self._port}"
        self._quorum = f"{LOOPBACK}:{ports['kafka-controller']}"
        self._data = folder / "data" / name
        self._properties = self._data / "server.properties"

    def _java(self, *arguments: object) -> list[str]:
        return [str(java()), *_JVM, "-cp", f"{kafka_jars()}/*", *map(str, arguments)]

    def prepare(
        self,
        settings: Mapping[str, str] | None = None,
        listeners: Sequence[tuple[str, str, int]] = (),
    ) -> None:
        """Formats its storage. Each further listener is a name, a security protocol and a port."""
        listeners = [("PLAINTEXT", "PLAINTEXT", self._port), *listeners]
        public = ",".join(f"{name}://{LOOPBACK}:{port}" for name, _, port in listeners)
        protocols = "".join(f",{name}:{protocol}" for name, protocol, _ in listeners)
        properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{self._quorum}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": f"{public},CONTROLLER://{self._quorum}",
            "advertised.listeners": public,
            "listener.security.protocol.map": f"CONTROLLER:PLAINTEXT{protocols}",
            "log.dirs": str(self._data / "log"),
            # A careless read then shows.
            "auto.create.topics.enable": "true",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            # After a crash the broker waits for its old session to end.
            "broker.heartbeat.interval.ms": "500",
            "broker.session.timeout.ms": "5000",
            # Otherwise an idle broker writes an empty record twice a second.
            "metadata.max.idle.interval.ms": "0",
            "log.cleaner.dedupe.buffer.size": str(8 << 20),
            "log.index.size.max.bytes": str(256 << 10),
            **(settings or {}),
        }
        self._data.mkdir(parents=True)
        self._properties.write_text(javaproperties.dumps(properties, timestamp=False))
        cluster_id = base64.urlsafe_b64encode(b"\x01" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        command = self._java("kafka.tools.StorageTool", "format", "-t", cluster_id)
        done = subprocess.run([*command, "-c", self._properties], capture_output=True, text=True)
        if done.returncode:
            raise SandboxError(f"could not format Kafka's storage: {done.stderr.strip()[-800:]}")

    def admin(self) -> Any:
        return AdminClient(
            {"bootstrap.servers": self.bootstrap, "log_level": 0, "reconnect.backoff.max.ms": 200}
        )

    def start(self) -> None:
        if not self._properties.exists():
            self.prepare()
        self.process.start(self._java("kafka.Kafka", self._properties))
        admin = self.admin()

        def is_ready() -> bool:
            try:
                return bool(admin.describe_cluster(request_timeout=1).result().nodes)
            except KafkaException:
                return False

        self.process.wait_until(is_ready)

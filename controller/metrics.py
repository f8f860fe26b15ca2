"""The controller's gauges, counted from its state when they are asked for.

A `cluster` label is a Secret's name or `(inline)`, so no author can add a value.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ankka_gate.flow.report import State
from ankka_gate.kafka.results import Kind
from controller.auditor import Auditor
from controller.caches import Caches
from controller.kafka_watch import KafkaWatch
from controller.planning.summary import phase_of
from controller.reconciler import Reconciler


class Term(NamedTuple):
    reconciler: Reconciler
    auditor: Auditor


def _gauge(name: str, text: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"ankka_gate_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _kafka_gauges(watches: list[KafkaWatch]) -> Iterator[GaugeMetricFamily]:
    reachable: dict[str, float] = {}
    refused: dict[str, float] = {}
    auto_creates: dict[str, float] = {}
    for watch in watches:
        cluster, failure = watch.client.cluster, watch.failure
        if not watch.ledger or not (failure or watch.ledger.cluster_id):
            continue
        reachable[cluster] = min(reachable.get(cluster, 1), failure is None)
        is_refused = failure is not None and failure.kind is Kind.UNAUTHENTICATED
        refused[cluster] = max(refused.get(cluster, 0), is_refused)
        if watch.auto_creates is not None:
            auto_creates[cluster] = max(auto_creates.get(cluster, 0), watch.auto_creates)
    yield _gauge("kafka_reachable", "1 if the last look was answered.", "cluster", reachable)
    yield _gauge(
        "kafka_authentication_failing", "1 if credentials are refused.", "cluster", refused
    )
    yield _gauge(
        "kafka_auto_creates_topics", "1 if a read can make a topic.", "cluster", auto_creates
    )
    yield GaugeMetricFamily("ankka_gate_kafka_clients", "Open Kafka clients.", len(watches))


class ControllerMetrics(Collector):
    def __init__(self, caches: Caches) -> None:
        self.term: Term | None = None
        self._caches = caches

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("ankka_gate_leader", "1 on the replica that acts.", bool(self.term))
        if self.term is None:
            return
        reconciler, auditor = self.term
        queues = {"flows": reconciler.queue, "pods": reconciler.pods.queue, "audit": auditor.queue}
        yield _gauge(
            "queue_depth", "Keys that wait.", "queue", {n: len(q) for n, q in queues.items()}
        )

        statuses = reconciler.remembered.values()
        phases = Counter(map(phase_of, statuses))
        by_phase = {p: float(phases[p]) for p in ("Ready", "Pending", "Degraded", "Failed")}
        yield _gauge("flows", "Flows by readiness.", "phase", by_phase)
        states = Counter(topic.state for status in statuses for topic in status.topics)
        yield _gauge(
            "topics", "Flows' topics by state.", "state", {s.value: states[s] for s in State}
        )
        yield from _kafka_gauges(list(reconciler.kafka.watches.values()))

        gates = (pod.gate for pod in self._caches.pods.items.values())
        closed = [gate.last_transition_time for gate in gates if gate and gate.status == "False"]
        yield GaugeMetricFamily("ankka_gate_closed_gates", "Pods held not ready.", len(closed))
        if oldest := min(filter(None, closed), default=None):
            yield GaugeMetricFamily(
                "ankka_gate_oldest_closed_gate_timestamp_seconds",
                "When the gate that has been closed longest closed.",
                datetime.fromisoformat(oldest).timestamp(),
            )
        now = reconciler.world().now
        expiries = {
            name: min(ahead)
            for name, policy in self._caches.world.policies.items.items()
            if (ahead := [t for w in policy.spec.exceptions if (t := w.expires_at or 0) > now])
        }
        text = "When the policy's next exception expires."
        yield _gauge("exception_expiry_timestamp_seconds", text, "policy", expiries)

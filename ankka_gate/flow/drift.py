"""How a live topic differs from what its flow asks for."""

from collections.abc import Mapping

from ankka_gate.flow.report import Drift
from ankka_gate.flow.resolve import ResolvedTopic
from ankka_gate.flow.text import printable
from ankka_gate.flow.topic_config import comparable


def size_drift(topic: ResolvedTopic, partitions: int, replicas: int) -> list[Drift]:
    sizes = (("partitions", topic.partitions, partitions), ("replicas", topic.replicas, replicas))
    return [
        Drift(name, str(wanted), str(actual))
        for name, wanted, actual in sizes
        if wanted and actual and wanted != actual
    ]


def config_drift(topic: ResolvedTopic, actual: Mapping[str, str]) -> list[Drift]:
    """Only in keys that the flow sets and the broker shows, and by value rather than spelling."""
    return [
        Drift(key, printable(wanted, 100), printable(actual[key], 100))
        for key, wanted in (topic.spec.topic_config.items() if topic.managed else ())
        if key in actual and comparable(key, wanted) != comparable(key, actual[key])
    ]

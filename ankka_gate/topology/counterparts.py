"""Which entries of two versions of a flow are the same Kafka topic."""

from ankka_gate.flow.resolve import ResolvedTopic
from ankka_gate.topology.graph import TopicGraph


class Counterparts:
    """Callers go by ports, of which one topic may have thousands, so each is worked out once."""

    def __init__(self, topics: list[ResolvedTopic], graph: TopicGraph) -> None:
        self._graph = graph
        distinct = {topic.index: topic for topic in topics}.values()
        self._topics = {spot: topic for topic in reversed(distinct) for spot in self._spots(topic)}
        # By `id`, each topic that was asked about, which keeps that id its own, and the answer.
        self._answers: dict[int, tuple[ResolvedTopic, ResolvedTopic | None]] = {}

    def _spots(self, topic: ResolvedTopic) -> list[tuple[str, str]]:
        return [(topic.name, place) for place in sorted(self._graph.ref(topic).kafka.places)]

    def of(self, topic: ResolvedTopic) -> ResolvedTopic | None:
        """The first of the given topics that is this one."""
        if id(topic) not in self._answers:
            found = (self._topics[spot] for spot in self._spots(topic) if spot in self._topics)
            self._answers[id(topic)] = topic, next(found, None)
        return self._answers[id(topic)][1]

"""Everything outside a change that its review may depend on."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct, field

from ankka_gate.flow.cluster import Cluster
from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import DEFAULT_CLUSTERS_NAMESPACE
from ankka_gate.flow.objects import Meta, Object
from ankka_gate.flow.policy import Policy
from ankka_gate.flow.resolve import ResolvedTopic, resolve_topics
from ankka_gate.rules.flow_index import FlowIndex, canonical


class KafkaSnapshot(Struct, frozen=True):
    """What a cluster Secret's credentials saw of its Kafka."""

    addresses: frozenset[str]
    brokers: int
    topics: frozenset[str]
    fresh_until: float


class Overlap(NamedTuple):
    """Another flow names one of this flow's topics, or its twin, on the same Kafka."""

    topic: ResolvedTopic
    other: Flow
    other_topic: ResolvedTopic


class World(Struct, frozen=True):
    now: float
    clusters_namespace: str = DEFAULT_CLUSTERS_NAMESPACE
    clusters: Mapping[str, Cluster] = {}
    # False offline when no Secret was given, so that none is called missing.
    knows_clusters: bool = True
    flows: FlowIndex = field(default_factory=FlowIndex)
    policies: Mapping[str, Policy] = {}
    namespaces: Mapping[str, Object] = {}
    # By cluster name.
    snapshots: Mapping[str, KafkaSnapshot] = {}
    # By broker address.
    cluster_ids: Mapping[str, str] = {}

    def namespace(self, name: str) -> Meta:
        known = self.namespaces.get(name)
        return known.metadata if known else Meta(name=name)

    def policies_for(self, namespace: str) -> tuple[Policy, ...]:
        if not self.policies:
            return ()
        meta = self.namespace(namespace)
        return tuple(p for _, p in sorted(self.policies.items()) if p.selects(meta))

    def is_live(self, flow: Flow) -> bool:
        return not (
            flow.metadata.terminating or self.namespace(flow.metadata.namespace).terminating
        )

    def snapshot(self, topic: ResolvedTopic) -> KafkaSnapshot | None:
        """A fresh view of the topic's Kafka, if there is one."""
        snapshot = self.snapshots.get(topic.cluster_name or "")
        if snapshot and self.now < snapshot.fresh_until and snapshot.addresses & topic.addresses:
            return snapshot
        return None

    def places(self, topic: ResolvedTopic) -> set[str]:
        """Two topics are on the same Kafka when their places meet."""
        places = set(topic.addresses)
        places.update(f"id {self.cluster_ids[a]}" for a in topic.addresses if a in self.cluster_ids)
        if topic.spec.bootstrap_servers is None and topic.cluster_name is not None:
            places.add(f"cluster {topic.cluster_name}")
        return places

    def namesakes(
        self, flow: Flow, topics: list[ResolvedTopic], *, readers: bool = False
    ) -> Iterator[tuple[Flow, ResolvedTopic]]:
        """Other flows' managed topics (with `readers`, any) named like these, on any Kafka."""
        names = {canonical(topic.name) for topic in topics}
        for other in self.flows.naming(names, readers=readers):
            if other.key != flow.key:
                for theirs in resolve_topics(other, self.clusters):
                    if (readers or theirs.managed) and canonical(theirs.name) in names:
                        yield other, theirs

    def overlaps(
        self, flow: Flow, topics: list[ResolvedTopic], *, readers: bool = False
    ) -> Iterator[Overlap]:
        """Each topic meets each other flow's name for it once, however often either repeats it."""
        spots: dict[tuple[str, str], dict[Hashable, tuple[Flow, ResolvedTopic]]] = {}
        for other, theirs in self.namesakes(flow, topics, readers=readers):
            for place in self.places(theirs):
                spot = spots.setdefault((canonical(theirs.name), place), {})
                spot.setdefault((other.key, theirs.name, theirs.managed), (other, theirs))
        for topic in topics if spots else ():
            met: dict[Hashable, tuple[Flow, ResolvedTopic]] = {}
            for place in sorted(self.places(topic)):
                met |= spots.get((canonical(topic.name), place), {})
            for other, theirs in met.values():
                yield Overlap(topic, other, theirs)

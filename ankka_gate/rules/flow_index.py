"""The stored flows, indexed so that a review never walks them all.

Nothing in the index depends on a Secret, so a change of Secret leaves it valid.
"""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ankka_gate.flow.cluster import Cluster
from ankka_gate.flow.model import Flow

# What a namespace's managed topics add up to. Partitions that come from a cluster's default
# are counted as topics under that cluster's name.
_Usage = Counter[str]
_TOPICS = "/topics"
_PARTITIONS = "/partitions"


def canonical(topic_name: str) -> str:
    """Kafka refuses two topics whose names differ only in `.` and `_`."""
    return topic_name.replace("_", ".")


def _usage(flow: Flow | None) -> _Usage:
    usage: _Usage = Counter()
    for topic in flow.spec.topics if flow else ():
        if topic.is_managed:
            usage[_TOPICS] += 1
            if topic.partitions:
                usage[_PARTITIONS] += topic.partitions
            elif topic.cluster_name is not None and "/" not in topic.cluster_name:
                usage[topic.cluster_name] += 1
    return usage


class FlowIndex:
    def __init__(self, flows: Iterable[Flow] = ()) -> None:
        self._flows: dict[str, Flow] = {}
        self._fresh: Mapping[str, Flow | None] = {}
        self._managers: dict[str, set[str]] = {}
        self._readers: dict[str, set[str]] = {}
        self._pipelines: dict[str, set[str]] = {}
        self._clusters: dict[str, set[str]] = {}
        self._namespaces: dict[str, set[str]] = {}
        self._usage: dict[str, _Usage] = {}
        for flow in flows:
            self.put(flow.key, flow)

    def __len__(self) -> int:
        return len(self._flows)

    def __iter__(self) -> Iterator[Flow]:
        return iter(self._flows.values())

    def get(self, key: str) -> Flow | None:
        return self._fresh[key] if key in self._fresh else self._flows.get(key)

    def put(self, key: str, flow: Flow | None) -> None:
        """Stores a flow, or with None forgets it."""
        old = self._flows.pop(key, None)
        if flow:
            self._flows[key] = flow
        if old and flow and old.spec == flow.spec:
            return
        if old:
            self._usage[old.metadata.namespace].subtract(_usage(old))
            for index, entry in self._entries(old):
                if entry in index:
                    index[entry].discard(key)
                    if not index[entry]:
                        del index[entry]
            if old.metadata.namespace not in self._namespaces:
                del self._usage[old.metadata.namespace]
        if flow:
            self._usage.setdefault(flow.metadata.namespace, Counter()).update(_usage(flow))
            for index, entry in self._entries(flow):
                index.setdefault(entry, set()).add(key)

    def _entries(self, flow: Flow) -> Iterator[tuple[dict[str, set[str]], str]]:
        yield self._pipelines, flow.spec.pipeline
        yield self._namespaces, flow.metadata.namespace
        for topic in flow.spec.topics:
            index = self._managers if topic.is_managed else self._readers
            yield index, canonical(topic.kafka_name(flow.spec.pipeline))
            if topic.cluster_name is not None:
                yield self._clusters, topic.cluster_name

    def with_fresh(self, fresh: Mapping[str, Flow | None]) -> "FlowIndex":
        """A read-only view in which these flows replace their indexed versions.

        A lookup may then give a flow that no longer matches, so callers compare for themselves.
        """
        view = copy.copy(self)
        view._fresh = fresh
        return view

    def _found(self, keys: Iterable[str]) -> list[Flow]:
        return [flow for key in sorted(keys) if (flow := self.get(key))]

    def naming(self, topic_names: Iterable[str], *, readers: bool = False) -> list[Flow]:
        """The flows that manage one of these topics or its twin, or with `readers` name it."""
        keys: set[str] = set()
        for name in map(canonical, topic_names):
            keys.update(self._managers.get(name, ()))
            if readers:
                keys.update(self._readers.get(name, ()))
        return self._found(keys) if keys else []

    def with_pipeline(self, pipeline: str) -> list[Flow]:
        return self._found(self._pipelines.get(pipeline, ()))

    def on_cluster(self, name: str) -> list[Flow]:
        return self._found(self._clusters.get(name, ()))

    def in_namespace(self, namespace: str) -> list[Flow]:
        return self._found(self._namespaces.get(namespace, ()))

    def used_by_others(self, flow: Flow, clusters: Mapping[str, Cluster]) -> tuple[int, int]:
        """The managed topics and their partitions in the flow's namespace, without its own."""
        usage = dict(self._usage.get(flow.metadata.namespace, {}))
        if stored := self._flows.get(flow.key):
            for entry, amount in _usage(stored).items():
                usage[entry] -= amount
        topics, partitions = usage.pop(_TOPICS, 0), usage.pop(_PARTITIONS, 0)
        for name, inheriting in usage.items():
            if cluster := clusters.get(name):
                partitions += inheriting * (cluster.partitions or 0)
        return topics, partitions

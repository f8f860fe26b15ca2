"""Which flows a change in the cluster gives reason to look at again."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from ankka_gate.flow.cluster import Cluster
from ankka_gate.flow.model import Flow
from ankka_gate.flow.objects import Object
from ankka_gate.flow.pod import Pod
from ankka_gate.flow.policy import Policy
from ankka_gate.flow.report import Report
from ankka_gate.kube.cache import Cache
from controller.auditor import Auditor
from controller.caches import Caches
from controller.reconciler import Reconciler


def _held(report: Report | None) -> set[tuple[str, bool]]:
    return {(t.name, t.created) for t in report.status.topics if t.holder} if report else set()


class Triggers:
    def __init__(self, caches: Caches, reconciler: Reconciler, auditor: Auditor) -> None:
        self._caches = caches
        self._index = caches.world.index
        self._reconciler = reconciler
        self._auditor = auditor
        self._ids_seen = {name: set(ids) for name, ids in caches.recorded_ids.items()}

    def _review(self, flows: Iterable[Flow]) -> None:
        for flow in flows:
            self._reconciler.queue.add(flow.key)
            self._auditor.queue.add(flow.key)

    def review_everything(self) -> None:
        self._review(self._index)

    def _flow(self, key: str, old: Flow | None, new: Flow | None) -> None:
        self._reconciler.queue.add(key)
        if old and new and old.metadata.intent == new.metadata.intent:
            if (old.metadata.labels, old.metadata.annotations) != (
                new.metadata.labels,
                new.metadata.annotations,
            ):
                self._auditor.queue.add(key)
            return
        self._auditor.queue.add(key)
        for flow in filter(None, (old, new)):
            names = (t.kafka_name(flow.spec.pipeline) for t in flow.spec.topics if t.is_managed)
            self._review(self._index.naming(names))
            self._review(self._index.with_pipeline(flow.spec.pipeline))
            self._reconciler.pods.wake(flow)
            self._auditor.usage_changed(flow.metadata.namespace)

    def _report(self, key: str, old: Report | None, new: Report | None) -> None:
        queue = self._reconciler.queue
        queue.add(key)
        claims = _held(old) ^ _held(new)
        queue.add_all(flow.key for flow in self._index.naming(name for name, _ in claims))
        for name in {c.name for report in filter(None, (old, new)) for c in report.status.clusters}:
            ids = set(self._caches.recorded_ids.get(name, ()))
            if ids != self._ids_seen.get(name, ids):
                queue.add_all(flow.key for flow in self._index.on_cluster(name))
            self._ids_seen[name] = ids

    def _secret(self, key: str, old: Cluster | None, new: Cluster | None) -> None:
        cluster = new or old
        assert cluster
        flows = self._index.on_cluster(cluster.name)
        self._review(flows)
        self._reconciler.wake_entangled()
        for namespace in {flow.metadata.namespace for flow in flows}:
            self._auditor.usage_changed(namespace)

    def _policy(self, key: str, old: Policy | None, new: Policy | None) -> None:
        if not (old and new and old.spec == new.spec):
            self._auditor.policies_changed()
            # Only these bear on a TopicReport.
            if any(p.spec.exceptions or p.spec.deny_warnings for p in filter(None, (old, new))):
                self.review_everything()

    def _namespace(self, key: str, old: Object | None, new: Object | None) -> None:
        self._review(self._index.in_namespace(key))

    def _crd(self, key: str, old: Object | None, new: Object | None) -> None:
        self.review_everything()

    def _pod(self, key: str, old: Pod | None, new: Pod | None) -> None:
        self._reconciler.pods.queue.add(key)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        caches, world = self._caches, self._caches.world
        listeners: list[tuple[Cache[Any], Any]] = [
            (world.flows, self._flow),
            (world.secrets, self._secret),
            (world.policies, self._policy),
            (world.namespaces, self._namespace),
            (caches.reports, self._report),
            (caches.crd, self._crd),
            (caches.pods, self._pod),
            (caches.policy_reports, self._auditor.report_changed),
        ]
        for cache, listener in listeners:
            cache.listeners.append(listener)
        self.review_everything()
        self._reconciler.queue.add_all(caches.reports.items)
        self._reconciler.pods.queue.add_all(caches.pods.items)
        try:
            yield
        finally:
            for cache, listener in listeners:
                cache.listeners.remove(listener)

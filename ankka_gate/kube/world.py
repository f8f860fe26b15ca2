"""The world that a review needs, from the API server: kept by watches, or read once."""

import asyncio
import time
from collections.abc import Mapping

import msgspec
from msgspec import Raw

from ankka_gate.flow.cluster import Cluster, read_cluster
from ankka_gate.flow.model import Flow
from ankka_gate.flow.objects import Object, Secret
from ankka_gate.flow.policy import Policy
from ankka_gate.kube.api import Api
from ankka_gate.kube.cache import Cache, keeper
from ankka_gate.kube.resources import FLOWS, NAMESPACES, POLICIES, SECRETS
from ankka_gate.rules.flow_index import FlowIndex
from ankka_gate.rules.world import KafkaSnapshot, World

_FLOW = msgspec.json.Decoder(Flow)


def _read_flow(raw: Raw | bytes) -> Flow:
    return _FLOW.decode(raw).compact()


def _read_cluster(raw: Raw | bytes) -> Cluster | None:
    return read_cluster(msgspec.json.decode(raw, type=Secret))


class WatchedWorld:
    def __init__(self, api: Api, clusters_namespace: str) -> None:
        self.clusters_namespace = clusters_namespace
        self.secrets = Cache(api, SECRETS, _read_cluster, namespace=clusters_namespace)
        self.flows = Cache(api, FLOWS, _read_flow)
        self.policies = Cache(api, POLICIES, keeper(Policy))
        self.namespaces = Cache(api, NAMESPACES, keeper(Object))
        self.caches = (self.secrets, self.flows, self.policies, self.namespaces)
        self.clusters: dict[str, Cluster] = {}
        self.index = FlowIndex()
        self.secrets.listeners.append(self._secret_changed)
        self.flows.listeners.append(lambda key, old, new: self.index.put(key, new))

    def _secret_changed(self, key: str, old: Cluster | None, new: Cluster | None) -> None:
        if new:
            self.clusters[new.name] = new
        elif old:
            del self.clusters[old.name]

    def now(self, snapshots: Mapping[str, KafkaSnapshot], cluster_ids: Mapping[str, str]) -> World:
        """A view of the caches, good until the next `await`."""
        return World(
            time.time(),
            self.clusters_namespace,
            self.clusters,
            True,
            self.index,
            self.policies.items,
            self.namespaces.items,
            snapshots,
            cluster_ids,
        )


async def read_world(api: Api, clusters_namespace: str) -> World:
    secrets, flows, policies, namespaces = await asyncio.gather(
        api.list(SECRETS, Secret, clusters_namespace),
        api.list(FLOWS, Flow),
        api.list(POLICIES, Policy),
        api.list(NAMESPACES, Object),
    )
    return World(
        time.time(),
        clusters_namespace,
        {cluster.name: cluster for cluster in map(read_cluster, secrets) if cluster},
        flows=FlowIndex(flows),
        policies={policy.name: policy for policy in policies},
        namespaces={namespace.metadata.name: namespace for namespace in namespaces},
    )

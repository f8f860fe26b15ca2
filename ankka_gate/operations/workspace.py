"""What a command knows: the flows that it was given, the world around them, and their Kafkas."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple, TypeVar

from msgspec import structs

from ankka_gate.flow.cluster import Cluster, read_cluster
from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import CLUSTER_SECRET_PREFIX, is_object_name
from ankka_gate.flow.objects import Object, Secret
from ankka_gate.flow.policy import Policy
from ankka_gate.flow.report import Report, ReportStatus, record_of
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic, resolve
from ankka_gate.kafka import topics as kafka
from ankka_gate.kafka.client import Client
from ankka_gate.kafka.connection import Connection, topic_connection
from ankka_gate.kafka.results import Failure, KafkaCallError, Kind, TopicInfo
from ankka_gate.kube import resources
from ankka_gate.kube.api import Api, ApiError
from ankka_gate.rules import ownership
from ankka_gate.rules.credential_rules import redirections
from ankka_gate.rules.finding import Finding
from ankka_gate.rules.flow_index import FlowIndex
from ankka_gate.rules.review import StoredFlow, review
from ankka_gate.rules.world import World

T = TypeVar("T")

# Tells a progress bar that so much more is to do, and so much more is done.
Progress = Callable[[int, int], None]


class Subject(NamedTuple):
    flow: ResolvedFlow
    findings: list[Finding]
    record: ReportStatus
    # By topic index, why no connection may be made.
    out_of_reach: dict[int, str]

    @property
    def key(self) -> str:
        return self.flow.resource.key


class Seen(NamedTuple):
    cluster_id: str
    found: TopicInfo | Failure


async def _if_allowed(listing: Awaitable[list[T]]) -> list[T]:
    """For what only ever loosens a check, such as a policy's exceptions."""
    try:
        return await listing
    except ApiError as error:
        if error.status != 403:
            raise
        return []


class Workspace:
    def __init__(self, api: Api, clusters_namespace: str, progress: Progress) -> None:
        self.api = api
        self.progress = progress
        self.world = World(time.time(), clusters_namespace)
        self.reports: dict[str, Report] = {}
        self._recorded_ids: dict[str | None, set[str]] = {}
        self._clients: dict[Connection, Client] = {}
        self._cluster_ids: dict[Connection, str | Failure] = {}

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    async def read_cluster(self, name: str) -> Cluster | None:
        if not is_object_name(CLUSTER_SECRET_PREFIX + name):
            return None
        key = f"{self.world.clusters_namespace}/{CLUSTER_SECRET_PREFIX}{name}"
        secret = await self.api.get(resources.SECRETS, key, Secret)
        return read_cluster(secret) if secret else None

    async def load(self, flows: list[Flow], *, with_others: bool) -> None:
        """The caller needs the Secrets of these flows, and `with_others` sight of all flows."""
        api, everyone = self.api, flows
        if with_others:
            everyone = await api.list(resources.FLOWS, Flow)
            reports = await api.list(resources.TOPIC_REPORTS, Report)
            self.reports = {report.metadata.key: report for report in reports}
            for record in (each for report in reports for each in report.status.clusters):
                self._recorded_ids.setdefault(record.name, set()).add(record.id)
        needed = {topic.cluster_name for flow in flows for topic in flow.spec.topics}
        clusters = {}
        for name in {
            topic.cluster_name for flow in everyone for topic in flow.spec.topics
        } | needed:
            try:
                if name and (cluster := await self.read_cluster(name)):
                    clusters[name] = cluster
            except ApiError as error:
                if error.status != 403 or name in needed:
                    raise
        policies = await _if_allowed(api.list(resources.POLICIES, Policy))
        namespaces = await _if_allowed(api.list(resources.NAMESPACES, Object))
        if not namespaces:
            # There is no telling which namespaces a selector means.
            policies = [policy for policy in policies if policy.spec.namespace_selector is None]
        self.world = structs.replace(
            self.world,
            now=time.time(),
            clusters=clusters,
            flows=FlowIndex(everyone),
            policies={policy.name: policy for policy in policies},
            namespaces={namespace.metadata.name: namespace for namespace in namespaces},
        )

    def subject(self, flow: Flow) -> Subject:
        resolved, findings = (
            resolve(flow, self.world.clusters),
            review(StoredFlow(flow), self.world),
        )
        record = record_of(flow, self.reports.get(flow.key))
        return Subject(resolved, findings, record, ownership.unreachable_topics(resolved, findings))

    def claims(self, subject: Subject) -> ownership.Claims:
        flow, findings, record, _ = subject
        return ownership.settle_claims(flow, record, findings, self.world, self.reports)

    def hold_on(self, subject: Subject, topic: ResolvedTopic, cluster_id: str) -> str | None:
        return ownership.hold_on(
            subject.flow.resource, topic, cluster_id, self._recorded_ids.get(topic.cluster_name, ())
        )

    def client(self, connection: Connection) -> Client:
        if connection not in self._clients:
            self._clients[connection] = Client(connection, "command")
        return self._clients[connection]

    def client_for(self, topic: ResolvedTopic) -> Client:
        return self.client(topic_connection(topic))

    async def _cluster_id(self, connection: Connection) -> str | Failure:
        if connection not in self._cluster_ids:
            try:
                found = (await kafka.describe_cluster(self.client(connection))).id
            except KafkaCallError as error:
                self._cluster_ids[connection] = error.failure
            else:
                self._cluster_ids[connection] = found
                known = dict.fromkeys(connection.addresses if found else (), found)
                self.world = structs.replace(
                    self.world, cluster_ids={**known, **self.world.cluster_ids}
                )
        return self._cluster_ids[connection]

    async def identify_namesakes(self, flow: Flow, topics: list[ResolvedTopic]) -> None:
        """Learns which Kafka other flows' topics of these names are on."""
        theirs = (topic for _, topic in self.world.namesakes(flow, topics, readers=True))
        connections = {
            topic_connection(t) for t in theirs if t.addresses and not any(redirections(t))
        }
        await asyncio.gather(*map(self._cluster_id, connections))

    async def per_connection(
        self,
        topics: Iterable[ResolvedTopic],
        call: Callable[[Client, list[str]], Awaitable[dict[str, T | Failure]]],
    ) -> Callable[[ResolvedTopic], T | Failure]:
        """Runs a batched call on all clusters at once, and gives a way to look up each result."""
        names: dict[Connection, list[str]] = {}
        for topic in topics:
            names.setdefault(topic_connection(topic), []).append(topic.name)
        results: dict[Connection, dict[str, T | Failure]] = {}

        async def run(connection: Connection) -> None:
            found = results[connection] = {}
            batches = list(kafka.batches(names[connection]))
            self.progress(len(batches), 0)
            try:
                if isinstance(failure := await self._cluster_id(connection), Failure):
                    raise KafkaCallError(failure)
                for batch in batches:
                    found |= await call(self.client(connection), batch)
                    self.progress(0, 1)
            except KafkaCallError as error:
                found |= {name: error.failure for name in names[connection] if name not in found}

        await asyncio.gather(*map(run, names))
        return lambda topic: results[topic_connection(topic)][topic.name]

    async def look(self, topics: Iterable[ResolvedTopic]) -> Callable[[ResolvedTopic], Seen]:
        described = await self.per_connection(topics, kafka.describe_topics)

        def seen(topic: ResolvedTopic) -> Seen:
            cluster_id = self._cluster_ids[topic_connection(topic)]
            return Seen(cluster_id if isinstance(cluster_id, str) else "", described(topic))

        return seen


def is_missing(found: object) -> bool:
    return isinstance(found, Failure) and found.kind is Kind.MISSING


def reachable(subject: Subject, topics: Iterable[ResolvedTopic]) -> list[ResolvedTopic]:
    return [topic for topic in topics if topic.index not in subject.out_of_reach]

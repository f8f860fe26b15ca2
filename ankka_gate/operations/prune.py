"""The plan of `topics prune`: topics that a flow created and no longer declares."""

from collections.abc import Mapping

from msgspec import structs

from ankka_gate.flow.cluster import Cluster
from ankka_gate.flow.model import Flow, Topic
from ankka_gate.flow.report import RetiredTopic
from ankka_gate.flow.resolve import ResolvedTopic, resolve_topics
from ankka_gate.flow.text import count, quote
from ankka_gate.kafka import groups as kafka
from ankka_gate.kafka.client import Client
from ankka_gate.kafka.results import Failure, KafkaCallError, TopicInfo
from ankka_gate.operations.actions import Action, Plan, Status
from ankka_gate.operations.workspace import Subject, Workspace, is_missing
from ankka_gate.rules import ownership


def _as_topic(retired: RetiredTopic, clusters: Mapping[str, Cluster]) -> Topic:
    if ":" not in retired.location:
        return Topic(retired.name, retired.name, cluster=retired.location)
    addresses = set(retired.location.split(","))
    # A Secret's credentials go only to brokers that it lists.
    name = next((c.name for c in clusters.values() if addresses <= c.addresses), None)
    return Topic(retired.name, retired.name, cluster=name, bootstrap_servers=retired.location)


def why_still_read(
    topic: str, first: dict[int, int], end: dict[int, int], groups: list[kafka.Group]
) -> str | None:
    def unread(committed: dict[int, int]) -> int:
        return sum(max(0, end[p] - max(first[p], committed.get(p, 0))) for p in end)

    readers = [g for g in groups if topic in g.committed or topic in g.assigned_topics]
    for group in readers:
        if group.members:
            return f"consumer group {quote(group.id)} has {count(group.members, 'live member')}"
    for group in readers:
        if left := unread(group.committed.get(topic, {})):
            return f"consumer group {quote(group.id)} has {count(left, 'record')} left to read"
    if not readers and (left := unread({})):
        return f"it has {count(left, 'record')} that no consumer group has read"
    return None


class _Pruner:
    def __init__(self, workspace: Workspace, subject: Subject) -> None:
        self._workspace = workspace
        self._subject = subject
        self._groups: dict[Client, list[kafka.Group]] = {}

    def why_not_ours(
        self, retired: RetiredTopic, topic: ResolvedTopic, info: TopicInfo
    ) -> str | None:
        flow, world = self._subject.flow, self._workspace.world
        if any(
            declared.name == topic.name and not ownership.known_apart(declared, topic, world)
            for declared in flow.topics
        ):
            return "the flow still declares a topic of this name"
        return ownership.why_kept(
            flow.resource,
            topic.name,
            created=retired.topic_id == info.topic_id,
            topic_id=info.topic_id,
            users=ownership.users_of(flow.resource, [topic], world)[topic.index],
            may_adopt=False,
        )

    async def why_needed(self, topic: ResolvedTopic, info: TopicInfo) -> str | None:
        client = self._workspace.client_for(topic)
        if client not in self._groups:
            self._groups[client] = await kafka.all_groups(client)
        first = await kafka.offsets(client, topic.name, info.partitions, latest=False)
        end = await kafka.offsets(client, topic.name, info.partitions, latest=True)
        return why_still_read(topic.name, first, end, self._groups[client])


async def plan_prune(workspace: Workspace, flow: Flow) -> Plan:
    await workspace.load([flow], with_others=True)
    subject = workspace.subject(flow)
    retired = subject.record.retired
    for name in {each.location for each in retired} - workspace.world.clusters.keys():
        if cluster := await workspace.read_cluster(name):
            clusters = {**workspace.world.clusters, name: cluster}
            workspace.world = structs.replace(workspace.world, clusters=clusters)
    clusters = dict(workspace.world.clusters)
    spec = structs.replace(flow.spec, topics=tuple(_as_topic(each, clusters) for each in retired))
    topics = resolve_topics(structs.replace(flow, spec=spec), clusters)
    names = {topic.name for topic in topics}
    declared = [
        t for t in subject.flow.topics if t.name in names and t.index not in subject.out_of_reach
    ]
    seen = await workspace.look([topic for topic in topics if topic.addresses] + declared)
    await workspace.identify_namesakes(flow, topics)

    plan, pruner = Plan(), _Pruner(workspace, subject)
    if subject.record.flow_generation != flow.metadata.generation:
        plan.notice(
            "The controller has not recorded this version of the flow, so some may be missed."
        )
    for record, topic in zip(retired, topics, strict=True):
        action = Action(
            flow.key, topic.name, Status.KEPT, "its cluster's Secret is missing or unusable"
        )
        plan.actions.append(action)
        if not topic.addresses:
            continue
        cluster_id, found = seen(topic)
        if isinstance(found, Failure):
            gone = Status.UNCHANGED, "it does not exist"
            action.status, action.detail = (
                gone if is_missing(found) else (Status.FAILED, found.reason)
            )
            continue
        try:
            why = (
                workspace.hold_on(subject, topic, cluster_id)
                or pruner.why_not_ours(record, topic, found)
                or await pruner.why_needed(topic, found)
            )
        except KafkaCallError as error:
            action.status, action.detail = Status.FAILED, str(error)
            continue
        action.detail = why or "delete, with all its records"
        if why is None:
            action.status, action.delete_id = Status.PLANNED, found.topic_id
            action.client = workspace.client_for(topic)
    return plan

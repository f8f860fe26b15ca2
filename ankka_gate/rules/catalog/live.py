"""Warnings from a background snapshot of Kafka. Without a fresh one they say nothing."""

from collections.abc import Iterator

from ankka_gate.flow.resolve import ResolvedFlow
from ankka_gate.flow.topic_names import is_legal_topic_name
from ankka_gate.rules.finding import Near, Problem, Severity
from ankka_gate.rules.grants import holders_of_inputs
from ankka_gate.rules.rule import Context, rule
from ankka_gate.text.wording import count, quote
from ankka_gate.topology.counterparts import Counterparts


def _near_readable(name: str, topics: frozenset[str], namespace: str, context: Context) -> Near:
    lists = [p.spec.unmanaged_topics for p in context.policies if p.spec.unmanaged_topics]

    return Near(
        "topic", name, lambda: topics, lambda t: all(p.permits(t, namespace) for p in lists)
    )


@rule(
    "topic-missing",
    Severity.WARN,
    "T.name",
    fails="kafka.topics: [shop.events.v2]",
    passes="kafka.topics: [shop.events.v1]",
)
def topic_missing(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """An unmanaged topic does not exist yet, so its streamlets will not become ready.

    It says nothing of a topic that a stored flow manages, and so is about to create. A near name
    is suggested only if policy lets the namespace read it.
    """
    namespace = flow.resource.metadata.namespace
    missing = [
        (topic, snapshot)
        for topic in flow.topics
        if not topic.managed and (snapshot := context.world.snapshot(topic))
        if topic.name not in snapshot.topics and is_legal_topic_name(topic.name)
    ]
    held = context.once(flow, holders_of_inputs) if missing else {}
    for topic, snapshot in missing:
        if topic.index not in held:
            yield Problem(
                (*topic.path, "name"),
                f"unmanaged topic {quote(topic.name)} is not among those that cluster "
                f"{quote(topic.cluster_name or '')} lists",
                "new pods of its streamlets wait until its owner creates it",
                near=_near_readable(topic.name, snapshot.topics, namespace, context),
            )


@rule(
    "topic-adopted",
    Severity.WARN,
    "T.name",
    fails="kafka.topics: [shop.events.v1, cart.valid]",
    passes="kafka.topics: [shop.events.v1]",
)
def topic_adopted(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """A managed topic that is new to this flow already exists, and is used as it is.

    With `Delete`, ankka-flow's operator deletes it with the flow. ankka-gate alone does so only if
    the flow is annotated `ankka-gate.dev/adopt-topics: "true"`. A rollback to a topic that the flow
    itself created gets no warning.
    """
    world, stored = context.world, context.stored
    if stored and stored.resource.spec.topics == flow.resource.spec.topics:
        return
    existing = [
        topic
        for topic in flow.managed_topics
        if (snapshot := world.snapshot(topic)) and topic.name in snapshot.topics
    ]
    if not existing:
        return
    before = Counterparts(stored.managed_topics if stored else [], world.graph)
    its_own = world.graph.retired_keys(flow.resource)
    for topic in existing:
        if before.of(topic) is None and topic.key not in its_own:
            yield Problem(
                (*topic.path, "name"),
                f"managed topic {quote(topic.name)} already exists and is used as it is; with "
                "onDelete Delete, the ankka-flow operator or adopt-topics deletes it with the flow",
                "if it is not this flow's, choose another name or set managed: false",
            )


@rule(
    "replicas-exceed-brokers",
    Severity.WARN,
    "T.replicas",
    fails=["kafka.brokers: 1", "spec.topics[1].replicas: 3"],
    passes=["kafka.brokers: 3", "spec.topics[1].replicas: 3"],
)
def replicas_exceed_brokers(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """The cluster has fewer brokers than a topic that is yet to be created has replicas."""
    for topic in flow.managed_topics:
        if not topic.replicas or topic.replicas == 1:
            continue
        snapshot = context.world.snapshot(topic)
        if snapshot and topic.replicas > snapshot.brokers and topic.name not in snapshot.topics:
            yield Problem(
                (*topic.path, "replicas"),
                f"topic {quote(topic.id)} has {topic.replicas} replicas and its cluster has "
                f"{count(snapshot.brokers, 'broker')}, so Kafka will refuse to create it",
                f"set replicas to {snapshot.brokers} or fewer, "
                "or ask an administrator for more brokers",
                identity=topic.id,
                excess=topic.replicas,
            )

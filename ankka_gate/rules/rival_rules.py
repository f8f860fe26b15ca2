"""Rules about what one flow may take from, or do to, another."""

from collections.abc import Iterator

from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import SHARE_WITH
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic, resolve
from ankka_gate.flow.text import listing, quote
from ankka_gate.rules.finding import Basis, Problem, Severity
from ankka_gate.rules.location_rules import cluster_basis
from ankka_gate.rules.rule import Context, rule
from ankka_gate.rules.world import World

_OTHER = ["other.metadata: {name: cart, namespace: green}"]
_DELETE = "spec.onDelete.managedTopics: Delete"


def still_claims(flow: Flow) -> bool:
    """A flow on its way out matters only if it may take its topics with it."""
    return not flow.metadata.terminating or flow.deletes_topics


def _is_shared(flow: ResolvedFlow, other: Flow, had_it_before: bool) -> bool:
    """Only the holder can share, so a flow cannot let itself in by its own annotation."""
    if other.shares_with(flow.resource):
        return True
    is_holder = had_it_before and flow.resource.seniority < other.seniority
    return is_holder and flow.resource.shares_with(other)


def _way_out(flow: ResolvedFlow, other: Flow) -> str:
    return (
        f"to run both, annotate {quote(other.key)} with {SHARE_WITH}: "
        f"{quote(flow.resource.key)} while neither says Delete"
    )


def _claim(topic: ResolvedTopic) -> tuple[str, str]:
    return topic.name, topic.location


@rule(
    "topic-owned-elsewhere",
    Severity.DENY,
    "T.name",
    fails=_OTHER,
    passes=[*_OTHER, f"other.metadata.annotations[{SHARE_WITH}]: shop/cart"],
    waivable=True,
)
def topic_owned_elsewhere(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """Another flow manages the topic, or its `.`/`_` twin, on the same Kafka.

    Two topics are on the same Kafka when they resolve to a common broker address or, where it is
    known, to the same Kafka cluster id. For a blue/green pair or a move between namespaces, the
    holder's annotation `ankka-gate.dev/share-with: <namespace>/<name>` lets that one flow in,
    while neither says `Delete`.
    """
    overlaps = list(context.world.overlaps(flow.resource, flow.managed_topics))
    if not overlaps:
        return
    held = set(map(_claim, context.stored.managed_topics)) if context.stored else set()
    reported = set()
    for topic, other, theirs in sorted(overlaps, key=lambda o: (o.topic.index, o.other.seniority)):
        twin = theirs.name != topic.name
        if topic.index in reported or not still_claims(other):
            continue
        if not twin and _is_shared(flow, other, _claim(topic) in held):
            continue
        reported.add(topic.index)
        cause = f"flow {quote(other.key)} manages {quote(theirs.name)} on the same Kafka"
        remedy = "choose another name"
        if twin:
            cause += f', which differs from {quote(topic.name)} only in "." and "_"'
        elif other.metadata.terminating:
            remedy += ", or wait until that flow, which is being deleted, has gone"
        else:
            remedy += f", or set managed: false to read it; {_way_out(flow, other)}"
        yield Problem(
            f"{topic.field}.name",
            cause,
            remedy,
            basis=(Basis("flow", other.key), *cluster_basis(topic), *cluster_basis(theirs)),
            identity=_claim(topic),
            excess=flow.resource.deletes_topics,
        )


def _groups(flow: ResolvedFlow, world: World) -> set[tuple[str, str]]:
    return {
        (inlet.consumer_group(flow.pipeline), place)
        for inlet in flow.inlets
        if inlet.topic
        for place in world.places(inlet.topic)
    }


@rule(
    "pipeline-taken",
    Severity.DENY,
    "spec.pipeline",
    fails=[*_OTHER, "other.spec.topics[1].name: green.valid"],
    passes=[*_OTHER, "other.spec.topics[1].name: green.valid", "other.spec.pipeline: green"],
    waivable=True,
)
def pipeline_taken(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """Another flow has this pipeline id, and they would share pods or a consumer group.

    In one namespace they would share Deployments. In two, it takes a consumer group in common on
    one Kafka, where each would get only part of the records; `ankka-gate.dev/share-with` on the
    holder allows that.
    """
    world, resource = context.world, flow.resource
    had_it = context.stored is not None and context.stored.pipeline == flow.pipeline
    for other in world.flows.with_pipeline(flow.pipeline) if flow.pipeline else ():
        if other.key == resource.key or other.spec.pipeline != flow.pipeline:
            continue
        if other.metadata.terminating:
            continue
        cause = f"flow {quote(other.key)} also has the pipeline id {quote(flow.pipeline)}"
        remedy = "choose another id"
        if other.metadata.namespace != resource.metadata.namespace:
            if _is_shared(flow, other, had_it):
                continue
            common = _groups(flow, world) & _groups(resolve(other, world.clusters), world)
            if not common:
                continue
            cause += f", and both would read as the consumer group {quote(min(common)[0])}"
            remedy += f"; {_way_out(flow, other)}"
        yield Problem(
            "spec.pipeline",
            cause,
            remedy,
            basis=(Basis("flow", other.key),),
            identity=(flow.pipeline, other.key),
        )


_READER = [
    "other.metadata.name: billing",
    "other.spec.pipeline: billing",
    "other.spec.topics[0].name: cart.valid",
    "other.spec.topics[1].name: billing.valid",
    "operation: DELETE",
]


@rule(
    "topic-in-use",
    Severity.DENY,
    "spec.onDelete.managedTopics",
    fails=[_DELETE, *_READER],
    passes=["spec.onDelete.managedTopics: Keep", *_READER],
    waivable=True,
)
def topic_in_use(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """A flow that says `Delete` is deleted while another live flow uses one of its topics.

    The deletion of a whole namespace is never held up.
    """
    world, resource = context.world, flow.resource
    if not resource.deletes_topics or not world.is_live(resource):
        return
    users: dict[str, list[str]] = {}
    for topic, other, theirs in world.overlaps(resource, flow.managed_topics, readers=True):
        if theirs.name == topic.name and world.is_live(other):
            users.setdefault(topic.name, []).append(other.key)
    for name, keys in users.items():
        keys = sorted(set(keys))
        yield Problem(
            "spec.onDelete.managedTopics",
            f"deleting this flow deletes topic {quote(name)}, which is used by {listing(keys)}",
            "set spec.onDelete.managedTopics to Keep first, or delete those flows",
            basis=(
                Basis("namespace", resource.metadata.namespace),
                *(Basis("flow", key) for key in keys[:5]),
            ),
        )

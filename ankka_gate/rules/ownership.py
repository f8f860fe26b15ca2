"""Who may create a topic, and who may delete it. The controller and the commands both ask here."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import ADOPT_TOPICS, CLUSTER_ID, PAUSED
from ankka_gate.flow.report import Report, ReportStatus, record_of
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.flow.text import listing, quote
from ankka_gate.rules.credential_rules import credentials_redirected
from ankka_gate.rules.finding import Finding
from ankka_gate.rules.location_rules import secret_of
from ankka_gate.rules.naming_rules import INTERNAL_TOPICS, is_legal_topic_name, topic_name_collision
from ankka_gate.rules.rival_rules import still_claims, topic_owned_elsewhere
from ankka_gate.rules.rulebook import RULES
from ankka_gate.rules.world import World


def refusals(findings: list[Finding]) -> list[Finding]:
    """The findings that describe a flow that cannot run. Nothing of such a flow is created."""
    # What a policy denies, a raised warning too, never stops a stored flow.
    return [f for f in findings if f.denies and not f.policies and not RULES[f.rule].waivable]


def _topics_denied_by(rule_id: str, findings: list[Finding]) -> set[int | None]:
    return {f.topic_index for f in findings if f.rule == rule_id and f.denies}


def unreachable_topics(flow: ResolvedFlow, findings: list[Finding]) -> dict[int, str]:
    """By index, why no connection may be made for a topic."""
    redirected = _topics_denied_by(credentials_redirected.id, findings)
    reasons = {}
    for topic in flow.topics:
        if topic.lacks_cluster:
            reasons[topic.index] = f"{secret_of(topic.cluster_name or '')} is missing or unusable"
        elif not topic.addresses:
            reasons[topic.index] = "the topic has no usable brokers"
        elif topic.index in redirected:
            reasons[topic.index] = "connecting could expose the cluster's credentials"
        elif not is_legal_topic_name(topic.name):
            reasons[topic.index] = "Kafka does not take its name"
    return reasons


class Claims(NamedTuple):
    # The indexes of managed topics that another flow holds, whether or not it shares them.
    held_elsewhere: set[int]
    # By index, why a managed topic is to be left alone.
    contested: dict[int, str]


class _Standing:
    """How strong a flow's claims are. The lower rank wins."""

    def __init__(self, flow: Flow, record: ReportStatus) -> None:
        self._seniority = flow.seniority
        self._created = {t.name: t.created for t in record.topics if t.managed and t.holder}

    def rank(self, topic: ResolvedTopic) -> tuple[bool, bool, str, str]:
        return topic.name not in self._created, not self._created.get(topic.name), *self._seniority


def settle_claims(
    flow: ResolvedFlow,
    record: ReportStatus,
    findings: list[Finding],
    world: World,
    reports: Mapping[str, Report],
) -> Claims:
    """Of two claims the recorded holder's stands, and with no such record the older flow's."""
    resource = flow.resource
    claims = Claims(set(), {})
    waived = any(
        policy.waives(topic_owned_elsewhere.id, resource.metadata, world.now)
        for policy in world.policies_for(resource.metadata.namespace)
    )
    standings = {resource.key: _Standing(resource, record)}
    for topic, other, theirs in world.overlaps(resource, flow.managed_topics):
        if other.key not in standings:
            standings[other.key] = _Standing(other, record_of(other, reports.get(other.key)))
        outranks = standings[other.key].rank(theirs) < standings[resource.key].rank(topic)
        if outranks and still_claims(other):
            claims.held_elsewhere.add(topic.index)
            if not waived and not (theirs.name == topic.name and other.shares_with(resource)):
                claims.contested[topic.index] = f"flow {quote(other.key)} holds it"

    colliding = _topics_denied_by(topic_name_collision.id, findings)
    names = {topic.name for topic in flow.topics if topic.index in colliding}
    for topic in flow.managed_topics:
        if topic.name in names:
            claims.contested[topic.index] = "it collides with another entry of this flow"
    return claims


def hold_on(
    flow: Flow, topic: ResolvedTopic, cluster_id: str, expected_ids: Collection[str]
) -> str | None:
    """Why creation and deletion of this topic must wait, if they must.

    `expected_ids` are the Kafka cluster ids that reports have recorded for the topic's Secret.
    """
    if flow.metadata.says(PAUSED):
        return f"the flow is annotated {PAUSED}"
    if topic.cluster and topic.cluster.metadata.says(PAUSED):
        return f"{secret_of(topic.cluster.name)} is annotated {PAUSED}"
    if topic.cluster and leads_elsewhere(topic, cluster_id, expected_ids):
        return (
            f"{secret_of(topic.cluster.name)} now leads to another Kafka; when its topics may be "
            f"created there, annotate it with {CLUSTER_ID}: {quote(cluster_id)}"
        )
    return None


def leads_elsewhere(topic: ResolvedTopic, cluster_id: str, expected_ids: Collection[str]) -> bool:
    if not (topic.cluster and cluster_id and topic.spec.bootstrap_servers is None):
        return False
    accepted = topic.cluster.metadata.annotations.get(CLUSTER_ID, "").strip()
    return accepted != cluster_id and any(each != cluster_id for each in expected_ids)


class Users(NamedTuple):
    sure: list[str]
    # They use a topic of this name on a Kafka that is not known to be another.
    possible: list[str]


def known_apart(one: ResolvedTopic, other: ResolvedTopic, world: World) -> bool:
    ours, theirs = (
        {world.cluster_ids[a] for a in topic.addresses if a in world.cluster_ids}
        for topic in (one, other)
    )
    return bool(ours and theirs) and not ours & theirs


def users_of(
    flow: Flow, topics: list[ResolvedTopic], world: World, own_topics: Iterable[ResolvedTopic] = ()
) -> dict[int, Users]:
    """By index, the flows that would miss each topic. The flow is one if `own_topics` read it."""
    # By name, the flows that use it on each set of brokers.
    uses: dict[str, dict[tuple[str, str], ResolvedTopic]] = {}
    entries = [(flow, topic) for topic in own_topics if not topic.managed] + [
        (other, theirs)
        for other, theirs in world.namesakes(flow, topics, readers=True)
        # One that is going too counts only if it manages the topic and wants it kept.
        if world.is_live(other) or (theirs.managed and not other.deletes_topics)
    ]
    for other, theirs in entries:
        uses.setdefault(theirs.name, {})[other.key, theirs.location] = theirs

    users = {topic.index: Users([], []) for topic in topics}
    for topic in topics:
        for (key, _), theirs in uses.get(topic.name, {}).items():
            if world.places(topic) & world.places(theirs):
                users[topic.index].sure.append(key)
            elif not known_apart(topic, theirs, world):
                users[topic.index].possible.append(key)
    return users


def why_kept(
    flow: Flow, name: str, *, created: bool, topic_id: str, users: Users, may_adopt: bool
) -> str | None:
    """Why this flow may not delete a topic that exists, or None if it may."""
    if name in INTERNAL_TOPICS:
        return "it is one of Kafka's own"
    if not (may_adopt and flow.metadata.says(ADOPT_TOPICS)):
        if not created:
            return "this flow did not create it"
        if not topic_id:
            return "the broker gives no topic id to prove that this flow created it"
    if users.sure:
        return f"it is used by {listing(sorted(set(users.sure)))}"
    if users.possible:
        return f"it may be used by {listing(sorted(set(users.possible)))}, whose Kafka is not known"
    return None

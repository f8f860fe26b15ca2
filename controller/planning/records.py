"""Each topic's record, from its last record and what has been seen since."""

from typing import NamedTuple

from msgspec import structs

from ankka_gate.flow.drift import config_drift, size_drift
from ankka_gate.flow.report import ClusterRecord, RetiredTopic, State, TopicRecord
from ankka_gate.flow.resolve import ResolvedTopic
from ankka_gate.kafka.results import Kind, TopicInfo, TopicOrder, state_of
from ankka_gate.rules.ownership import Claims, hold_on, leads_elsewhere
from controller.planning.ledger import Observation, Outcome
from controller.planning.situation import Situation

_RETIRED_KEPT = 1000


class TopicPlan(NamedTuple):
    topic: ResolvedTopic
    # None if it has no record yet and has not been looked at.
    record: TopicRecord | None
    was: TopicRecord | None
    observation: Observation | None
    order: TopicOrder | None = None


def _is_settling(observation: Observation) -> bool:
    """We have asked for the topic, and cannot tell yet whether the one to be seen is ours."""
    attempt = observation.creation
    if attempt is None:
        return False
    unseen = attempt.outcome is Outcome.DONE and attempt.topic_id is None
    return unseen or attempt.outcome is Outcome.UNDER_WAY


def _was_created_just_now(base: TopicRecord, observation: Observation, info: TopicInfo) -> bool:
    attempt = observation.creation
    if attempt and attempt.outcome is not Outcome.UNSURE:
        return attempt.outcome is Outcome.DONE and attempt.topic_id == info.topic_id
    # After a crash or a lost answer, the record of our intent is all that there is.
    return base.state is State.CREATING and base.cluster_id == observation.sighting.cluster_id


class _Planner:
    def __init__(self, situation: Situation, claims: Claims, refused: bool) -> None:
        self._situation = situation
        self._claims = claims
        self._refused = refused
        self._created = situation.previous.created
        self._previous = {
            (t.name, t.location, t.managed): t for t in reversed(situation.previous.topics)
        }

    def plan(self, topic: ResolvedTopic, observation: Observation | None) -> TopicPlan:
        location = topic.location
        was = self._previous.get((topic.name, location, topic.managed))
        if was is None and observation is None:
            return TopicPlan(topic, None, None, None)
        holder = topic.managed and topic.index not in self._claims.held_elsewhere
        base = was or TopicRecord(
            topic.id, topic.name, State.MISSING, topic.managed, False, location
        )
        # A refused flow gains no claim, and keeps one that it has.
        base = structs.replace(
            base, id=topic.id, holder=holder and (base.holder or not self._refused)
        )
        if observation is None:
            return TopicPlan(topic, base, was, None)

        sighting = observation.sighting
        order = None
        if sighting.info:
            record = self._present(topic, base, observation, sighting.info)
        elif sighting.state is State.MISSING:
            record, order = self._missing(topic, base, observation)
        else:
            record = structs.replace(base, state=sighting.state, detail=sighting.detail)
        return TopicPlan(topic, record, was, observation, order)

    def _vanished_at(self, base: TopicRecord, cluster_id: str, topic_id: str | None) -> str | None:
        gone = base.exists and base.cluster_id == cluster_id and base.topic_id != topic_id
        return self._situation.timestamp if gone and base.managed else base.vanished_at

    def _present(
        self, topic: ResolvedTopic, base: TopicRecord, observation: Observation, info: TopicInfo
    ) -> TopicRecord:
        if topic.managed and _is_settling(observation):
            return base
        sighting = observation.sighting
        drift = size_drift(topic, info.partitions, info.replicas)
        if sighting.config is not None:
            drift += config_drift(topic, sighting.config)
        elif base.topic_id == info.topic_id:
            drift += [each for each in base.drift if each.setting in topic.spec.topic_config]
        return structs.replace(
            base,
            state=State.PRESENT,
            detail=self._claims.contested.get(topic.index, ""),
            exists=True,
            cluster_id=sighting.cluster_id,
            topic_id=info.topic_id,
            created=topic.managed
            and (
                (topic.name, info.topic_id) in self._created
                or _was_created_just_now(base, observation, info)
            ),
            drift=tuple(drift),
            vanished_at=self._vanished_at(base, sighting.cluster_id, info.topic_id),
        )

    def _why_not_created(self, topic: ResolvedTopic, cluster_id: str) -> str | None:
        situation = self._situation
        flow = situation.flow.resource
        if not situation.mode.acts:
            return "the controller only observes"
        if self._refused:
            return "the flow is refused"
        if not situation.world.is_live(flow):
            return "the flow is being deleted"
        return self._claims.contested.get(topic.index) or hold_on(
            flow, topic, cluster_id, situation.expected_ids(topic)
        )

    def _missing(
        self, topic: ResolvedTopic, base: TopicRecord, observation: Observation
    ) -> tuple[TopicRecord, TopicOrder | None]:
        cluster_id = observation.sighting.cluster_id

        def absent(state: State, detail: str = "") -> TopicRecord:
            return structs.replace(
                base,
                state=state,
                detail=detail,
                exists=False,
                cluster_id=cluster_id,
                topic_id="",
                created=False,
                drift=(),
                vanished_at=self._vanished_at(base, cluster_id, None),
            )

        if not topic.managed:
            return absent(State.MISSING, "it is unmanaged, so its owner must create it"), None
        attempt, settling = observation.creation, _is_settling(observation)
        if not settling and (why := self._why_not_created(topic, cluster_id)):
            return absent(State.MISSING, f"not created, since {why}"), None
        order = attempt.order if attempt and settling else TopicOrder.of(topic)
        failure = attempt.failure if attempt and attempt.order == order else None
        due = None if settling or (failure and observation.retry_in) else order
        if failure is None or failure.kind is Kind.UNREACHABLE:
            return absent(State.CREATING), due
        if failure.kind is Kind.EXISTS:
            return absent(State.MISSING, "Kafka has it as both existing and unknown; retrying"), due
        return absent(state_of(failure), failure.reason), due


def plan_topics(situation: Situation, claims: Claims, refused: bool) -> list[TopicPlan]:
    planner = _Planner(situation, claims, refused)
    return list(map(planner.plan, situation.flow.topics, situation.observations))


def retired_topics(situation: Situation, records: list[TopicRecord]) -> tuple[RetiredTopic, ...]:
    """Created topics that no record speaks for any more, unless they were seen to be gone."""
    previous = situation.previous
    ours = {(t.name, t.topic_id) for t in records if t.created}
    candidates = previous.retired + tuple(
        RetiredTopic(t.name, t.location, t.cluster_id, t.topic_id)
        for t in previous.topics
        if t.created and (t.name, t.topic_id) not in ours
    )
    if not candidates:
        return ()
    seen = {(t.name, t.cluster_id): t.topic_id for t in records if t.exists is not None}
    return tuple(
        t
        for t in dict.fromkeys(candidates)
        if (t.name, t.topic_id) not in ours
        and seen.get((t.name, t.cluster_id), t.topic_id) == t.topic_id
    )[-_RETIRED_KEPT:]


def cluster_records(situation: Situation) -> tuple[ClusterRecord, ...]:
    """The id that each Secret leads to, or while that is on hold the one that it led to."""
    previous = {cluster.name: cluster.id for cluster in situation.previous.clusters}
    ids: dict[str, str] = {}
    for topic, observation in zip(situation.flow.topics, situation.observations, strict=True):
        name = topic.cluster_name
        if name is None or topic.spec.bootstrap_servers is not None:
            continue
        seen = observation.sighting.cluster_id if observation else ""
        if seen and leads_elsewhere(topic, seen, expected := situation.expected_ids(topic)):
            ids[name] = previous.get(name) or min(expected - {seen})
        elif seen:
            ids[name] = seen
        elif name in previous:
            ids.setdefault(name, previous[name])
    return tuple(ClusterRecord(name, ids[name]) for name in sorted(ids))

"""What becomes of a flow's managed topics when it is deleted with `Delete`."""

from datetime import datetime
from typing import NamedTuple

from ankka_gate.flow.report import State
from ankka_gate.flow.text import quote
from ankka_gate.rules.ownership import Claims, Users, hold_on, users_of, why_kept
from controller.planning.ledger import Outcome
from controller.planning.records import TopicPlan
from controller.planning.situation import Situation
from controller.planning.steps import Deletion, Note

# Long enough for a Secret that is being replaced, and for a first look at another flow's Kafka.
_SHORT_WAIT = 10.0


class _Wait(NamedTuple):
    """The finalizer stays. Past `limit` seconds it goes, and the topic is kept for `reason`."""

    reason: str = ""
    limit: float | None = None


class DeletionPlan(NamedTuple):
    deletions: list[Deletion]
    # What happened to each topic, once nothing is left to wait for.
    notes: list[Note] | None


def _kept(name: str, reason: str) -> Note:
    return Note("TopicKept", f"topic {quote(name)} stays in Kafka: {reason}", warning=True)


def _fate(
    situation: Situation, each: TopicPlan, users: Users, contest: str | None, refused: bool
) -> Deletion | Note | _Wait | None:
    topic, record, observation = each.topic, each.record, each.observation
    if record is None or observation is None:
        return _Wait()
    attempt, sighting = observation.deletion, observation.sighting
    if attempt and attempt.outcome is Outcome.DONE:
        return Note("TopicDeleted", f"deleted topic {quote(topic.name)}")
    if record.state is State.CREATING or (attempt and attempt.outcome is Outcome.UNDER_WAY):
        return _Wait("Kafka has not finished with it", situation.delete_timeout + _SHORT_WAIT)

    flow, world = situation.flow.resource, situation.world
    if hold := hold_on(flow, topic, sighting.cluster_id, situation.expected_ids(topic)):
        namespace_waits = world.namespace(flow.metadata.namespace).terminating
        return _Wait(hold, situation.delete_timeout if namespace_waits else None)
    if sighting.state is State.MISSING or (sighting.info is None and record.exists is False):
        return None

    def kept_because(users: Users) -> str | None:
        return contest or why_kept(
            flow,
            topic.name,
            created=record.created,
            topic_id=record.topic_id,
            users=users,
            may_adopt=not refused,
        )

    if reason := kept_because(Users(users.sure, [])):
        return _kept(topic.name, reason)
    if sighting.info is None:
        patience = _SHORT_WAIT if sighting.state is State.NOT_CHECKED else situation.delete_timeout
        return _Wait(sighting.detail, min(patience, situation.delete_timeout))
    if reason := kept_because(users):
        return _Wait(reason, _SHORT_WAIT)
    if attempt and attempt.failure and observation.retry_in:
        return _Wait(f"Kafka did not delete it: {attempt.failure.reason}", situation.delete_timeout)
    return Deletion(topic, sighting.cluster_id, sighting.info.topic_id)


def plan_deletion(
    situation: Situation, topics: list[TopicPlan], claims: Claims, refused: bool
) -> DeletionPlan:
    flow = situation.flow
    asked_at = datetime.fromisoformat(flow.resource.metadata.deletion_timestamp or "").timestamp()
    # Time without a controller does not count: Kafka was not tried then.
    waited = situation.world.now - max(asked_at, situation.leading_since)
    # Only a topic that may yet be deleted is worth comparing with every other flow's.
    existing = [
        topic
        for topic, record, _, observation, _ in topics
        if topic.managed and topic.index not in claims.contested
        if (record and record.exists) or (observation and observation.sighting.info)
    ]
    users = users_of(flow.resource, existing, situation.world, flow.topics)

    deletions, notes, waiting = [], [], False
    for each in topics:
        if not each.topic.managed:
            continue
        index = each.topic.index
        match _fate(
            situation, each, users.get(index, Users([], [])), claims.contested.get(index), refused
        ):
            case Deletion() as deletion:
                deletions.append(deletion)
            case Note() as note:
                notes.append(note)
            case _Wait(reason, limit) if limit is not None and waited >= limit:
                notes.append(_kept(each.topic.name, reason))
            case _Wait():
                waiting = True
    return DeletionPlan(deletions, None if waiting or deletions else notes)

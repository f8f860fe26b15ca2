"""Consumer groups and offsets."""

from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from ankka_gate.kafka.client import REQUEST_TIMEOUT, Client, Session
from ankka_gate.kafka.failures import failure_of
from ankka_gate.kafka.results import Failure, KafkaCallError

# The first call about groups waits for Kafka to set up their coordinator.
_TIMEOUT = REQUEST_TIMEOUT * 3


class Group(NamedTuple):
    id: str
    members: int
    assigned_topics: frozenset[str]
    # By topic and partition.
    committed: dict[str, dict[int, int]]


def _check(partitions: list[TopicPartition]) -> list[TopicPartition]:
    for partition in partitions:
        if partition.error:
            raise KafkaCallError(failure_of(partition.error))
    return partitions


def _group(session: Session, group_id: str) -> Group:
    admin = session.admin
    futures = admin.describe_consumer_groups([group_id], request_timeout=_TIMEOUT)
    members = session.result(futures[group_id]).members
    futures = admin.list_consumer_group_offsets(
        [ConsumerGroupTopicPartitions(group_id)], request_timeout=_TIMEOUT
    )
    committed: dict[str, dict[int, int]] = {}
    for each in _check(session.result(futures[group_id]).topic_partitions):
        if each.offset >= 0:
            committed.setdefault(each.topic, {})[each.partition] = each.offset
    assigned = (p.topic for m in members if m.assignment for p in m.assignment.topic_partitions)
    return Group(group_id, len(members), frozenset(assigned), committed)


async def describe_group(client: Client, group_id: str) -> Group:
    return await client.call("describe_group", lambda session: _group(session, group_id))


async def all_groups(client: Client) -> list[Group]:
    """Raises unless every broker answered, since a group that is missed looks like no reader."""

    def work(session: Session) -> list[Group]:
        listing = session.result(session.admin.list_consumer_groups(request_timeout=_TIMEOUT))
        for error in listing.errors:
            raise KafkaCallError(failure_of(error))
        return [_group(session, group.group_id) for group in listing.valid]

    return await client.call("list_groups", work)


async def offsets(client: Client, topic: str, partitions: int, *, latest: bool) -> dict[int, int]:
    def work(session: Session) -> dict[int, int]:
        spec = OffsetSpec.latest() if latest else OffsetSpec.earliest()  # type: ignore[no-untyped-call]
        wanted = {TopicPartition(topic, partition): spec for partition in range(partitions)}
        found = {}
        futures = session.admin.list_offsets(wanted, request_timeout=_TIMEOUT)
        for partition, result in session.results(futures).items():
            if isinstance(result, Failure):
                raise KafkaCallError(result)
            found[partition.partition] = result.offset
        return found

    return await client.call("list_offsets", work)


async def move_group(client: Client, group_id: str, topic: str, targets: dict[int, int]) -> None:
    """The broker refuses this while the group has members."""

    def work(session: Session) -> None:
        partitions = [TopicPartition(topic, p, offset) for p, offset in targets.items()]
        futures = session.admin.alter_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group_id, partitions)], request_timeout=_TIMEOUT
        )
        _check(session.result(futures[group_id]).topic_partitions)

    await client.call("alter_group_offsets", work)

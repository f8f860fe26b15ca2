"""Batched calls about topics, with a result for each topic."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from confluent_kafka import TopicCollection
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from ankka_gate.kafka.client import REQUEST_TIMEOUT, Client, Session
from ankka_gate.kafka.results import (
    ClusterInfo,
    Failure,
    KafkaCallError,
    Kind,
    Listing,
    TopicInfo,
    TopicOrder,
)

BATCH_SIZE = 500
# KRaft refuses a request whole once it needs over 10,000 metadata records.
_BATCH_RECORDS = 5000
_MOST_PARTITIONS = 100_000
_MOST_REPLICAS = 10_000


def batches(names: Iterable[str]) -> Iterator[list[str]]:
    """Bounded, and without duplicates, which break a call."""
    unique = list(dict.fromkeys(names))
    for start in range(0, len(unique), BATCH_SIZE):
        yield unique[start : start + BATCH_SIZE]


def creation_batches(orders: Iterable[TopicOrder]) -> Iterator[list[TopicOrder]]:
    batch: list[TopicOrder] = []
    records = 0
    for order in {order.name: order for order in reversed(list(orders))}.values():
        needed = 1 + order.partitions + len(order.config)
        if batch and (records + needed > _BATCH_RECORDS or len(batch) == BATCH_SIZE):
            yield batch
            batch, records = [], 0
        batch.append(order)
        records += needed
    if batch:
        yield batch


def _cluster(session: Session) -> ClusterInfo:
    answer = session.result(session.admin.describe_cluster(request_timeout=REQUEST_TIMEOUT))
    return ClusterInfo(answer.cluster_id or "", tuple(node.id for node in answer.nodes))


async def describe_cluster(client: Client) -> ClusterInfo:
    return await client.call("describe_cluster", _cluster)


def _info(description: Any) -> TopicInfo:
    uuid, partitions = description.topic_id, description.partitions
    has_id = uuid is not None and (
        uuid.get_most_significant_bits() or uuid.get_least_significant_bits()
    )
    # librdkafka prints an id in plain Base64, and Kafka's own tools in the URL-safe form.
    topic_id = str(uuid).replace("+", "-").replace("/", "_") if has_id else ""
    # A partition that is being moved has its old and its new replicas.
    return TopicInfo(
        topic_id, len(partitions), min((len(p.replicas) for p in partitions), default=0)
    )


async def describe_topics(client: Client, names: Iterable[str]) -> dict[str, TopicInfo | Failure]:
    # Describing never creates a topic; a metadata request by name can.
    def work(session: Session) -> dict[str, TopicInfo | Failure]:
        found: dict[str, TopicInfo | Failure] = {}
        for batch in batches(names):
            futures = session.admin.describe_topics(
                TopicCollection(batch), request_timeout=REQUEST_TIMEOUT
            )
            for name, result in session.results(futures).items():
                found[name] = result if isinstance(result, Failure) else _info(result)
        return found

    return await client.call("describe_topics", work)


async def describe_configs(
    client: Client, names: Iterable[str]
) -> dict[str, dict[str, str] | Failure]:
    def work(session: Session) -> dict[str, dict[str, str] | Failure]:
        found: dict[str, dict[str, str] | Failure] = {}
        for batch in batches(names):
            resources = [ConfigResource(ResourceType.TOPIC, name) for name in batch]
            futures = session.admin.describe_configs(resources, request_timeout=REQUEST_TIMEOUT)
            for resource, result in session.results(futures).items():
                found[resource.name] = (
                    result
                    if isinstance(result, Failure)
                    else {k: entry.value for k, entry in result.items() if entry.value is not None}
                )
        return found

    return await client.call("describe_configs", work)


async def auto_creates_topics(client: Client) -> bool | None:
    """None if the cluster does not let us know."""

    def work(session: Session) -> bool | None:
        broker = ConfigResource(ResourceType.BROKER, str(_cluster(session).broker_ids[0]))
        futures = session.admin.describe_configs([broker], request_timeout=REQUEST_TIMEOUT)
        entry = session.result(futures[broker]).get("auto.create.topics.enable")
        return entry.value == "true" if entry else None

    try:
        return await client.call("describe_configs", work)
    except KafkaCallError:
        return None


async def list_topics(client: Client) -> Listing:
    """A listing silently omits the topics that an ACL hides."""

    def work(session: Session) -> Listing:
        # This comes first since it gets a token served and tells why a connection fails.
        cluster = _cluster(session)
        names = frozenset(session.admin.list_topics(timeout=REQUEST_TIMEOUT * 2).topics)
        return Listing(cluster.id, len(cluster.broker_ids), names)

    return await client.call("list_topics", work)


async def create_topics(
    client: Client,
    orders: Iterable[TopicOrder],
    *,
    validate_only: bool = False,
    before_each_request: Callable[[], None] = lambda: None,
) -> dict[str, Failure | None]:
    """None for each topic that was created. After a failed batch, the rest are not tried."""
    results: dict[str, Failure | None] = {}
    sendable = []
    for order in orders:
        # librdkafka would refuse the whole batch for these.
        if order.partitions > _MOST_PARTITIONS or order.replicas > _MOST_REPLICAS:
            results[order.name] = Failure(Kind.REJECTED, "too many partitions or replicas")
        elif any("\0" in text for item in order.config.items() for text in item):
            results[order.name] = Failure(Kind.REJECTED, "a topic config holds a NUL character")
        else:
            sendable.append(order)

    async def send(batch: list[TopicOrder]) -> dict[str, Failure | None]:
        def work(session: Session) -> dict[str, Failure | None]:
            before_each_request()
            return session.results(
                session.admin.create_topics(
                    [NewTopic(o.name, o.partitions, o.replicas, config=o.config) for o in batch],
                    validate_only=validate_only,
                    operation_timeout=REQUEST_TIMEOUT,
                    request_timeout=REQUEST_TIMEOUT,
                )
            )

        return await client.call("create_topics", work)

    try:
        for batch in creation_batches(sendable):
            results |= await send(batch)
    except KafkaCallError as error:
        return {order.name: error.failure for order in sendable} | results
    return results


async def delete_topics(
    client: Client,
    topic_ids: dict[str, str],
    *,
    before_each_request: Callable[[], None] = lambda: None,
) -> dict[str, Failure | None]:
    """Deletes each topic if it still has the given id. None for each that was deleted.

    librdkafka deletes by name only, so the id is checked just before.
    """
    results: dict[str, Failure | None] = {}

    async def send(names: list[str]) -> dict[str, Failure | None]:
        def work(session: Session) -> dict[str, Failure | None]:
            before_each_request()
            return session.results(
                session.admin.delete_topics(
                    names, operation_timeout=REQUEST_TIMEOUT, request_timeout=REQUEST_TIMEOUT
                )
            )

        return await client.call("delete_topics", work) if names else {}

    try:
        for batch in batches(topic_ids):
            for name, found in (await describe_topics(client, batch)).items():
                if isinstance(found, Failure):
                    results[name] = found
                elif found.topic_id != topic_ids[name]:
                    results[name] = Failure(Kind.EXISTS, "it has been replaced by another topic")
            results |= await send([name for name in batch if name not in results])
    except KafkaCallError as error:
        return dict.fromkeys(topic_ids, error.failure) | results
    return results

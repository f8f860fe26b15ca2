"""What Kafka calls take and give, as plain values. The kinds of failure are never confused."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    MISSING = "missing"
    EXISTS = "exists"
    REJECTED = "rejected"
    UNAUTHORIZED = "unauthorized"
    # The credentials themselves were refused.
    UNAUTHENTICATED = "unauthenticated"
    # No answer, so a change may or may not have been made.
    UNREACHABLE = "unreachable"
    # The settings are of no use to our client.
    UNUSABLE = "unusable"


class Failure(NamedTuple):
    kind: Kind
    reason: str


class KafkaCallError(Exception):
    """A whole call failed."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.reason)
        self.failure = failure


class ClusterInfo(NamedTuple):
    id: str
    broker_ids: tuple[int, ...]


class TopicInfo(NamedTuple):
    # Empty from a broker that has no topic ids.
    topic_id: str
    partitions: int
    replicas: int


class TopicOrder(NamedTuple):
    name: str
    partitions: int
    replicas: int
    config: dict[str, str]


class Listing(NamedTuple):
    cluster_id: str
    brokers: int
    topics: frozenset[str]

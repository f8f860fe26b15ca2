"""One watch for each distinct connection that flows need, bounded in number."""

import asyncio
import time
from collections.abc import Callable

from ankka_gate.flow.report import State
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.kafka.client import Client
from ankka_gate.kafka.connection import Connection, topic_connection
from controller.kafka_watch import KafkaWatch, Owner
from controller.planning.ledger import Observation, Sighting

# The metric label of every connection that a resource, and not a Secret, defines.
INLINE = "(inline)"


def _not_checked(reason: str) -> Observation:
    return Observation(Sighting(State.NOT_CHECKED, reason))


def _is_inline(topic: ResolvedTopic, connection: Connection) -> bool:
    secret = topic.cluster
    return not secret or secret.addresses != connection.addresses or bool(connection.from_resource)


class KafkaPool:
    def __init__(self, tasks: asyncio.TaskGroup, owner: Owner, max_inline: int) -> None:
        self.watches: dict[Connection, KafkaWatch] = {}
        self.cluster_ids: dict[str, str] = {}
        self._tasks = tasks
        self._replan = owner.replan
        self._ids_changed: Callable[[], None] = owner.cluster_id_changed
        self._owner = owner._replace(cluster_id_changed=self._gather_ids)
        self._max_inline = max_inline
        self._wanted: dict[str, tuple[tuple[KafkaWatch, str], ...]] = {}
        self._turned_away: set[str] = set()

    def _gather_ids(self) -> None:
        # A Secret's connection has the last word, since an author's brokers may say anything.
        watches = sorted(self.watches.values(), key=lambda watch: watch.client.cluster != INLINE)
        self.cluster_ids = {
            address: watch.ledger.cluster_id
            for watch in watches
            if watch.ledger.cluster_id
            for address in watch.client.connection.addresses
        }
        self._ids_changed()

    def _close(self, connection: Connection) -> None:
        del self.watches[connection]
        self._gather_ids()
        self._replan(self._turned_away)

    def watch_for(self, topic: ResolvedTopic) -> KafkaWatch | None:
        connection = topic_connection(topic)
        if watch := self.watches.get(connection):
            return watch
        label = INLINE if _is_inline(topic, connection) else topic.cluster_name or ""
        # Only authors' own connections are limited, so that none can crowd out a cluster's.
        inline = sum(each.client.cluster == INLINE for each in self.watches.values())
        if label == INLINE and inline >= self._max_inline:
            return None
        watch = self.watches[connection] = KafkaWatch(Client(connection, label), self._owner)
        self._tasks.create_task(watch.run(lambda: self._close(connection)))
        return watch

    def observe(self, flow: ResolvedFlow, out_of_reach: dict[int, str]) -> list[Observation | None]:
        """What is known of each topic, at once. From now on these topics are kept in view."""
        meta, now = flow.resource.metadata, time.monotonic()
        self._turned_away.discard(meta.key)
        watches = [None if t.index in out_of_reach else self.watch_for(t) for t in flow.topics]
        wanted: dict[tuple[KafkaWatch, str], dict[str, str]] = {}
        for topic, watch in zip(flow.topics, watches, strict=True):
            if watch:
                config = topic.spec.topic_config if topic.managed else {}
                other = wanted.get((watch, topic.name))
                wanted[watch, topic.name] = config | other if other else config
            elif topic.index not in out_of_reach:
                self._turned_away.add(meta.key)
        self._want(meta.key, wanted)

        too_many = f"flows name more than {self._max_inline} connections of their own"
        return [
            watch.ledger.observation(topic.name, meta.uid, now)
            if watch
            else _not_checked(out_of_reach.get(topic.index, too_many))
            for topic, watch in zip(flow.topics, watches, strict=True)
        ]

    def _want(self, key: str, wanted: dict[tuple[KafkaWatch, str], dict[str, str]]) -> None:
        for (watch, name), config in wanted.items():
            if watch.ledger.want(name, key, config):
                watch.wake()
        for watch, name in self._wanted.pop(key, ()):
            if (watch, name) not in wanted:
                watch.ledger.drop(name, key)
        if wanted:
            self._wanted[key] = tuple(wanted)

    def forget(self, key: str) -> None:
        self._turned_away.discard(key)
        self._want(key, {})

"""Looks at, creates and deletes the topics behind one Kafka connection, in batches.

Each connection has its own tasks and threads, so a dead cluster delays no other.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ankka_gate.flow.objects import Meta
from ankka_gate.kafka import topics
from ankka_gate.kafka.client import Client
from ankka_gate.kafka.results import Failure, KafkaCallError, Kind
from controller.planning.ledger import POLL_SECONDS, Ledger
from controller.planning.steps import Creation, Deletion

log = logging.getLogger(__name__)

_IDLE_SECONDS = 10
# Each request costs the broker a metadata update, so changes gather while more keep coming.
_QUIET = 0.05
_LONGEST_GATHERING = 1.0
_AFTER_REFUSAL = 3.0


class Owner(NamedTuple):
    """What a watch needs from the controller."""

    replan: Callable[[Iterable[str]], None]
    is_still_wanted: Callable[[Meta, Creation | Deletion], bool]
    is_leader: Callable[[], bool]
    cluster_id_changed: Callable[[], None]
    sweep_interval: float
    config_interval: float


class _Queued(NamedTuple):
    flow: Meta
    change: Creation | Deletion


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()


class KafkaWatch:
    def __init__(self, client: Client, owner: Owner) -> None:
        self.client = client
        self.ledger = Ledger(owner.sweep_interval)
        self.failure: Failure | None = None
        self.auto_creates: bool | None = None
        self._owner = owner
        self._queued: list[_Queued] = []
        self._to_look, self._to_change, self._to_read = (asyncio.Event() for _ in range(3))
        self._stopping = False

    def wake(self) -> None:
        self._to_look.set()
        self._to_read.set()

    def submit(self, flow: Meta, change: Creation | Deletion) -> None:
        order = change.order if isinstance(change, Creation) else None
        self.ledger.begin(change.topic.name, flow.uid, order)
        self._queued.append(_Queued(flow, change))
        self._to_change.set()

    async def _look(self, names: list[str]) -> None:
        extra = {"cluster": self.client.cluster}
        try:
            cluster = await topics.describe_cluster(self.client)
            results = await topics.describe_topics(self.client, names)
        except KafkaCallError as error:
            if error.failure != self.failure:
                log.warning("cannot see %s: %s", self.client.connection.brokers, error, extra=extra)
            self.failure = error.failure
            self._owner.replan(self.ledger.failed(error.failure))
            unreachable = error.failure.kind is Kind.UNREACHABLE
            await asyncio.sleep(POLL_SECONDS if unreachable else _AFTER_REFUSAL)
            return
        if self.failure:
            log.info("can see %s again", self.client.connection.brokers, extra=extra)
        self.failure = None
        is_new = cluster.id != self.ledger.cluster_id
        self._owner.replan(self.ledger.described(cluster.id, results, time.monotonic()))
        if is_new:
            self._owner.cluster_id_changed()
        self._to_read.set()

    async def _look_until_unused(self) -> None:
        used_at = time.monotonic()
        while self.ledger or time.monotonic() < used_at + _IDLE_SECONDS:
            now = time.monotonic()
            used_at = now if self.ledger else used_at
            if names := self.ledger.due(now, topics.BATCH_SIZE):
                await self._look(names)
            else:
                await _wait(self._to_look, self.ledger.idle_for(now))

    async def _read_configs(self) -> None:
        refreshed_at = -self._owner.config_interval
        while True:
            await _wait(self._to_read, self._owner.config_interval)
            if self.failure or not self.ledger.cluster_id:
                continue
            if time.monotonic() >= refreshed_at + self._owner.config_interval:
                refreshed_at = time.monotonic()
                self.ledger.refresh_configs()
                self.auto_creates = await topics.auto_creates_topics(self.client)
            # A failure costs only the drift in configs, until the next refresh.
            with contextlib.suppress(KafkaCallError):
                while names := self.ledger.configs_due(topics.BATCH_SIZE):
                    results = await topics.describe_configs(self.client, names)
                    self._owner.replan(self.ledger.configured(results))

    def _end(self, queued: _Queued, failure: Failure | None, *, sent: bool) -> None:
        flow, change = queued
        creating, now = isinstance(change, Creation), time.monotonic()
        self._owner.replan(
            self.ledger.end(
                change.topic.name, flow.uid, creating=creating, failure=failure, sent=sent, now=now
            )
        )
        self._to_look.set()

    def _ensure_acting(self) -> None:
        if self._stopping or not self._owner.is_leader():
            raise KafkaCallError(Failure(Kind.UNREACHABLE, "this replica has stopped leading"))

    async def _send(self, chosen: dict[str, _Queued]) -> None:
        changes = [queued.change for queued in chosen.values()]
        orders = [c.order for c in changes if isinstance(c, Creation)]
        doomed = {c.topic.name: c.topic_id for c in changes if isinstance(c, Deletion)}
        guard = self._ensure_acting
        results = await topics.create_topics(self.client, orders, before_each_request=guard)
        results |= await topics.delete_topics(self.client, doomed, before_each_request=guard)
        for name, queued in chosen.items():
            self._end(queued, results[name], sent=True)

    async def _change_next(self) -> None:
        try:
            cluster = await topics.describe_cluster(self.client)
        except KafkaCallError as error:
            batch, self._queued = self._queued, []
            for queued in batch:
                self._end(queued, error.failure, sent=False)
            return
        batch, self._queued = self._queued[: topics.BATCH_SIZE], self._queued[topics.BATCH_SIZE :]
        chosen: dict[str, _Queued] = {}
        for queued in batch:
            name = queued.change.topic.name
            if queued.change.cluster_id != cluster.id:
                failure = Failure(Kind.UNREACHABLE, "the brokers are of another Kafka now")
                self._end(queued, failure, sent=False)
            elif not self._owner.is_still_wanted(*queued):
                self._end(queued, None, sent=False)
            elif name not in chosen:
                chosen[name] = queued
            elif chosen[name].flow.uid != queued.flow.uid:
                self._end(queued, Failure(Kind.EXISTS, "another flow is changing it"), sent=False)
        sending = asyncio.create_task(self._send(chosen))
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:
            # The Lease is released only once no request of ours is left in flight.
            self._stopping = True
            await asyncio.wait([sending])
            raise

    async def _change(self) -> None:
        while True:
            await self._to_change.wait()
            deadline = time.monotonic() + _LONGEST_GATHERING
            while self._to_change.is_set() and time.monotonic() < deadline:
                self._to_change.clear()
                await asyncio.sleep(_QUIET)
            if self._queued:
                await self._change_next()
            while len(self._queued) >= topics.BATCH_SIZE:
                await self._change_next()
            if self._queued:
                self._to_change.set()

    async def run(self, on_unused: Callable[[], None]) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                helpers = [
                    tasks.create_task(self._change()),
                    tasks.create_task(self._read_configs()),
                ]
                await self._look_until_unused()
                on_unused()
                for helper in helpers:
                    helper.cancel()
        finally:
            self.client.close()

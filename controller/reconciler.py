"""Reconciles one flow: observe, plan, act. It never waits for Kafka."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import FLOW_CRD
from ankka_gate.flow.objects import Object
from ankka_gate.flow.report import Report, ReportStatus, record_of
from ankka_gate.flow.resolve import resolve
from ankka_gate.kube.api import Api, ApiError
from ankka_gate.kube.events import Event, Recorder
from ankka_gate.kube.resources import CRDS, FLOWS
from ankka_gate.kube.work_queue import WorkQueue
from ankka_gate.rules.ownership import unreachable_topics
from ankka_gate.rules.review import StoredFlow, review
from ankka_gate.rules.world import World
from controller.caches import Caches
from controller.kafka_pool import KafkaPool
from controller.kafka_watch import KafkaWatch, Owner
from controller.planning import steps
from controller.planning.mode import Mode
from controller.planning.plan import is_still_wanted, plan_flow, plan_orphan
from controller.planning.situation import Situation
from controller.pod_gates import PodGates
from controller.writes import Writes


class Limits(NamedTuple):
    delete_timeout: float
    sweep_interval: float
    config_interval: float
    max_inline_clients: int


class Reconciler:
    """Lives for one term of leadership, and so does all that it remembers."""

    def __init__(
        self,
        api: Api,
        caches: Caches,
        tasks: asyncio.TaskGroup,
        limits: Limits,
        mode: Callable[[], Mode],
        is_leader: Callable[[], bool],
        events: Recorder,
    ) -> None:
        self.queue = WorkQueue(self._reconcile)
        self.pods = PodGates(api, caches, mode)
        owner = Owner(
            self.queue.add_all,
            lambda planned, change: is_still_wanted(planned, change, self.world()),
            is_leader,
            self.wake_entangled,
            limits.sweep_interval,
            limits.config_interval,
        )
        self.kafka = KafkaPool(tasks, owner, limits.max_inline_clients)
        self.remembered: dict[str, ReportStatus] = {}
        self._api = api
        self._caches = caches
        self._limits = limits
        self._mode = mode
        self._events = events
        self._writes = Writes(api, caches)
        self._leading_since = time.time()
        self._entangled: set[str] = set()

    def world(self) -> World:
        return self._caches.world.now({}, self.kafka.cluster_ids)

    def wake_entangled(self) -> None:
        """Flows with a namesake elsewhere depend on which brokers are one Kafka."""
        self.queue.add_all(self._entangled)

    def _observe(self, flow: Flow, report: Report | None) -> Situation:
        world = self.world()
        resolved = resolve(flow, world.clusters)
        findings = review(StoredFlow(flow), world)
        managers = world.flows.naming(topic.name for topic in resolved.managed_topics)
        if len(managers) > 1 or len(world.flows.with_pipeline(resolved.pipeline)) > 1:
            self._entangled.add(flow.key)
        else:
            self._entangled.discard(flow.key)
        previous = self.remembered.get(flow.key)
        if previous is None or previous.flow_uid != flow.metadata.uid:
            previous = record_of(flow, report)
        return Situation(
            resolved,
            findings,
            self.kafka.observe(resolved, unreachable_topics(resolved, findings)),
            previous,
            world,
            self._mode(),
            self._caches.reports.items,
            self._caches.recorded_ids,
            self._leading_since,
            self._limits.delete_timeout,
        )

    async def _reconcile(self, key: str) -> None:
        flow = self._caches.world.flows.items.get(key)
        report = self._caches.reports.items.get(key)
        if flow is None:
            self.kafka.forget(key)
            self.pods.forget(key)
            self.remembered.pop(key, None)
            self._entangled.discard(key)
            if report and plan_orphan(report):
                await self._release_orphan(report)
            return
        plan = plan_flow(self._observe(flow, report))
        self.pods.set(flow, plan.gates)
        for step in plan.steps:
            await self._carry_out(step, flow, report)
        if plan.again_in is not None:
            self.queue.add_after(key, plan.again_in)

    async def _release_orphan(self, report: Report) -> None:
        if await self._api.get(FLOWS, report.metadata.key, Flow):
            raise ApiError(409, "the flow is not in the cache yet")
        await self._writes.release_report(report)

    async def _carry_out(self, step: steps.Step, flow: Flow, report: Report | None) -> None:
        match step:
            case steps.SetFinalizer(present):
                await self._writes.set_finalizer(flow, present)
            case steps.WriteReport(status, finalizer):
                await self._writes.write_report(flow, report, status, finalizer)
            case steps.ReleaseReport():
                assert report
                await self._writes.release_report(report)
            case steps.Remember(status):
                stored = record_of(flow, self._caches.reports.items.get(flow.key))
                self.remembered[flow.key] = stored if stored == status else status
            case steps.Intend(creations):
                for each in creations:
                    self._watch(each).ledger.intend(each.topic.name, flow.metadata.uid)
            case steps.CreateTopics(creations):
                self._submit(flow, creations)
            case steps.DeleteTopics(deletions):
                await self._confirm_deletion(flow)
                self._submit(flow, deletions)
            case steps.Announce(notes):
                for note in notes:
                    self._events.record(flow.metadata, Event(*note))
            case steps.WriteFlowStatus(status):
                await self._writes.write_status(flow, status)

    async def _confirm_deletion(self, flow: Flow) -> None:
        """`Delete` may have become `Keep`, or the CRD be going, while a watch was behind."""
        fresh = await self._api.get(FLOWS, flow.key, Flow)
        crd = await self._api.get(CRDS, FLOW_CRD, Object)
        if (
            not (fresh and crd)
            or fresh.metadata.intent != flow.metadata.intent
            or crd.metadata.terminating
        ):
            raise ApiError(409, "the flow or its CRD has changed")

    def _submit(self, flow: Flow, changes: list[steps.Creation] | list[steps.Deletion]) -> None:
        for change in changes:
            self._watch(change).submit(flow.metadata, change)

    def _watch(self, change: steps.Creation | steps.Deletion) -> KafkaWatch:
        watch = self.kafka.watch_for(change.topic)
        assert watch, "a change is planned only for a topic that was looked at"
        return watch

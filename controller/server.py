"""Puts the controller together: caches first, then the Lease, then the work."""

import asyncio
import logging
import socket
import uuid
from dataclasses import dataclass

from prometheus_client import REGISTRY

from ankka_gate.flow.names import FLOW_CRD, GATES_PODS
from ankka_gate.kube.api import Api
from ankka_gate.kube.events import Recorder
from ankka_gate.kube.lease import Election
from ankka_gate.serving.flags import ServerSettings
from ankka_gate.serving.program import serve_probes
from controller.auditor import Auditor
from controller.caches import Caches
from controller.metrics import ControllerMetrics, Term
from controller.planning.mode import Mode, mode_for
from controller.reconciler import Limits, Reconciler
from controller.triggers import Triggers

log = logging.getLogger(__name__)

_FLOW_WORKERS = 8
_POD_WORKERS = 4
_AUDIT_WORKERS = 2


@dataclass(frozen=True)
class Settings(ServerSettings):
    mode: str
    delete_timeout: float
    sweep_interval: float
    config_interval: float
    max_inline_clients: int


class Server:
    def __init__(self, settings: Settings, api: Api) -> None:
        self._settings = settings
        self._api = api
        self._identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        self._caches = Caches(api, settings.clusters_namespace)
        self._metrics = ControllerMetrics(self._caches)
        self._election = Election(
            api,
            settings.namespace,
            self._identity,
            lambda: {GATES_PODS: str(self._mode().acts).lower()},
        )

    def _mode(self) -> Mode:
        return mode_for(self._settings.mode, self._caches.crd.items.get(FLOW_CRD))

    def _readiness(self) -> str | None:
        if not all(cache.synced.is_set() for cache in self._caches.needed):
            return "waiting for the caches"
        return None if self._election.settled.is_set() else "waiting for the Lease"

    async def _lead(self) -> None:
        settings, caches, election = self._settings, self._caches, self._election
        mode = self._mode()
        log.info(
            "acting in mode %s, %s flows' status",
            mode.name,
            "and writing" if mode.writes_status else "without writing",
        )
        api = self._api.guarded_by(election.ensure_leader)
        events = Recorder(api, self._identity)
        limits = Limits(
            settings.delete_timeout,
            settings.sweep_interval,
            settings.config_interval,
            settings.max_inline_clients,
        )
        try:
            async with asyncio.TaskGroup() as tasks:
                reconciler = Reconciler(
                    api, caches, tasks, limits, self._mode, lambda: election.is_leader, events
                )
                auditor = Auditor(api, caches, reconciler.world)
                triggers = Triggers(caches, reconciler, auditor)
                self._metrics.term = Term(reconciler, auditor)
                with triggers.listening():
                    tasks.create_task(events.run())
                    tasks.create_task(reconciler.pods.queue.run(_POD_WORKERS))
                    tasks.create_task(auditor.queue.run(_AUDIT_WORKERS))
                    tasks.create_task(auditor.keep_time(triggers.review_everything))
                    await reconciler.queue.run(_FLOW_WORKERS)
        finally:
            self._metrics.term = None

    async def _stand_for_election(self, stopping: asyncio.Event) -> None:
        for cache in self._caches.needed:
            await cache.synced.wait()
        await self._election.run(self._lead)
        stopping.set()

    async def run(self, stopping: asyncio.Event) -> None:
        REGISTRY.register(self._metrics)
        await serve_probes(self._settings.host, self._settings.http_port, self._readiness)
        async with asyncio.TaskGroup() as tasks:
            caches = (*self._caches.needed, self._caches.policy_reports)
            running = [tasks.create_task(cache.run()) for cache in caches]
            running.append(tasks.create_task(self._stand_for_election(stopping)))
            await stopping.wait()
            for task in running:
                task.cancel()


async def serve(settings: Settings, stopping: asyncio.Event) -> None:
    async with Api(settings.kubeconfig, settings.context) as api:
        await Server(settings, api).run(stopping)

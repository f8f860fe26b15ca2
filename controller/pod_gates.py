"""Sets each pod's gate to its streamlet's. It has its own queue, so it never waits for a report."""

import time
from collections.abc import Callable

from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import READINESS_GATE
from ankka_gate.flow.pod import Condition, Pod
from ankka_gate.flow.report import StreamletRecord
from ankka_gate.flow.text import timestamp
from ankka_gate.kube.api import STRATEGIC_PATCH, Api
from ankka_gate.kube.resources import PODS
from ankka_gate.kube.work_queue import WorkQueue
from controller.caches import Caches
from controller.planning.gates import Gate, gate_message
from controller.planning.mode import Mode


class PodGates:
    def __init__(self, api: Api, caches: Caches, mode: Callable[[], Mode]) -> None:
        self.queue = WorkQueue(self._reconcile)
        self._api = api
        self._caches = caches
        self._mode = mode
        self._gates: dict[str, dict[str, Gate]] = {}

    def wake(self, flow: Flow) -> None:
        self.queue.add_all(
            self._caches.pod_keys.get((flow.metadata.namespace, flow.spec.pipeline), ())
        )

    def set(self, flow: Flow, gates: dict[str, Gate]) -> None:
        if self._gates.get(flow.key) != gates:
            self.wake(flow)
        self._gates[flow.key] = gates

    def forget(self, key: str) -> None:
        self._gates.pop(key, None)

    def _wanted(self, pod: Pod) -> StreamletRecord | None:
        if not self._mode().acts:
            # A pod that was given the gate earlier could otherwise never be ready.
            return StreamletRecord(pod.streamlet, True, "NotGated")
        flows = [
            flow
            for flow in self._caches.world.index.with_pipeline(pod.pipeline)
            if flow.metadata.namespace == pod.metadata.namespace
            and any(streamlet.name == pod.streamlet for streamlet in flow.spec.streamlets)
        ]
        if not flows:
            return StreamletRecord(pod.streamlet, True, "NoFlow")
        flow = min(flows, key=lambda flow: (flow.metadata.terminating, flow.seniority))
        gate = self._gates.get(flow.key, {}).get(pod.streamlet)
        return gate.record if gate and gate.decided else None

    async def _reconcile(self, key: str) -> None:
        pod = self._caches.pods.items.get(key)
        record = self._wanted(pod) if pod else None
        if pod is None or record is None:
            return
        status, was = str(record.ready), pod.gate
        since = was.last_transition_time if was and was.status == status else timestamp(time.time())
        gate = Condition(READINESS_GATE, status, record.reason, gate_message(record), since)
        if gate != was:
            path = f"{PODS.item(key)}/status"
            self._caches.pods.wrote(
                await self._api.patch(path, pod.patch_for(gate), STRATEGIC_PATCH)
            )

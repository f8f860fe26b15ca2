"""Adds the readiness gate to a streamlet's pod, as long as a controller is there to open it."""

import time
from typing import Any

from ankka_gate.flow.names import GATES_PODS, READINESS_GATE
from ankka_gate.flow.pod import Pod
from ankka_gate.kube.api import Api
from ankka_gate.kube.cache import Cache, keeper
from ankka_gate.kube.lease import CONTROLLER_LEASE, Lease
from ankka_gate.kube.resources import LEASES


class ControllerPresence:
    def __init__(self, api: Api, namespace: str) -> None:
        self.cache = Cache(api, LEASES, keeper(Lease), namespace=namespace, name=CONTROLLER_LEASE)
        self.cache.listeners.append(self._changed)
        self._gating_until = 0.0

    def _changed(self, key: str, old: Lease | None, new: Lease | None) -> None:
        self._gating_until = 0
        if new and new.spec.holder_identity and new.metadata.says(GATES_PODS):
            # A renewal that we watched happen needs no trust in the controller's clock.
            age = 0 if old else max(0, time.time() - new.renewed_at)
            self._gating_until = time.monotonic() + new.spec.lease_duration_seconds - age

    @property
    def gates_pods(self) -> bool:
        return time.monotonic() < self._gating_until


def gate_patch(pod: Pod) -> list[dict[str, Any]]:
    if not pod.is_streamlet or pod.is_gated:
        return []
    gate = {"conditionType": READINESS_GATE}
    if pod.spec.readiness_gates:
        return [{"op": "add", "path": "/spec/readinessGates/-", "value": gate}]
    return [{"op": "add", "path": "/spec/readinessGates", "value": [gate]}]

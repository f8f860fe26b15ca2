"""The little that ankka-gate reads and writes of a streamlet's pod."""

from typing import Any

from ankka_gate.flow.names import PIPELINE_LABEL, READINESS_GATE, STREAMLET_LABEL
from ankka_gate.flow.objects import Meta, Object, Record

STREAMLET_PODS = f"{PIPELINE_LABEL},{STREAMLET_LABEL}"


class Condition(Record, frozen=True):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


class PodGate(Record, frozen=True):
    condition_type: str


class PodSpec(Record, frozen=True):
    readiness_gates: tuple[PodGate, ...] | None = None


class PodStatus(Record, frozen=True):
    conditions: tuple[Condition, ...] = ()


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def pipeline(self) -> str:
        return self.metadata.labels.get(PIPELINE_LABEL, "")

    @property
    def streamlet(self) -> str:
        return self.metadata.labels.get(STREAMLET_LABEL, "")

    @property
    def is_streamlet(self) -> bool:
        return PIPELINE_LABEL in self.metadata.labels and STREAMLET_LABEL in self.metadata.labels

    @property
    def is_gated(self) -> bool:
        return PodGate(READINESS_GATE) in (self.spec.readiness_gates or ())

    @property
    def gate(self) -> Condition | None:
        return next((c for c in self.status.conditions if c.type == READINESS_GATE), None)

    def compact(self) -> "Pod":
        meta = self.metadata
        labels = {PIPELINE_LABEL: self.pipeline, STREAMLET_LABEL: self.streamlet}
        kept = Meta(meta.name, meta.namespace, meta.uid, meta.resource_version, labels=labels)
        return Pod(kept, self.spec, PodStatus((self.gate,) if self.gate else ()))

    def patch_for(self, gate: Condition) -> dict[str, Any]:
        """A strategic merge patch of the status. The uid keeps it off a successor of this name."""
        return {"metadata": {"uid": self.metadata.uid}, "status": {"conditions": [gate]}}

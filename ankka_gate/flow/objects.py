"""The parts that all Kubernetes objects share, and the built-in kinds that a review reads."""

from typing import Any

from msgspec import Struct, field, structs

from ankka_gate.flow.names import FINALIZER, GATE_GROUP

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Record(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Immutable JSON data. It holds no cycles, so the garbage collector need not track it."""


_NO_ENTRIES: dict[str, Any] = {}


def shared_empty_map() -> Any:
    """A field whose default is one dict for all, which spares a stored flow some thirty of them."""
    return field(default_factory=lambda: _NO_ENTRIES)


class Owner(Record, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Meta(Record, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = shared_empty_map()
    annotations: dict[str, str] = shared_empty_map()
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Owner, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def terminating(self) -> bool:
        return self.deletion_timestamp is not None

    @property
    def gate_annotations(self) -> dict[str, str]:
        prefix = f"{GATE_GROUP}/"
        return {k: v for k, v in self.annotations.items() if k.startswith(prefix)}

    @property
    def intent(self) -> tuple[str, int, bool, dict[str, str]]:
        """Differs whenever what the object asks of ankka-gate does."""
        return self.uid, self.generation, self.terminating, self.gate_annotations

    def says(self, annotation: str) -> bool:
        return self.annotations.get(annotation) == "true"

    def finalizers_with(self, ours: bool) -> list[str]:
        others = [each for each in self.finalizers if each != FINALIZER]
        return [*others, FINALIZER] if ours else others

    def finalizer_patch(self, ours: bool) -> dict[str, Any]:
        """A merge patch that fails if the object has changed, and so loses no other finalizer."""
        finalizers = self.finalizers_with(ours)
        return {"metadata": {"resourceVersion": self.resource_version, "finalizers": finalizers}}

    def without_last_applied(self) -> "Meta":
        """kubectl keeps a second copy of the whole object in an annotation."""
        if _LAST_APPLIED not in self.annotations:
            return self
        kept = {k: v for k, v in self.annotations.items() if k != _LAST_APPLIED}
        return structs.replace(self, annotations=kept)


class Object(Record, frozen=True):
    metadata: Meta = Meta()


class Secret(Object, frozen=True):
    data: dict[str, bytes] = {}

    def __repr__(self) -> str:
        return f"Secret({self.metadata.key})"
